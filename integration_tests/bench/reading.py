"""The views over a year of history: cards, growth, BI filters, the morning views, storage and pruning."""

import time
from collections.abc import Iterator
from functools import partial

from dashboards.cards import load_cards
from integration_tests.bench.measure import (
    interleaved,
    ms,
    plan_nodes,
    scanned,
    table,
    timed,
    verdict,
    warm,
    without_our_indexes,
)
from integration_tests.bench.workloads import History, with_history
from integration_tests.harness import Project, Server

CARDS = load_cards()
BASELINE_SCHEMAS = {
    2: "plain_latest",
    3: "plain_latest",
    6: "plain",
    7: "plain_latest",
    8: "plain",
    9: "plain",
}
ACTIVE_ISSUES = "select node_id, opened_at from ops_issues where state = 'active' order by 1"
EVERY_MINUTE = {
    "`ops_alerts`": "select * from ops_alerts",
    "Active `ops_issues`": "select * from ops_issues where state = 'active'",
    "The same, without `occurrences`": "select issue_id, node_id, opened_at, last_seen_at, message, owner, "
    "is_recurring, is_flaky, workflow_status from ops_issues where state = 'active'",
}
MORNING = {
    "`ops_issues`, all": "select * from ops_issues",
    "`ops_critical_path`, latest run": "select * from ops_critical_path where is_latest_run",
    "`ops_critical_path`, 7 days": "select * from ops_critical_path "
    "where run_started_at > now() - interval '7 days'",
    **{
        f"`{view}`": f"select * from {view}"
        for view in (
            "ops_row_issues",
            "ops_model_performance",
            "ops_source_freshness",
            "ops_stale_tables",
            "ops_resources",
            "ops_lineage",
            "ops_column_lineage",
        )
    },
}


def run(server: Server, quick: bool) -> None:
    for recorder in ("elementary", "builtin"):
        for per_model in (True, False):
            short, long = (History(recorder, per_model, days) for days in (30, 60 if quick else 365))
            with with_history(server, short) as month, with_history(server, long) as year:
                print(f"\n## {long.label}, {long.days} days")
                against_plain_views(year)
                growth(month, year)
                filters(year)
                storage(year)
                upkeep(year, long)


def compare(project: Project, plain: str, same: str, queries: list[str]) -> list[float]:
    """Times the baseline's query and ours in turns. `same` is ours that must give the baseline's answer."""
    theirs, mine = [], []

    def baseline() -> float:
        with without_our_indexes(project) as connection:
            started = time.perf_counter()
            theirs.append(connection.execute(plain).fetchall())
            seconds = time.perf_counter() - started
        mine.append(project.reader(same))
        return seconds

    with project.connect(project.reader_role) as reader:
        times = interleaved([baseline, *(partial(warm, reader, query) for query in queries)], rounds=3)
    # A row can leave "the last 30 days" between two queries, but not between every pair.
    if not any(a == b and a for a, b in zip(theirs, mine, strict=True)):
        raise AssertionError(f"the baseline gives another answer, or none, to: {same}")
    return times


def against_plain_views(project: Project) -> None:
    rows = []
    for card in CARDS:
        if card.number in BASELINE_SCHEMAS:
            query = card.sql(project.ops_schema)
            plain, ours = compare(project, card.sql(BASELINE_SCHEMAS[card.number]), query, [query])
            rows.append((f"{card.number}. {card.title}", plain, ours, 5))
    rows.append(("The six together", sum(row[1] for row in rows), sum(row[2] for row in rows), 50))
    window_query = "select * from plain.active_issues order by 1"
    plain, *times = compare(project, window_query, ACTIVE_ISSUES, list(EVERY_MINUTE.values()))
    rows += [(name, plain, ours, 10) for name, ours in zip(EVERY_MINUTE, times, strict=True)]
    table(
        "Against plain views",
        ["Query", "Plain", "Ours", "Ratio", "Target"],
        [
            (name, ms(a), ms(b), f"{a / b:.0f}x", f"{goal}x {verdict(a / b >= goal)}")
            for name, a, b, goal in rows
        ],
    )


def growth(month: Project, year: Project) -> None:
    flat = {f"Card {card.number}": card.sql(year.ops_schema) for card in CARDS}
    flat |= {"`ops_pipeline_health`": "select * from ops_pipeline_health", **EVERY_MINUTE}
    rows = []
    with month.connect(month.reader_role) as short, year.connect(year.reader_role) as long:
        for name, query in (flat | MORNING).items():
            a, b = interleaved(
                [partial(warm, short, query), partial(warm, long, query)], 5 if name in flat else 1
            )
            spilled = plan_nodes(long, query)[0]["Temp Written Blocks"] * 8
            target = verdict(b <= max(1.5 * a, a + 0.01)) if name in flat else ""
            rows.append((name, ms(a), ms(b), f"{b / a:.1f}x", f"{spilled} kB", target))
    table("Growth", ["Query", "30 days", "Long", "Ratio", "Spilled", "1.5x or 10 ms"], rows)


