"""A year of history: taking it in, the cards, growth, what BI tools send, storage and pruning."""

import time
from collections.abc import Iterator
from functools import partial

from integration_tests.bench.measure import interleaved, ms, table, timed, verdict, warm
from integration_tests.bench.workloads import BUILD, History, before_the_store
from integration_tests.harness import Project, Server
from warehouse_ops.dashboards.cards import load_cards

BASELINES = {2: "plain_latest", 3: "plain_latest", 6: "plain", 7: "plain_latest", 8: "plain", 9: "plain"}
CARDS = [card for card in load_cards() if card.number in BASELINES]
EVERY_MINUTE = {
    "`ops_alerts`": "select * from ops_alerts",
    "Active `ops_issues`": "select * from ops_issues where state = 'active'",
    "`ops_pipeline_health`": "select * from ops_pipeline_health",
}
PLAIN_INTAKE = """
    create table plain.copy as select * from plain.results limit 0;
    create index on plain.copy (invocation_id);
    create index on plain.copy (node_id, started_at);
    create index on plain.copy (started_at);
    insert into plain.copy select * from plain.results
"""
FILTERED = [
    ("ops_transform_nodes", "started_at", "node_id"),
    ("ops_transform_tests", "detected_at", "test_id"),
    ("ops_transform_runs", "started_at", None),
]
SLOWEST = """select * from {} where is_latest_run and resource_type = 'model'
    order by execution_seconds desc limit 10"""
ON_RUNS = {
    "by outcome": "select outcome, count(*) from {} group by 1",
    "by day": "select started_at::date, avg(duration_seconds), sum(failed_tests) from {} group by 1",
    "failed runs": "select * from {} where failed_models > 0",
    "by job": "select job_id, max(started_at) from {} group by 1",
}


def run(server: Server, quick: bool) -> None:
    for recorder, per_model in [("elementary", True), ("builtin", False)]:
        short, long = (History(recorder, per_model, days) for days in (30, 60 if quick else 365))
        print(f"\n## {long.label}, {long.days} days")
        with before_the_store(server, short) as month, before_the_store(server, long) as year:
            table(
                "Taking it in: the whole build, less one with nothing to do",
                ["Days", "Plain insert", "Ours", "Ratio", "5x"],
                [intake(month, short), intake(year, long)],
            )
            storage(year)
            against_plain_views(year)
            growth(month, year)
            against_plain_tables(year)
            pruning(year, long)


def intake(project: Project, history: History) -> list[object]:
    def seconds(*command: str) -> float:
        started = time.perf_counter()
        project.dbt(*command).expect(0)
        return time.perf_counter() - started

    with project.connect(project.server.admin) as connection:
        started = time.perf_counter()
        connection.execute(PLAIN_INTAKE)
        plain = time.perf_counter() - started
        connection.execute("drop table plain.copy")
        connection.execute("checkpoint")
    project.dbt("parse").expect(0)
    ours = seconds(*BUILD) - seconds(*BUILD)
    return [
        history.days,
        f"{plain:.1f} s",
        f"{ours:.1f} s",
        f"{ours / plain:.1f}x",
        verdict(ours <= 5 * plain),
    ]


def storage(project: Project) -> None:
    (size,) = project.admin(
        """select
            sum(pg_total_relation_size(oid)) filter (where starts_with(relname, 'ops__')) as ours,
            sum(pg_total_relation_size(oid)) filter (where relnamespace = to_regnamespace('elementary'))
                as theirs
        from pg_class where relkind = 'r'"""
    )
    print(f"\nThe store takes {size.ours / 10**6:.0f} MB.")
    if size.theirs:
        share = size.ours / size.theirs
        print(f"That is {share:.1%} of elementary's {size.theirs / 10**6:,.0f} MB: {verdict(share <= 0.1)}.")


