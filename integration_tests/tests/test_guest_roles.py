"""A deploy role builds the package, a scheduler role runs the models, and people review and inspect."""

import shlex

import psycopg
import pytest

from integration_tests.tests.operating import add_target, call, new_role, operate, readable
from integration_tests.tests.watching import BUILD_PACKAGE, findings, public_views

FILES = {
    "models/orders.sql": "select 7 as id, null::text as note",
    "models/properties.yml": """
models:
  - name: orders
    columns:
      - name: note
        data_tests: [{not_null: {config: {store_failures: true, severity: warn, meta: {ops: {key: [id]}}}}}]
""",
}
GRANT_ALL = "{% for s in schemas %}grant select on all tables in schema {{ s }} to READER;{% endfor %}"
SCHEDULER = ("--target", "scheduler")


@pytest.fixture(scope="module")
def project(new_project):
    project = new_project(FILES)
    project.configure(**{"on-run-end": GRANT_ALL.replace("READER", project.reader_role)})
    project.scheduler = new_role(project, "scheduler")
    add_target(project, "scheduler", user=project.scheduler)
    project.admin(f"""
        create schema analytics authorization {project.scheduler};
        create schema analytics_dbt_test__audit authorization {project.scheduler}
    """)
    deployer = new_role(project, "deployer")
    project.admin(f"grant {project.dbt_role} to {deployer}")
    project.dbt(*BUILD_PACKAGE, *add_target(project, "deploy", user=deployer, role=project.dbt_role)).expect(
        0
    )
    return project


def test_the_role_in_the_profile_owns_the_history_and_not_the_login(project):
    owners = "select distinct relowner::regrole::text from pg_class where relname ~ '^ops_'"

    assert project.admin(owners) == [(project.dbt_role,)]


def test_the_one_printed_command_lets_the_scheduler_record(project):
    (finding,) = findings(project.dbt("run", "--select", "orders", *SCHEDULER).expect(0))
    advice, command = finding.fix.split(", dbt ")
    assert (finding.name, advice) == ("not_recorded", "as the role that built the package")

    project.dbt(*shlex.split(command)).expect(0)

    assert project.dbt("build", *SCHEDULER).expect(0).ops_lines == []
    assert project.reader("select nodes, warned_tests from ops_transform_runs") == [(2, 1)]
    assert project.reader("select state from ops_row_issues") == [("active",)]
    assert readable(project, project.scheduler) == sorted(
        ["analytics.orders", "analytics_dbt_test__audit.not_null_orders_note", *public_views(project)]
    )


def test_the_scheduler_records_before_and_after_the_deploy_role_upgrades(project):
    project.query("""
        create or replace function ops__fingerprint() returns text language sql as $$select 'older'$$;
        delete from ops__state where key = 'fingerprint'
    """)
    assert project.dbt("run", "--select", "orders", *SCHEDULER).expect(0).ops_lines == []

    project.query("drop function ops__finish")  # As if this release brought it.
    project.dbt("run", "--select", "ops_jobs").expect(0)

    assert project.dbt("run", "--select", "orders", *SCHEDULER).expect(0).ops_lines == []
    assert project.reader("select count(*) from ops_transform_runs") == [(3,)]


@pytest.mark.parametrize(
    ("operation", "arguments"),
    [("grant_reader", {"role": "bi"}), ("revoke_reader", {"role": "bi"}), ("uninstall", {"confirm": True})],
)
def test_what_only_the_deploy_role_may_do_names_it(project, operation, arguments):
    with pytest.raises(psycopg.Error, match=f"{operation} must be run as role {project.dbt_role}, which"):
        operate(project, operation, by=project.scheduler, **arguments)


def test_a_reviewer_annotates_until_it_is_revoked(project):
    reviewer = new_role(project, "reviewer")
    ((issue_id,),) = project.reader("select issue_id from ops_issues")
    note = {"issue_id": issue_id, "changes": {"note": "Known"}}

    operate(project, "grant_reviewer", role=reviewer).expect(0)
    call(project, "annotate", note, by=reviewer)

    assert project.query_as(reviewer, "select note, annotated_by from ops_issues") == [("Known", reviewer)]
    assert readable(project, reviewer) == public_views(project)
    operate(project, "revoke_reader", role=reviewer).expect(0)
    assert project.admin(
        "select has_function_privilege(%s, 'ops__annotate(jsonb)', 'execute')", [reviewer]
    ) == [(False,)]


def test_an_inspector_reads_failing_rows_also_after_dbt_stores_them_anew(project):
    inspector = new_role(project, "inspector")
    failing = "select ops__failing_rows(issue_id) from ops_row_issues"

    # The stored failures are the scheduler's, so its next run grants them.
    operate(project, "grant_inspector", role=inspector)
    project.dbt("test", *SCHEDULER).expect(0)

    assert project.query_as(inspector, failing) == [({"id": 7, "note": None},)]
    operate(project, "grant_inspector", role=inspector).expect(0)
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        project.reader(failing)
