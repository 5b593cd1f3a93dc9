"""One database, where a naming macro or `dbt clone` makes projects and targets meet."""

import yaml

from integration_tests.harness import load_recording
from integration_tests.tests.operating import operate
from integration_tests.tests.watching import findings

SAME_SCHEMA = {
    "macros/naming.sql": "{% macro generate_schema_name(custom, node) -%}"
    "{{ 'analytics_ops' if custom else target.schema }}{%- endmacro %}",
    "models/orders.sql": "{{ config(materialized='table') }} select 1 / {{ env_var('DIVISOR', '1') }} as id",
    "models/sources.yml": yaml.safe_dump({"sources": [{"name": "raw", "tables": [{"name": "journal"}]}]}),
}


def test_another_target_or_project_hides_nothing(new_project):
    shop = new_project(SAME_SCHEMA)
    shop.query("""
        create schema raw;
        create table raw.journal as select 'a' as account_id, current_date - 9 as window_start,
            current_date - 9 as window_end, current_date - 9 as loaded_at
    """)
    shop.dbt("run", env={"DIVISOR": "0"}).expect(1)

    journals = {"ops_reloads": [{"source": "raw", "table": "journal"}]}
    shop.configure(vars=journals)
    (finding,) = findings(operate(shop, "check", vars=journals).expect(1))
    assert finding.cause.startswith("ops_reloads has changed since the views were built")
    shop.dbt("run", "--select", "ops_loads").expect(0)

    developer = new_project(SAME_SCHEMA, database=shop.database, schema="dbt_dev")
    (finding,) = findings(developer.dbt("run", "--select", "orders", "ops_loads").expect(0))
    assert finding.cause == "schema analytics_ops holds the history of target schema analytics"

    finance = new_project(SAME_SCHEMA, database=shop.database, schema="finance", config={"name": "finance"})
    assert finance.dbt("run", "--select", "ops_loads").expect(0).ops_lines == []

    assert shop.reader("select subject from ops_alerts order by 1") == [("model.shop.orders",), ("raw/a",)]


def test_prune_never_deletes_through_a_clone_of_elementary(new_project):
    project = new_project({})
    load_recording(project, "production")
    project.query("""
        create schema clone;
        create view clone.dbt_run_results as table production.dbt_run_results;
        create view clone.dbt_invocations as table production.dbt_invocations
    """)
    count = "select count(*) from production.dbt_run_results"
    before = project.query(count)
    project.configure(vars={"ops_elementary_schema": "clone"})

    assert "does not hold elementary's tables" in project.dbt("run", "-s", "ops_jobs").expect(1).output
    project.operation("prune", days=0.000001).expect(0)

    assert project.query(count) == before
