"""The reader role gets the views and nothing else, from a build, dbt's grants config or grant_reader."""

import pytest
from psycopg import errors
from psycopg.sql import Identifier

from integration_tests.harness import REPOSITORY
from integration_tests.tests.operating import new_role, operate, printed_sql, readable
from integration_tests.tests.watching import ddl_of, findings, public_views

VIEWS = len(list(REPOSITORY.glob("models/*/ops_*.sql")))
ODD_ROLES = [
    "BI Team",
    "o'brien\"; --",
    "$$ $fn$ $json$ \\ %s",
    "{ 1 + 1 } {# raw",
    "select",
    "é" * 31 + "x",
]


def quoted(name):
    return Identifier(name).as_string()


@pytest.fixture(scope="module")
def project(new_project):
    project = new_project({"models/orders.sql": "select 1 as id"})
    for role in ODD_ROLES:
        project.admin(f"create role {quoted(role)} login")
    project.configure(vars={"ops_reader_roles": [project.reader_role, *ODD_ROLES]})
    assert project.dbt("run").expect(0).ops_lines == []
    return project


def test_a_build_gives_roles_of_any_name_the_views_and_nothing_else(project):
    views = public_views(project)

    assert len(views) == VIEWS
    for role in [project.reader_role, *ODD_ROLES]:
        assert readable(project, role) == views
        assert project.query_as(role, "select last_run_outcome from ops_pipeline_health") == [("ok",)]
    for view in views:
        project.reader(f"select * from {view}")


@pytest.mark.parametrize(
    "statement",
    [
        "select * from ops__node_results",
        "select * from ops__secret",
        "select * from analytics.orders",
        "create table mine ()",
        "select ops__import('{}')",
        "select ops__annotate('{}')",
        "select ops__row_keys('{1}')",
        "select ops__ingest('{}', '{}')",
        "select pass from ops__settings",
    ],
)
def test_the_reader_is_refused_everything_else(project, statement):
    with pytest.raises((errors.InsufficientPrivilege, errors.InvalidSchemaName)):
        project.reader(statement)


def test_a_build_issues_only_the_grant_that_is_missing(project):
    project.query(f"revoke select on ops_loads from {project.reader_role}")

    with ddl_of(project) as statements:
        assert project.dbt("run", "--select", "ops_loads", "ops_alerts").expect(0).ops_lines == []

    assert statements == ["GRANT"]
    assert project.reader("select count(*) from ops_loads") == [(0,)]


def test_grant_reader_takes_private_privileges_away_and_says_which(project):
    role = new_role(project, "analyst")
    project.query(
        f"grant select, delete on ops__node_results to {role}; grant select (note) on ops__notes to {role}"
    )

    first = operate(project, "grant_reader", role=role).expect(0)
    with ddl_of(project) as statements:
        second = operate(project, "grant_reader", role=role).expect(0)

    assert [line.split("warehouse_ops: ")[1] for line in first.ops_lines] == [
        f"revoked the privileges of {role} on analytics_ops.ops__node_results.",
        f"revoked the privileges of {role} on analytics_ops.ops__notes.",
        f"{role} can read the {VIEWS} views and nothing private.",
    ]
    assert readable(project, role) == public_views(project)
    assert project.query_as(role, "select late_accounts from ops_pipeline_health") == [(0,)]
    assert (statements, len(second.ops_lines)) == ([], 1)


def test_revoke_reader_takes_it_all_back_and_can_be_repeated(project):
    role = ODD_ROLES[2]

    first = project.operation("revoke_reader", role=role).expect(0)
    with ddl_of(project) as statements:
        operate(project, "revoke_reader", role=role).expect(0)

    assert f"remove {role} from ops_reader_roles" in first.output
    assert statements == []
    assert readable(project, role) == []
    assert project.admin(
        "select count(*) from pg_shdepend join pg_roles on pg_roles.oid = refobjid where rolname = %s", [role]
    ) == [(0,)]


def test_revoke_reader_fails_while_a_group_still_gives_the_views_and_leaves_other_tables_readable(project):
    role, group = new_role(project, "member"), new_role(project, "group")
    project.admin(f"grant {group} to {role}")
    project.query(f"""
        create table notes as select 1 as id;
        grant select on notes to public;
        grant select on ops_alerts to {group}, {role};
        grant usage on schema analytics_ops to {role}
    """)

    result = operate(project, "revoke_reader", role=role).expect(1)

    assert f"revoke {group} from {role};" in result.output
    assert project.query_as(role, "select id from notes") == [(1,)]
    project.query("drop table notes")


def test_where_dbt_lacks_the_right_the_printed_sql_finishes_the_job(project):
    role = f"{project.database.name} it's new"
    project.admin(f"""
        alter schema analytics_ops owner to {project.server.admin};
        grant usage, create on schema analytics_ops to {project.dbt_role}
    """)

    asked = []
    for _ in range(2):
        asked += printed_sql(project.operation("grant_reader", role=role, create=True).expect(1))
        project.admin(asked[-1])
    operate(project, "grant_reader", role=role, create=True).expect(0)

    assert asked == [f'create role "{role}" login;', f'grant usage on schema analytics_ops to "{role}";']
    assert project.query_as(role, "select count(*) from ops_transform_runs") == [(1,)]
    project.admin(f"alter schema analytics_ops owner to {project.dbt_role}")


def test_grant_reader_creates_a_role_with_no_password_and_no_powers(project):
    role = f"{project.database.name}_created"
    project.admin(f"alter role {project.dbt_role} createrole")

    operate(project, "grant_reader", role=role, create=True).expect(0)

    assert project.admin(
        "select rolcanlogin, rolpassword, rolsuper or rolcreaterole or rolcreatedb "
        "from pg_authid where rolname = %s",
        [role],
    ) == [(True, None, False)]
    assert readable(project, role) == public_views(project)


def test_a_projects_grants_and_default_privileges_reach_only_the_public_views(new_project):
    project = new_project({})
    configured, by_default = new_role(project, "configured"), new_role(project, "by_default")
    project.query(f"""
        alter default privileges grant all on tables to {project.reader_role};
        alter default privileges grant all on functions to {project.reader_role};
        alter default privileges grant select on tables to {by_default}
    """)
    project.configure(models={"+grants": {"select": [configured]}})

    (finding,) = findings(project.dbt("run").expect(0))

    assert readable(project, configured) == readable(project, project.reader_role) == public_views(project)
    assert readable(project, by_default) == []
    assert project.query_as(configured, "select late_accounts from ops_pipeline_health") == [(0,)]
    for statement in ["delete from ops_loads", "select ops__import('{}')"]:
        with pytest.raises((errors.InsufficientPrivilege, errors.ObjectNotInPrerequisiteState)):
            project.reader(statement)
    assert finding.cause.endswith("reaches future tables through default privileges")
