"""Stands in for the package's macros, so that sqlfluff renders a model without dbt or a database."""


def ops_schema() -> str:
    return "ops"


def inline(name: str) -> str:
    return name


def depend_on_journals() -> None:
    pass
