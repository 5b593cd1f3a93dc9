"""Stands in for the package's macros, so that sqlfluff renders a model without dbt or a database."""

from collections.abc import Callable
from types import SimpleNamespace


def lookup(caller: Callable[[], str]) -> str:
    return f"({caller()})"


def elementary_tables() -> dict[str, str]:
    """Enough of them to render every branch."""
    names = [
        "dbt_run_results",
        "dbt_invocations",
        "dbt_source_freshness_results",
        "elementary_test_results",
        "dbt_models",
    ]
    return {name: name for name in names}


def settings() -> SimpleNamespace:
    return SimpleNamespace(stale_after_days=7)


def __getattr__(macro: str) -> Callable[..., str]:
    """Any other `warehouse_ops.some_macro(...)` becomes the identifier `some_macro`."""
    if macro.startswith("__"):
        raise AttributeError(macro)
    return lambda *_args, **_kwargs: macro