def filters(project: Project) -> None:
    rows = []
    with project.connect(project.reader_role) as connection:
        for view, name, query in bi_queries(project):
            nodes = plan_nodes(connection, query)
            time_taken = ms(timed(connection, query))
            rows.append(
                (f"`{view}`", name, nodes[0]["Actual Rows"], time_taken, verdict(scanned(nodes) < 5000))
            )
    table(
        "What BI tools generate (`select *`)",
        ["View", "Filter", "Rows", "Time", "No scan of the history"],
        rows,
    )


def bi_queries(project: Project) -> Iterator[tuple[str, str, str]]:
    """The view, the name of the filter, and the query."""
    (run,) = project.reader("select run_id, job_run_id from ops_transform_runs where is_latest_run")
    (test,) = project.reader("select test_id from ops_transform_tests where is_latest_run order by 1 limit 1")
    for view, time_column, node_column in [
        ("ops_transform_nodes", "started_at", "node_id"),
        ("ops_transform_tests", "detected_at", "test_id"),
        ("ops_transform_runs", "started_at", None),
    ]:
        for name, clause in {
            "one day": f"where {time_column} between current_date - 10 and current_date - 9",
            "`run_id`": f"where run_id = '{run.run_id}'",
            "`job_run_id`": f"where job_run_id = '{run.job_run_id}'",
            "`limit 200`": "limit 200",
            **({"one node": f"where {node_column} = '{test.test_id}'"} if node_column else {}),
        }.items():
            yield view, name, f"select * from {view} {clause}"


def storage(project: Project) -> None:
    (size,) = project.admin(
        """
        select
            sum(total) filter (where relkind = 'r' and relname ~ '^ops__') as builtin,
            sum(total) filter (where relkind = 'r' and relnamespace = to_regnamespace('elementary'))
                as elementary,
            sum(total) filter (where relname ~ '^warehouse_ops_') as indexes
        from pg_class, pg_total_relation_size(oid) as total
        """
    )
    if size.elementary:
        own = size.elementary - size.indexes
        share = size.indexes / own
        text = f"elementary holds {own / 10**9:.2f} GB, and our indexes add {size.indexes / 10**6:.0f} MB"
        print(f"\nStorage: {text}, or {share:.1%} (under 5%: {verdict(share < 0.05)}).")
    else:
        print(
            f"\nStorage: {size.builtin / 10**6:.0f} MB (a fifth of 4.4 GB: {verdict(size.builtin < 880e6)})."
        )


def upkeep(project: Project, history: History) -> None:
    """Times a build with nothing to do, the first index build while rows arrive, and a prune."""
    build = ("run", "--select", "package:warehouse_ops")
    project.admin(
        """
        create table public.ddl (tag text);
        create function public.note_ddl() returns event_trigger language plpgsql security definer
            as 'begin insert into public.ddl values (tg_tag); end';
        create event trigger note_ddl on ddl_command_start execute function public.note_ddl()
        """
    )
    project.dbt(*build).expect(0)
    ((statements,),) = project.admin("select count(*) from public.ddl")
    print(f"\nA build with no change issues {statements} DDL statements ({verdict(statements == 0)}).")

    if history.recorder == "elementary" and history.per_model:
        for (name,) in project.admin("select indexname from pg_indexes where indexname ~ '^warehouse_ops_'"):
            project.admin(f"drop index elementary.{name}")
        insert = (
            "insert into elementary.dbt_run_results (unique_id) values ('model.elementary.m') returning 1"
        )
        started, running, waits = time.perf_counter(), project.start(*build), []
        with project.connect(project.dbt_role) as writer:
            while running.is_running:
                waits.append(timed(writer, insert))
                time.sleep(0.1)
        running.wait().expect(0)
        seconds = time.perf_counter() - started
        print(
            f"\nThe first index build takes {seconds:.0f} s; the slowest insert meanwhile, {ms(max(waits))}."
        )
        storage(project)

    started = time.perf_counter()
    pruned = project.operation("prune", days=history.days - 30).expect(0)
    summary = pruned.ops_lines[0].split("warehouse_ops: ")[1]
    print(f"\n`prune` of the oldest 30 days takes {time.perf_counter() - started:.0f} s: {summary}")
