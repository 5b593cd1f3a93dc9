"""ops_warehouse_tables."""

import time

import pytest

pytest_plugins = ["integration_tests.tests.histories"]

EVENTS = """
    create table raw.events (id int primary key, note text) partition by range (id);
    create table raw.low partition of raw.events for values from (0) to (1000);
    create table raw.high partition of raw.events default partition by hash (id);
    create table raw.high_0 partition of raw.high for values with (modulus 2, remainder 0);
    create table raw.high_1 partition of raw.high for values with (modulus 2, remainder 1);
    insert into raw.events select n, md5(n::text) from generate_series(1, 3000) as n
"""
SIZES = """select table_name, table_kind, estimated_rows, total_bytes, is_estimate
    from ops_warehouse_tables where schema_name = 'raw' order by 1"""


@pytest.fixture
def history(builtin_history):
    builtin_history.execute("create schema raw")
    builtin_history.reader.execute("set statement_timeout = '5s'")
    return builtin_history


def size(history, *tables):
    query = "select sum(pg_total_relation_size('raw.' || name)) from unnest(%s::text[]) as name"
    return history.execute(query, [list(tables)]).fetchone()[0]


def test_tables_and_materialized_views_are_listed_with_their_sizes(history):
    history.project.query(
        """create table raw."Odd ""name"".x" as select n, md5(n::text) from generate_series(1, 500) as n;
        create index on raw."Odd ""name"".x" (n);
        create materialized view raw.summary as select 1 as n;
        create view raw.plain as select 1 as n;
        create sequence raw.numbers;
        analyze raw."Odd ""name"".x", raw.summary"""
    )
    history.execute("create temporary table if not exists scratch (n int)")

    assert history.read(SIZES.replace("estimated_rows, ", "")) == [
        ('Odd "name".x', "table", size(history, '"Odd ""name"".x"'), False),
        ("summary", "materialized view", size(history, "summary"), False),
    ]
    assert history.read("select * from ops_warehouse_tables where schema_name ~ '^(pg_|information_)'") == []
    assert history.column(
        """select warehouse_bytes = (select sum(table_bytes + index_bytes) from ops_warehouse_tables)
        from ops_pipeline_health"""
    ) == [True]


def test_partitions_at_any_depth_are_summed_into_their_root(history):
    history.execute(EVENTS)

    [events] = history.read(SIZES)
    assert (events.table_name, events.table_kind) == ("events", "partitioned table")
    assert events.total_bytes == size(history, "low", "high_0", "high_1")


def test_rows_are_known_right_after_a_build_and_dead_ones_until_a_vacuum(history):
    stats = """select estimated_rows, dead_rows, last_vacuumed_at is not null, last_analyzed_at is not null
        from ops_warehouse_tables where table_name = 'fresh'"""

    def after(statement, expected):
        history.project.query(statement)  # A session reports its statistics as it ends.
        deadline = time.monotonic() + 5  # PostgreSQL 14 passes them on every half second.
        while history.read(stats) != [expected] and time.monotonic() < deadline:
            time.sleep(0.05)
        assert history.read(stats) == [expected]

    after(
        "create table raw.fresh with (autovacuum_enabled = off) as select generate_series(1, 900) as n",
        (900, 0, False, False),
    )
    after("delete from raw.fresh where n > 600", (600, 300, False, False))
    after("vacuum analyze raw.fresh", (600, 0, True, True))


@pytest.mark.parametrize(
    "statement",
    ["lock table raw.events", "lock table raw.high_1", "reindex index raw.low_pkey", "drop table raw.events"],
)
def test_a_locked_table_answers_with_an_estimate(history, statement):
    history.execute(EVENTS)
    history.execute("analyze raw.events; create table raw.free as select 1 as n")
    exact = size(history, "low", "high_0", "high_1")

    with history.writer.transaction(force_rollback=True):
        history.execute(statement)
        events, free = history.read(SIZES)
        [total] = history.column("select warehouse_bytes from ops_pipeline_health")
        history.read("select * from ops_stale_tables")

    assert (events.is_estimate, free.is_estimate) == (True, False)
    assert exact / 2 < events.total_bytes <= exact < total


def test_a_lock_that_is_only_queued_does_not_stall_the_reader(history):
    history.execute("create table raw.busy as select 1 as n")

    with history.project.connect(history.project.dbt_role) as waiter, history.writer.transaction():
        history.execute("select from raw.busy")
        waiter.pgconn.send_query(b"set lock_timeout = '10s'; begin; lock table raw.busy; commit")
        assert any(history.read("select 1 from pg_locks where not granted") for _ in range(5000))
        assert [table.is_estimate for table in history.read(SIZES)] == [True]
        waiter.cancel()
        while waiter.pgconn.get_result():
            pass
        waiter.close()


def test_a_reader_in_a_transaction_keeps_no_table_from_being_dropped(history):
    history.execute("create table raw.rebuilt as select 1 as n")

    with history.reader.transaction():
        assert len(history.read(SIZES)) == 1
        history.execute("set local lock_timeout = '1s'; drop table raw.rebuilt")
        assert history.read(SIZES) == []
