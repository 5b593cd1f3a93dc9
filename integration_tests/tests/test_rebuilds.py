"""Building the package again, however it is configured, loses nothing."""

import json

import pytest

from integration_tests.tests.operating import readable
from integration_tests.tests.watching import BUILD_PACKAGE, ddl_of, finding_names, public_views

FILES = {
    "models/orders.sql": "select 1 as id",
    "models/sources.yml": "sources: [{name: raw, tables: [{name: ads}]}]",
}
NAMING = """
{% macro generate_schema_name(custom, node) %}{{ custom or target.schema }}{% endmacro %}
{% macro generate_alias_name(custom, node) %}V_{{ custom or node.name }}{% endmacro %}
"""


@pytest.fixture(scope="module")
def project(new_project):
    project = new_project(FILES, vars={"ops_reloads": [{"source": "raw", "table": "ads"}]})
    project.query("""
        create schema raw;
        create table raw.ads as
        select 'a' as account_id, current_date as window_start, current_date as window_end, now() as loaded_at
    """)
    project.dbt("run").expect(0)
    return project


def assert_answers(project):
    assert project.reader("select node_name, outcome from ops_transform_nodes") == [("orders", "ok")]
    assert project.reader("select account_id, is_late from ops_loads") == [("a", False)]


def test_journals_are_in_the_lineage(project):
    nodes = json.loads((project.path / "target/manifest.json").read_text())["nodes"]

    assert nodes["model.warehouse_ops.ops_loads"]["depends_on"]["nodes"] == ["source.shop.raw.ads"]


def test_an_unchanged_package_issues_no_ddl_even_with_empty_and_full_refresh(project):
    # The user's own objects may share the schema, and the prefix.
    project.query("create table ops__rota (day date)")

    with ddl_of(project) as statements:
        assert project.dbt(*BUILD_PACKAGE, "--empty", "--full-refresh").expect(0).ops_lines == []

    assert statements == []
    assert_answers(project)


def test_replacing_every_view_keeps_history_grants_and_the_users_own_views(project):
    analyst = f"{project.database.name}_analyst"
    project.admin(f"""
        create role {analyst} login;
        grant select on ops_transform_runs to {analyst};
        create view public.mine as select run_id, outcome from ops_transform_runs;
        update ops__views set fingerprint = null
    """)

    with ddl_of(project) as statements:
        project.dbt(*BUILD_PACKAGE, "--empty", "--full-refresh").expect(0)

    assert statements.count("CREATE VIEW") == len(public_views(project))
    assert project.admin("select outcome from public.mine") == [("ok",)]
    assert project.query_as(analyst, "select outcome from ops_transform_runs") == [("ok",)]
    assert_answers(project)


def test_a_view_with_other_columns_is_not_dropped_from_under_a_users_view(project):
    project.query("alter view ops_transform_runs rename column nodes to node_count")

    result = project.dbt("run", "--select", "ops_transform_runs").expect(1)

    assert "must be dropped to be rebuilt, but view public.mine depends on" in result.output
    assert project.admin("select outcome from public.mine") == [("ok",)]
    project.admin("drop view public.mine")


def test_a_view_with_other_columns_is_replaced_with_its_grants(project):
    assert project.dbt("run", "--select", "ops_transform_runs").expect(0).ops_lines == []

    analyst = f"{project.database.name}_analyst"
    assert project.query_as(analyst, "select nodes from ops_transform_runs") == [(1,)]


def test_an_upgrade_replaces_a_function_whose_signature_has_changed(project):
    ((old,),) = project.query("select pg_get_functiondef('ops__accounts'::regproc)")
    project.query(f"""
        drop function ops__accounts cascade;
        {old.replace("(pass uuid", "(word uuid").replace("ops__admits(pass)", "true")};
        comment on function ops__accounts is 'Private to warehouse_ops.';
        create view ops_loads as select account_id from ops__accounts(null, true);
        drop function ops__fingerprint
    """)

    assert project.dbt("run", "--select", "ops_loads", "ops_pipeline_health").expect(0).ops_lines == []

    assert_answers(project)


def test_tables_from_a_newer_release_are_left_alone(project):
    project.query("""
        update ops__state set value = to_jsonb(value::int + 100) where key = 'format';
        create or replace function ops__fingerprint() returns text language sql as $$select 'newer'$$
    """)

    with ddl_of(project) as statements:
        result = project.dbt("run", "--select", "ops_loads").expect(1)

    assert "from a newer release of the package. Upgrade it." in result.output
    assert statements == []
    project.query("""
        update ops__state set value = to_jsonb(value::int - 100) where key = 'format';
        delete from ops__state where key = 'fingerprint'
    """)


def test_a_project_wide_table_materialization_is_reported_and_its_fix_works(project):
    build = ("run", "--select", "ops_loads", "+ops_model_performance")
    project.configure(models={"+materialized": "table"})
    assert finding_names(project.dbt(*build).expect(0)) == ["view_is_table"]
    assert_answers(project)

    project.configure(models={"warehouse_ops": {"+materialized": "ops_view"}})
    assert project.dbt(*build).expect(0).ops_lines == []
    assert readable(project, project.reader_role) == public_views(project)
    assert_answers(project)


def test_a_projects_schema_naming_and_view_materialization_are_honoured(new_project):
    project = new_project(
        FILES | {"macros/naming.sql": NAMING},
        config={
            "models": {
                "+materialized": "view",
                "warehouse_ops": {"+schema": "Health", "health": {"+schema": "bi"}},
            }
        },
    )

    assert project.dbt("run").expect(0).ops_lines == []

    assert project.reader('select last_run_outcome, late_accounts from bi."V_ops_pipeline_health"') == [
        ("ok", 0)
    ]
    assert project.reader(
        'select table_name from "Health"."V_ops_resources" where node_name = \'orders\''
    ) == [("V_orders",)]
    assert project.admin("select nspname from pg_namespace where nspname ~ 'ops'") == []
