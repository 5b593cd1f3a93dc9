"""A project that works without the package keeps working with it, whatever it overrides or sets."""

from datetime import date

import pytest

from integration_tests.tests.operating import add_target, new_role, readable
from integration_tests.tests.watching import finding_names, findings, public_views

# Each takes only what this project's own models pass, or does something else altogether.
OVERRIDES = """
{% macro ref(name) %}{{ return(builtins.ref(name).include(database=false)) }}{% endmacro %}
{% macro source(schema, table) %}{{ return('(table ' ~ builtins.source(schema, table) ~ ')') }}{% endmacro %}
{% macro env_var(name, default) %}{{ default }}{% endmacro %}
{% macro var(name) %}theirs{% endmacro %}
{% macro run_query(sql) %}theirs{% endmacro %}
{% macro print(text) %}{% endmacro %}
{% macro toyaml(value) %}theirs{% endmacro %}
{% macro fromjson(text) %}theirs{% endmacro %}
{% macro local_md5(text) %}theirs{% endmacro %}
{% macro set(name, value) %}theirs{% endmacro %}
{% macro range(first, last) %}theirs{% endmacro %}
{% macro namespace() %}theirs{% endmacro %}
{% macro project_name() %}theirs{% endmacro %}
{% macro invocation_id() %}theirs{% endmacro %}
{% macro run_started_at() %}theirs{% endmacro %}
{% macro install() %}theirs{% endmacro %}
{% macro grant_reader(relation) %}comment on table {{ relation }} is 'theirs'{% endmacro %}
"""
PROPERTIES = """
sources: [{name: raw, tables: [{name: ads}]}]
models:
  - {name: stg_ops__results, columns: [{name: id, data_type: int}]}
  - {name: ops_alerts, columns: [{name: id, data_type: int}]}
  - {name: Año.2(net), columns: [{name: id, data_type: int}]}
  - name: fares
    latest_version: 2
    columns: [{name: id, data_type: int}]
    versions: [{v: 1.5, defined_in: old_fares}, {v: 2}]
"""
FILES = {
    "macros/overrides.sql": OVERRIDES,
    "models/properties.yml": PROPERTIES,
    "models/stg_ops__results.sql": "select 1 as id from {{ source('raw', 'ads') }} as ads",
    "models/ops_alerts.sql": "select id from {{ ref('stg_ops__results') }}",
    "models/Año.2(net).sql": "select 1 as id",
    "models/old_fares.sql": "{{ config(alias='old_fares') }} select 1 as id",
    "models/fares_v2.sql": "select 1 as id",
    "analyses/ops__hooks.sql": "select 'theirs'",
    "analyses/ops__install.sql": "select 'theirs'",
}
JOURNAL = """
    create schema raw;
    create table raw.ads as
    select 'a' as account_id, current_date as window_start, current_date as window_end, now() as loaded_at
"""
GRANT_ALL = (
    "{% for s in schemas %}grant usage on schema {{ s }} to READER;"
    "grant select on all tables in schema {{ s }} to READER;{% endfor %}"
)


@pytest.fixture(scope="module")
def project(new_project):
    project = new_project(FILES)
    project.query(JOURNAL)
    project.configure(
        **{
            "on-run-end": GRANT_ALL.replace("READER", project.reader_role),
            "query-comment": {"comment": "the team's $$ comment", "append": True},
        },
        models={
            "+contract": {"enforced": True},
            "+persist_docs": {"relation": True, "columns": True},
            "+post-hook": [
                "create index on {{ this }} ((1))",
                "{{ grant_reader(this) }}",
                f"grant select on {{{{ this }}}} to {new_role(project, 'hooked')}",
                {"sql": "vacuum {{ this }}", "transaction": False},
            ],
            "shop": {"+materialized": "table"},
        },
        vars={
            "ops_reader_roles": None,
            "OPS_CHECKS": "error",
            "job_id": date(2024, 3, 1),
            "ops_elementary_schema": "none",
            "warehouse_ops": {"ops_reader_roles": [f"{{{{ env_var('READER', '{project.reader_role}') }}}}"]},
            "shop": {
                "ops_reloads": [{"source": "raw", "table": "ads", "platform": "{{ env_var('ADS', 'meta') }}"}]
            },
        },
    )
    assert project.dbt("--warn-error", "build").expect(0).ops_lines == []
    return project


def test_every_name_shows_as_it_is_and_the_projects_namesakes_stay_its_own(project):
    assert project.reader("select node_id, node_name, outcome from ops_transform_nodes order by 1") == [
        ("model.shop.Año.2(net)", "Año.2(net)", "ok"),
        ("model.shop.fares.v1.5", "fares", "ok"),
        ("model.shop.fares.v2", "fares", "ok"),
        ("model.shop.ops_alerts", "ops_alerts", "ok"),
        ("model.shop.stg_ops__results", "stg_ops__results", "ok"),
    ]
    assert project.reader("select * from analytics.ops_alerts") == [(1,)]
    assert project.reader("select * from analytics_ops.ops_alerts") == []


def test_vars_are_read_from_any_scope_in_any_case_and_rendered(project):
    assert project.reader("select platform, account_id from ops_loads") == [("meta", "a")]
    assert project.reader("select job_id from ops_transform_runs") == [("2024-03-01",)]


def test_a_hook_that_grants_whole_schemas_leaves_private_things_closed(project):
    ours = [name for name in readable(project, project.reader_role) if name.startswith("analytics_ops.")]

    assert ours == public_views(project)


