"""Stands in for the package's macros, so that sqlfluff renders a model without dbt or a database."""

from collections.abc import Callable


def __getattr__(macro: str) -> Callable[..., str]:
    """Any `warehouse_ops.some_macro(...)` becomes the identifier `some_macro`."""
    if macro.startswith("__"):
        raise AttributeError(macro)
    return lambda *_args, **_kwargs: macro