def against_plain_views(project: Project) -> None:
    rows: list[tuple[str, float, float]] = []
    with project.connect(project.server.admin) as admin, project.connect(project.reader_role) as reader:
        for card in CARDS:
            plain, ours = card.sql(BASELINES[card.number]), card.sql(project.ops_schema)
            # A row can leave "the last 30 days" between two queries, but not between every pair.
            if not any(project.admin(plain) == project.reader(ours) != [] for _ in range(3)):
                raise AssertionError(f"the baseline gives another answer, or none, to: {ours}")
            a, b = interleaved([partial(timed, admin, plain), partial(warm, reader, ours)], 3)
            rows.append((f"{card.number}. {card.title}", a, b))
    plain_total, our_total = sum(row[1] for row in rows), sum(row[2] for row in rows)
    rows.append((f"Together (500x: {verdict(plain_total >= 500 * our_total)})", plain_total, our_total))
    table(
        "The six history cards",
        ["Card", "Plain views", "Ours", "Ratio"],
        [(name, ms(a), ms(b), f"{a / b:.0f}x") for name, a, b in rows],
    )


def growth(month: Project, year: Project) -> None:
    queries = {f"Card {card.number}": card.sql(year.ops_schema) for card in CARDS} | EVERY_MINUTE
    rows = []
    with month.connect(month.reader_role) as short, year.connect(year.reader_role) as long:
        for name, query in queries.items():
            a, b = interleaved([partial(warm, short, query), partial(warm, long, query)], 7)
            rows.append((name, ms(a), ms(b), f"{b / a:.1f}x"))
    table("Growth", ["Query", "30 days", "Long", "Ratio"], rows)


def against_plain_tables(project: Project) -> None:
    """Each query on the view, with and without statistics, and on an indexed table of its rows."""
    queries = list(bi_queries(project))
    for view in dict.fromkeys(view for view, *_ in queries):
        whole = any(name != "`limit 200`" for other, name, _ in queries if other == view)
        project.admin(
            f"create table plain.{view}_rows as select * from {view} {'' if whole else 'limit 200'}"
        )
    for view, time_column, node_column in FILTERED:
        for column in filter(None, (time_column, node_column, "run_id", "is_latest_run")):
            project.admin(f"create index on plain.{view}_rows ({column})")
    project.admin("analyze")

    def measure(relation: str) -> list[float]:
        with project.connect(
            project.server.admin if "plain" in relation else project.reader_role
        ) as connection:
            return [
                interleaved([partial(warm, connection, query.format(relation.format(view)))], 3)[0]
                for view, _, query in queries
            ]

    plain, analyzed = measure("plain.{}_rows"), measure("{}")
    project.admin(
        """delete from pg_statistic
        where starelid in (select oid from pg_class where starts_with(relname, 'ops__'));
        update pg_class set reltuples = -1, relpages = 0
        where starts_with(relname, 'ops__') and relkind = 'r'"""
    )
    unanalyzed = measure("{}")
    project.admin("analyze")
    table(
        "What BI tools send",
        ["View", "Query", "Plain table", "Ours", "Not analyzed", "3x or 10 ms"],
        [
            (f"`{view}`", name, ms(a), ms(b), ms(c), verdict(max(b, c) <= max(3 * a, 0.01)))
            for (view, name, _), a, b, c in zip(queries, plain, analyzed, unanalyzed, strict=True)
        ],
    )


def bi_queries(project: Project) -> Iterator[tuple[str, str, str]]:
    """The view, the name of the query, and the query, with {} for the relation."""
    ((run_id,),) = project.reader("select run_id from ops_transform_runs where is_latest_run")
    ((test_id,),) = project.reader("select min(test_id) from ops_transform_tests where is_latest_run")
    for view, time_column, node_column in FILTERED:
        yield (
            view,
            "one day",
            f"select * from {{}} where {time_column} between current_date - 10 and current_date - 9",
        )
        yield view, "one run", f"select * from {{}} where run_id = '{run_id}'"
        yield view, "the newest 200", f"select * from {{}} order by {time_column} desc limit 200"
        if node_column:
            yield view, "one node's year", f"select * from {{}} where {node_column} = '{test_id}'"
    for name, query in ON_RUNS.items():
        yield "ops_transform_runs", name, query
    yield "ops_transform_nodes", "the latest run's slowest", SLOWEST
    for (view,) in project.reader(
        "select viewname from pg_views where schemaname = current_schema order by 1"
    ):
        yield view, "`limit 200`", "select * from {} limit 200"


def pruning(project: Project, history: History) -> None:
    started = time.perf_counter()
    pruned = project.operation("prune", days=history.days - 30).expect(0)
    summary = pruned.ops_lines[0].split("warehouse_ops: ")[1]
    print(f"\n`prune` of the oldest 30 days takes {time.perf_counter() - started:.0f} s: {summary}")
