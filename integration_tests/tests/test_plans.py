"""How PostgreSQL reads the views, on a history just long enough for it to care. Nothing here is timed."""

import pytest

from integration_tests.bench.measure import plan_nodes, scanned
from integration_tests.bench.reading import bi_queries
from integration_tests.bench.workloads import History, with_history


@pytest.fixture(scope="module", params=["builtin", "elementary"])
def shop(server, request):
    with with_history(server, History(request.param, per_model=True, days=15)) as project:
        yield project


def test_a_bi_tools_query_on_results_scans_no_history(shop):
    with shop.connect(shop.reader_role) as connection:
        plans = {
            query: plan_nodes(connection, query)
            for view, _, query in bi_queries(shop)
            if view != "ops_transform_runs"  # It reads the last month wholesale, which here is everything.
        }
    assert all(nodes[0]["Actual Rows"] for nodes in plans.values())
    assert [query for query, nodes in plans.items() if scanned(nodes) > 2000] == []


def test_a_preview_is_costed_as_a_part_of_the_history(shop):
    """PostgreSQL decides by the cost whether to compile a query, which can take a second."""

    def cost(query):
        return shop.reader(f"explain (format json) {query}")[0][0][0]["Plan"]["Total Cost"]

    assert cost("select * from ops_transform_nodes limit 20") < cost("select * from ops_transform_nodes") / 5
