"""The views on a large graph, and on a warehouse of many tables."""

from functools import partial

from integration_tests.bench.measure import interleaved, ms, table, warm
from integration_tests.bench.reading import EVERY_MINUTE, MORNING
from integration_tests.bench.workloads import History, with_history
from integration_tests.harness import Project, Server


def run(server: Server, quick: bool) -> None:
    large_graph(server, 1000 if quick else 2000)
    many_tables(server, 1000 if quick else 10_000)


def large_graph(server: Server, models: int) -> None:
    history = History("builtin", per_model=False, days=30, models=models, hours_apart=6)
    with with_history(server, history) as project, project.connect(project.reader_role) as connection:
        table(
            f"A graph of {models:,} models, four runs a day for 30 days",
            ["Query", "Time"],
            [
                (name, ms(*interleaved([partial(warm, connection, query)], 3)))
                for name, query in (EVERY_MINUTE | MORNING).items()
            ],
        )


def many_tables(server: Server, tables: int) -> None:
    with Project(server, {}) as project:
        project.dbt("run").expect(0)
        for first in range(0, tables, 500):
            project.query(
                "create schema if not exists many;"
                + "".join(f"create table many.t{n} as select 1 as id;" for n in range(first, first + 500))
            )
        project.admin("analyze pg_class")
        with project.connect(project.reader_role) as reader, project.connect(project.dbt_role) as loader:
            free = partial(warm, reader, "select * from ops_warehouse_tables")

            def locked() -> float:
                with loader.transaction():
                    loader.execute("lock " + ", ".join(f"many.t{n}" for n in range(100)))
                    return free()

            a, b = interleaved([free, locked], 7)
    table(
        f"`ops_warehouse_tables`, {tables:,} tables",
        ["None locked", "100 locked", "Ratio"],
        [(ms(a), ms(b), f"{b / a:.2f}x")],
    )