def test_a_project_wide_hook_runs_on_the_views_unless_it_is_for_tables(project):
    assert "analytics_ops.ops_loads" in readable(project, f"{project.database.name}_hooked")


def test_compiling_needs_no_database(project):
    project.admin(f"alter role {project.dbt_role} nologin")
    result = project.dbt("compile", "--no-introspect", "--no-populate-cache")
    project.admin(f"alter role {project.dbt_role} login")

    assert result.expect(0).ops_lines == []


def test_a_failure_reads_as_one_and_not_as_an_interrupt_or_a_trace(project):
    project.query("alter table raw.ads rename loaded_at to at")
    found = project.dbt("run", "--select", "ops_alerts,package:shop").expect(1)
    project.query("alter table raw.ads rename at to loaded_at")
    refused = project.operation("grant_reader", role="nobody").expect(1)

    assert finding_names(found) == ["journal_unreadable"]
    for result in found, refused:
        assert not any(
            word in result.output for word in ("interrupt", "Compilation Error", "called by", "Traceback")
        )


def test_a_model_that_would_replace_a_table_of_the_history_stops_dbt(project):
    project.write(
        "models/ops__runs.sql", "{{ config(schema='ops', contract={'enforced': false}) }} select 1 as id"
    )
    result = project.dbt("run", "--select", "ops__runs")
    (project.path / "models/ops__runs.sql").unlink()

    assert result.code != 0
    assert "model.shop.ops__runs would replace analytics_ops.ops__runs" in result.output
    assert "interrupt" not in result.output
    assert project.reader("select count(*) > 0 from ops_transform_runs") == [(True,)]


def test_after_the_documented_removal_dbt_works_with_its_parse_cache(project):
    project.operation("uninstall", confirm=True).expect(0)
    (project.path / "dbt_packages/warehouse_ops").unlink()

    assert project.dbt("run").expect(0).ops_lines == []
    assert project.admin("select from pg_namespace where nspname = 'analytics_ops'") == []


def test_a_table_with_one_of_our_names_is_never_replaced(new_project):
    project = new_project({"models/orders.sql": "select 1 as id"})
    project.query("create schema analytics_ops; create table ops__jobs as select 1 as id")

    (finding,) = findings(project.dbt("run", "--select", "orders", "ops_jobs").expect(0))
    assert finding.cause.endswith('a name that the package needs: relation "ops__jobs" already exists')
    assert finding.fix.endswith("give them another +schema")

    project.query("alter table ops__jobs rename to ops_jobs")
    assert (
        "ops_jobs is not the package's, so it stays" in project.dbt("run", "-s", "ops_jobs").expect(1).output
    )
    project.operation("uninstall", confirm=True).expect(0)
    assert project.query("select id from ops_jobs") == [(1,)]


@pytest.fixture(scope="module")
def production(new_project):
    """Its project-wide settings make relations of the inner models, and grant every model to the reader."""
    sources = "sources: [{name: raw, tables: [{name: ads}]}]"
    project = new_project(
        {
            "models/orders.sql": "select 1 as id from {{ source('raw', 'ads') }}",
            "models/sources.yml": sources,
        },
        vars={"ops_reloads": [{"source": "raw", "table": "ads"}], "ops_checks": "error"},
    )
    project.configure(models={"+materialized": "view", "+grants": {"select": [project.reader_role]}})
    project.query(JOURNAL)
    assert project.dbt("build", "--target-path", "state").expect(0).ops_lines == []
    project.write("models/sources.yml", sources.replace("ads}", "ads, config: {loaded_at_field: loaded_at}}"))
    return project


def read_from_production(project, schema):
    """The relations and functions of production's package that views in a schema are built on."""
    return project.admin(
        """select distinct object.identity
        from pg_class as view
        inner join pg_rewrite on ev_class = view.oid
        inner join pg_depend on objid = pg_rewrite.oid and classid = 'pg_rewrite'::regclass,
            pg_identify_object(refclassid, refobjid, 0) as object
        where view.relnamespace = %s::regnamespace and object.schema = 'analytics_ops' order by 1""",
        [schema],
    )


def test_slim_ci_neither_reads_nor_changes_nor_alarms_production(production):
    runs = production.reader("select * from ops_transform_runs")
    ci = add_target(production, "ci", schema="ci")
    slim = (
        "--select",
        "state:modified+",
        "ops_exposures",
        "ops_model_performance",
        "--defer",
        "--state",
        "state",
    )

    assert production.dbt("build", *ci, *slim).expect(0).ops_lines == []

    assert production.reader("select account_id from ci_ops.ops_loads") == [("a",)]
    assert read_from_production(production, "ci_ops") == []
    assert production.reader("select * from ops_transform_runs") == runs
    assert production.dbt("run", "--select", "orders").expect(0).ops_lines == []


def test_a_journals_children_build_in_a_fresh_schema(production):
    production.dbt("build", *add_target(production, "fresh", schema="fresh"), "-s", "source:raw+").expect(0)

    assert production.reader("select account_id from fresh_ops.ops_loads") == [("a",)]


def test_a_clone_opens_nothing_private(production):
    production.dbt("clone", *add_target(production, "copy", schema="copy"), "--state", "state").expect(0)

    cloned = [name for (name,) in read_from_production(production, "copy_ops")]
    assert cloned == [view for view in public_views(production) if view.startswith("analytics_ops.")]
    assert production.operation("check").expect(0).ops_lines == []
