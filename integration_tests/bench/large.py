"""A long journal, a test with a million failing rows, and a warehouse of many tables."""

import json
import time
from functools import partial

from integration_tests.bench.measure import interleaved, ms, table, timed, verdict, warm
from integration_tests.bench.workloads import BUILD, NOW
from integration_tests.harness import Project, Server

JOURNAL = """
    create schema raw;
    create table raw.journal as
    select
        'account ' || account as account_id,
        current_date - day as window_start, current_date - day as window_end,
        now() - day * interval '1 day' as loaded_at,
        case when (account + day) % 97 = 0 then 'failed' else 'loaded' end as status
    from generate_series({}, 1, -1) as day, generate_series(1, 10000) as account
"""
GROUP_BY = """
    select account_id, max(loaded_at), max(window_end), count(*) filter (where status = 'loaded')
    from raw.journal group by account_id
"""


def run(server: Server, quick: bool) -> None:
    files = {"models/sources.yml": "sources: [{name: raw, tables: [{name: journal}]}]"}
    with Project(server, files, vars={"ops_reloads": [{"source": "raw", "table": "journal"}]}) as project:
        project.query(JOURNAL.format(50 if quick else 500))
        project.admin("vacuum analyze")
        project.dbt(*BUILD).expect(0)
        journal(project)
    with Project(server, {}) as project:
        project.dbt(*BUILD).expect(0)
        failing_rows(project, 300_000 if quick else 1_000_000)
        many_tables(project, 1000 if quick else 10_000)


def journal(project: Project) -> None:
    rows = []
    with project.connect(project.dbt_role) as owner, project.connect(project.reader_role) as reader:
        for name, change in [
            ("Every row has a time", "select 1"),
            ("Failed rows have none", "update raw.journal set loaded_at = null where status = 'failed'"),
        ]:
            owner.execute(change)
            owner.execute("vacuum analyze raw.journal")
            plain, ours, status, other = interleaved(
                [
                    partial(timed, owner, GROUP_BY),
                    partial(timed, reader, "select * from ops_loads"),
                    partial(timed, reader, "select status from ops_pipeline_health"),
                    partial(warm, reader, "select failed_models from ops_pipeline_health"),
                ],
                3,
            )
            rows.append(
                (
                    name,
                    ms(plain),
                    ms(ours),
                    f"{ours / plain:.1f}x",
                    verdict(ours <= 4 * plain),
                    ms(status),
                    ms(other),
                )
            )
        ((count,),) = owner.execute("select count(*) from raw.journal").fetchall()
    table(
        f"`ops_loads` on {count:,} rows of 10,000 accounts",
        ["Journal", "Plain group by", "Ours", "Ratio", "4x", "`status`", "A column that needs no journal"],
        rows,
    )


def failing_rows(project: Project, count: int) -> None:
    project.query(
        f"create schema audit; create table audit.failures as select generate_series(1, {count}) as id"
    )
    test = {"test_id": "test.shop.t", "place": ["audit", "failures"], "is_stored": True, "ops": {"key": "id"}}
    rows = []
    with project.connect(project.dbt_role) as owner:
        for name in ("The first run", "The same rows again"):
            context = {"invocation": {"invocation_id": name, "completed_at": str(NOW)}, "tests": [test]}
            started = time.perf_counter()
            owner.execute("select ops__capture_rows(%s)", [json.dumps(context)])
            rows.append((name, ms(time.perf_counter() - started)))
        ((issue, issues),) = project.reader("select max(issue_id), count(*) from ops_row_issues")
        rows.append(
            ("One issue", ms(warm(owner, f"select * from ops_row_issues where issue_id = '{issue}'")))
        )
        rows.append(("Its failing row", ms(warm(owner, f"select * from ops__failing_rows('{issue}')"))))
    table(f"A test with {count:,} failing rows, of which {issues:,} become issues", ["Step", "Time"], rows)


def many_tables(project: Project, tables: int) -> None:
    project.query("create schema many")
    for first in range(0, tables, 500):
        project.query(
            "".join(f"create table many.t{n} as select 1 as id;" for n in range(first, first + 500))
        )
    project.admin("analyze pg_class")
    with project.connect(project.reader_role) as reader, project.connect(project.dbt_role) as loader:
        free = partial(warm, reader, "select * from ops_warehouse_tables")

        def locked() -> float:
            with loader.transaction():
                loader.execute("lock " + ", ".join(f"many.t{n}" for n in range(100)))
                return free()

        a, b = interleaved([free, locked], 7)
        daily = [timed(loader, f"select ops__note_sizes(current_date + {day})") for day in range(1, 37)]
    table(
        f"{tables:,} tables",
        ["`ops_warehouse_tables`", "With 100 locked", "The daily note of sizes, with 35 days stored"],
        [(ms(a), ms(b), ms(daily[-1]))],
    )
