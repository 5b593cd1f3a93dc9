"""One project's life with the real elementary, in the package's own schema. Each test continues the last."""

import shlex

import pytest

from integration_tests.tests.watching import finding_names, findings, public_views

FILES = {
    "models/orders.sql": "select 1 as id",
    "models/sources.yml": """
sources:
  - name: raw
    tables:
      - name: events
        config: {loaded_at_field: seen_at, freshness: {warn_after: {count: 1, period: hour}}}
""",
    "tests/sampled.sql": "{{ config(severity='warn') }} select * from {{ ref('orders') }}",
}
# Set through the environment, because a change of vars makes dbt parse elementary again.
SETTINGS = {
    "ops_recorder": "{{ env_var('RECORDER', 'auto') }}",
    "disable_run_results": "{{ env_var('NO_RESULTS', '') }}",
    "disable_dbt_artifacts_autoupload": True,
}


@pytest.fixture(scope="module")
def project(new_project):
    config = {
        "models": {"elementary": {"+schema": "ops", "+enabled": False}},
        # elementary takes samples in its own test materialization.
        "flags": {"require_explicit_package_overrides_for_builtin_materializations": False},
    }
    project = new_project(FILES, elementary=True, vars=SETTINGS, config=config)
    project.query("create schema raw; create table raw.events as select now() as seen_at")
    return project


def run(project, job, *selection, **env):
    return project.dbt("run", "--select", "orders", *selection, env={"JOB_ID": job, **env})


def history(project):
    runs = project.reader("select job_id from ops_transform_runs where job_id <> '' order by started_at")
    assert runs == project.reader(
        "select job_id from ops_transform_nodes where node_name = 'orders' order by started_at"
    )
    return [job for (job,) in runs]


def test_installed_but_disabled_it_leaves_recording_to_the_package(project):
    assert run(project, "builtin", "package:warehouse_ops").expect(0).ops_lines == []

    assert history(project) == ["builtin"]


def test_never_built_it_is_reported_with_a_command_that_works_and_no_run_is_lost(project):
    project.configure(models={"elementary": {"+enabled": True}})

    (finding,) = findings(run(project, "unbuilt").expect(0))

    assert finding.cause.startswith("elementary's tables were never built")
    assert project.dbt(*shlex.split(finding.fix)[1:]).expect(0).ops_lines == []
    assert history(project) == ["builtin", "unbuilt"]


def test_switching_to_it_continues_the_history_and_its_samples_are_reported(project):
    result = project.dbt("build", "--select", "orders", env={"JOB_ID": "elementary"}).expect(0)

    assert set(finding_names(result)) == {"sample_rows"}
    assert history(project) == ["builtin", "unbuilt", "elementary"]
    for finding in findings(result):
        project.query(finding.fix.split(", then ")[1])


def test_in_a_shared_schema_the_reader_has_only_the_views(project):
    assert project.reader(
        "select 'analytics_ops.' || table_name from information_schema.tables "
        "where table_schema = 'analytics_ops' order by 1"
    ) == [(view,) for view in public_views(project)]


def test_its_freshness_checks_count_as_recorded(project):
    assert project.dbt("source", "freshness").expect(0).ops_lines == []

    assert project.reader("select status from ops_source_freshness") == [("pass",)]


def test_what_it_commits_shows_when_the_package_records_nothing(project):
    assert run(project, "alone", RECORDER="none").expect(0).ops_lines == []

    assert history(project) == ["builtin", "unbuilt", "elementary", "alone"]


def test_uploads_that_are_switched_off_are_reported(project):
    (finding,) = findings(run(project, "off", NO_RESULTS="true").expect(0))

    assert finding.cause == "elementary's uploads are switched off by disable_run_results"


def test_a_missing_temporary_privilege_is_reported_with_its_grant(project):
    project.admin(f"revoke temporary on database {project.database.name} from public")

    (finding,) = findings(run(project, "no temporary"))
    project.admin(finding.fix)

    assert finding.cause == "elementary cannot record without the TEMPORARY privilege"
    assert project.query("select has_database_privilege(current_database(), 'temporary')") == [(True,)]


def test_its_full_refresh_costs_no_history_and_no_view(project):
    before = history(project)
    refresh = ("run", "--select", "dbt_run_results", "dbt_invocations", "--full-refresh")
    assert project.dbt(*refresh, vars={"elementary_full_refresh": True}).expect(0).ops_lines == []
    assert run(project, "refreshed", RECORDER="none").expect(0).ops_lines == []

    assert project.query("select count(*) from dbt_run_results where name = 'orders'") == [(1,)]
    assert history(project) == [*before, "refreshed"]


def test_the_history_stays_when_it_leaves_the_project(project):
    before = history(project)
    (project.path / "dbt_packages/elementary").unlink()
    project.configure(models={"elementary": None})

    assert run(project, "back").expect(0).ops_lines == []

    assert history(project) == [*before, "back"]
    assert project.reader("select status from ops_source_freshness") == [("pass",)]
