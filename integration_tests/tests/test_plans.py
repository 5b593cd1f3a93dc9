"""How PostgreSQL reads the views, on a history just long enough for it to care. Nothing here is timed."""

import pytest

from integration_tests.bench.measure import plan_nodes, scanned
from integration_tests.bench.reading import CARDS, bi_queries
from integration_tests.bench.workloads import BUILD, History, before_the_store, model_name


@pytest.fixture(scope="module")
def shop(server):
    with before_the_store(server, History("elementary", per_model=False, days=12)) as project:
        project.dbt(*BUILD).expect(0)
        yield project


def test_a_bi_tools_query_and_the_cards_scan_no_history(shop):
    queries = [query.format(view) for view, _, query in bi_queries(shop)]
    with shop.connect(shop.reader_role) as connection:
        plans = {
            query: plan_nodes(connection, query)
            for query in queries + [card.sql(shop.ops_schema) for card in CARDS]
        }
    assert all(nodes[0]["Actual Rows"] for query, nodes in plans.items() if "ops_transform" in query)
    assert [query for query, nodes in plans.items() if scanned(nodes) > 20_000] == []


def test_a_column_that_needs_no_journal_or_alert_works_none_out(shop):
    with shop.connect(shop.reader_role) as connection:
        for query in (
            "select failed_models from ops_pipeline_health",
            "select node_id, owner from ops_resources",
        ):
            assert "Function Scan" not in {node["Node Type"] for node in plan_nodes(connection, query)}


def test_taking_in_a_result_reads_neither_the_history_nor_its_issues_past(shop):
    """One test has warned in all of the 288 runs."""
    ((test, runs),) = shop.reader("select node_id, occurrences from ops_issues order by 2 desc limit 1")
    report = """jsonb_build_object('invocations', jsonb_build_array(jsonb_build_object(
        'invocation_id', 'one more', 'project_name', 'shop', 'started_at', now(), 'completed_at', now(),
        'results', jsonb_build_array(jsonb_build_object('node_id', %s::text, 'status', 'warn')))))"""
    with shop.connect(shop.dbt_role) as connection, connection.transaction():
        connection.execute(f"select ops__import({report})", [test])
        ((rows_read,),) = connection.execute(
            """select seq_tup_read + idx_tup_fetch from pg_stat_xact_user_tables
            where relname = 'ops__node_results'"""
        )

    assert shop.reader("select max(occurrences) from ops_issues") == [(runs + 1,)]
    assert runs > 250 and rows_read < 50


def test_a_look_at_the_counters_walks_the_graph_a_few_times_and_not_for_each_table(shop):
    shop.query("create schema if not exists analytics")
    shop.query("".join(f"create table if not exists analytics.{model_name(n)} ();" for n in range(45)))
    with shop.connect(shop.server.admin) as connection, connection.transaction(force_rollback=True):
        connection.execute("set local track_functions = 'all'")
        connection.execute("select ops__note_reads(array(select node_key from ops__nodes), 'end')")
        ((walks,),) = connection.execute("select pg_stat_get_xact_function_calls('ops__read_by'::regproc)")
        ((marks,),) = connection.execute("select count(*) from ops__reads")

    assert marks == 45 and walks <= 3


def test_the_next_command_brings_back_statistics_that_pg_upgrade_dropped(shop):
    columns = "select count(*) from pg_stats where tablename = 'ops__node_results'"
    shop.admin(
        """delete from pg_statistic where starelid = 'ops__node_results'::regclass;
        update pg_class set reltuples = -1, relpages = 0 where oid = 'ops__node_results'::regclass"""
    )
    assert shop.admin(columns) == [(0,)]

    shop.dbt("run", "--select", model_name(0)).expect(0)
    assert shop.admin(columns) != [(0,)]
