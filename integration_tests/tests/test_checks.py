"""The sanity checks: silent when all is well, and one line with a working fix for each finding."""

import pytest

from integration_tests.harness import load_recording
from integration_tests.tests.operating import operate, operation_in, printed_sql
from integration_tests.tests.watching import BUILD_PACKAGE, finding_names, findings

RUN = ("run", "--select", "orders")
FILES = {
    "models/orders.sql": "select 1 as id",
    "models/sources.yml": "sources: [{name: raw, tables: [{name: ads}, {name: crm}, {name: shop}]}]",
}
JOURNAL = "(account_id text, window_start date, window_end date, loaded_at timestamptz)"
SETTINGS = {
    "ops_recorder": "builtin",
    "ops_elementary_schema": "edr",
    "ops_reloads": [{"source": "raw", "table": table} for table in ("ads", "crm", "shop")],
}
MODE = {"ops_checks": "{{ env_var('CHECKS', 'warn') }}", "ops_ignore_checks": "{{ env_var('IGNORE', '') }}"}
DEFINER = "returns bigint language plpgsql security definer as"

# role: (how it is let in, what the finding must say)
PATHS = {
    "direct": (
        "grant delete on ops__node_results to {role}; grant select on ops__runs to {role};"
        "grant select (message) on edr.dbt_run_results to {role}",
        "analytics_ops.ops__node_results, analytics_ops.ops__runs, edr.dbt_run_results "
        "through a direct grant",
    ),
    "inherited": (
        "create role {role}_g; grant select on ops__secret to {role}_g; grant {role}_g to {role}",
        "ops__secret through a grant to {role}_g",
    ),
    "noinherit": (
        "alter role {role} noinherit; create role {role}_g; grant {role}_g to {role};"
        "grant select (vars) on edr.dbt_invocations to {role}_g",
        "edr.dbt_invocations through a grant to {role}_g",
    ),
    "nested": (
        "create role {role}_g noinherit; create role {role}_h; grant select on edr.dbt_tests to {role}_h;"
        "grant {role}_h to {role}_g; grant {role}_g to {role}",
        "edr.dbt_tests through a grant to {role}_h",
    ),
    "read_all": ("grant pg_read_all_data to {role}", "membership in pg_read_all_data"),
    "write_all": ("grant pg_write_all_data to {role}", "membership in pg_write_all_data"),
    "in_owner": ("grant {dbt} to {role}", "membership in the owner"),
    "owner": ("alter table edr.dbt_seeds owner to {role}; grant all on edr.dbt_seeds to {dbt}", "ownership"),
    "super": ("alter role {role} superuser", "every table through SUPERUSER"),
    "in_super": ("create role {role}_g superuser; grant {role}_g to {role}", "{role}_g (SUPERUSER)"),
    "createrole": ("alter role {role} createrole", "every table through CREATEROLE"),
    "defaults": (
        "alter default privileges for role {dbt} in schema edr grant select on tables to {role}",
        "future tables in edr through default privileges",
    ),
    "global_defaults": (
        "alter default privileges for role {dbt} grant select on tables to {role};"
        "alter default privileges for role {dbt} in schema edr revoke select on tables from {role}",
        "future tables through default privileges",
    ),
    "view": (
        "create view public.inner_view as select message from edr.dbt_run_results;"
        "create view public.outer_view as table public.inner_view;"
        "grant select on public.outer_view to {role}",
        "public.outer_view through a direct grant on a view of private data",
    ),
    "copy": (
        "create materialized view public.copied as table ops__node_results;"
        "grant select on public.copied to {role}",
        "public.copied through a direct grant on a view of private data",
    ),
    "definer": (
        f"create function public.peek() {DEFINER} 'begin return (select count(*) from edr.dbt_models); end';"
        "revoke all on function public.peek from public; grant execute on function public.peek to {role}",
        "public.peek() through a security definer function",
    ),
    "third_party": (
        "create role {role}_g; grant usage on schema edr to {role}_g;"
        "grant select on edr.dbt_sources to {role}_g with grant option;"
        "set role {role}_g; grant select on edr.dbt_sources to {role}; reset role",
        "edr.dbt_sources through a grant from {role}_g",
    ),
}


@pytest.fixture(scope="module")
def project(new_project):
    project = new_project(FILES, vars=SETTINGS | MODE)
    load_recording(project, "edr", rows=False)
    project.query(
        "create schema raw;" + "".join(f"create table raw.{t} {JOURNAL};" for t in ("ads", "crm", "shop"))
    )
    project.admin("".join(f"create role {role};" for role in readers(project)[1:]))
    project.configure(vars={"ops_reader_roles": readers(project)})
    assert project.dbt("run").expect(0).ops_lines == []
    return project


def readers(project):
    return [project.reader_role, *(f"{project.database.name}_{path}" for path in PATHS)]


def check(project, **vars):
    return operate(project, "check", vars=SETTINGS | {"ops_reader_roles": readers(project)} | vars)


def apply(project, fix):
    """Do what a finding says: an operation, or SQL for an administrator."""
    if fix.startswith("dbt "):
        name, arguments = operation_in(fix)
        return operate(project, name, vars=SETTINGS, **arguments)
    return project.admin(fix)


def test_harmless_views_and_functions_are_no_finding(project):
    project.admin(f"""
        create view public.report as select * from ops_transform_runs;
        grant select on public.report to public;
        create function public.answer() {DEFINER} 'begin return 42; end'
    """)

    assert check(project).expect(0).ops_lines == []


def test_every_path_to_private_data_is_found_and_the_printed_fix_closes_it(project):
    ((version,),) = project.admin("select current_setting('server_version_num')::int")
    # From PostgreSQL 16, CREATEROLE no longer lets a role join any other.
    paths = {
        f"{project.database.name}_{n}": path
        for n, path in PATHS.items()
        if n != "createrole" or version < 160000
    }
    for role, (statements, _) in paths.items():
        project.admin(statements.format(role=role, dbt=project.dbt_role))

    found = findings(check(project).expect(1))

    assert {finding.name for finding in found} == {"reader_reaches_private"}
    assert {finding.cause.split()[1] for finding in found} == set(paths)
    for role, (_, cause) in paths.items():
        assert any(f.cause.split()[1] == role and cause.format(role=role) in f.cause for f in found), role

    # SQL first: grant_reader succeeds only when no other path is left.
    for fix in sorted({finding.fix for finding in found}, key=lambda fix: fix.startswith("dbt ")):
        apply(project, fix)
    assert check(project).expect(0).ops_lines == []


def test_a_grant_to_public_on_many_tables_is_found_and_grant_reader_prints_all_its_sql(project):
    project.query("grant select on all tables in schema edr to public")

    found = findings(check(project).expect(1))
    project.admin("".join(printed_sql(apply(project, found[0].fix).expect(1))))

    assert len(found) == 1 + len(PATHS)
    assert all(finding.cause.endswith("through a grant to PUBLIC") for finding in found)
    assert (
        project.admin(
            "select relname from pg_class "
            "where relnamespace = 'edr'::regnamespace and has_table_privilege('public', oid, 'select')"
        )
        == []
    )


def test_the_hook_reports_each_other_finding_in_one_line_and_their_fixes_work(project):
    gone = f"{project.database.name}_direct"
    project.admin(f"""
        drop owned by {gone}; drop role {gone};
        revoke select on ops_alerts from {project.reader_role};
        drop view ops_lineage;
        drop view ops_stale_tables; create table ops_stale_tables ();
        grant select on ops_stale_tables to public;
        alter table ops_stale_tables owner to {project.dbt_role};
        insert into edr.test_result_rows (result_row) values ('{{"email": "a@example.com"}}');
        drop table raw.ads;
        alter table raw.crm owner to {project.server.admin};
        alter table raw.shop drop column loaded_at
    """)

    result = project.dbt("--warn-error", "--quiet", *RUN).expect(0)

    found = findings(result)
    assert len(result.output.splitlines()) == len(found)
    assert [(finding.name, finding.cause) for finding in found] == [
        ("view_missing", "missing from the database: analytics_ops.ops_lineage"),
        ("view_is_table", "built as a table, which goes stale: analytics_ops.ops_stale_tables"),
        ("reader_missing", f"role {gone} does not exist"),
        (
            "reader_cannot_read",
            f"role {project.reader_role} lacks: "
            f"grant select on analytics_ops.ops_alerts to {project.reader_role}",
        ),
        ("sample_rows", "elementary is storing sample rows of your data in edr.test_result_rows"),
        ("journal_unreadable", "the journal raw.ads does not exist"),
        ("journal_unreadable", "the journal raw.crm cannot be read by the dbt role"),
        ("journal_unreadable", "the journal raw.shop has no column for loaded_at"),
    ]

    project.admin(
        f"create role {gone}; create table raw.ads {JOURNAL}; grant select on raw.ads to {project.dbt_role}"
    )
    project.query("alter table raw.shop add column loaded_at timestamptz")
    apply(project, found[4].fix.split(", then ")[1])
    apply(project, found[6].fix)
    assert found[0].fix == "dbt " + " ".join(BUILD_PACKAGE)
    assert project.dbt(*BUILD_PACKAGE).expect(0).ops_lines == []


def test_samples_that_a_test_stored_in_its_result_are_found(project):
    project.query("""insert into edr.elementary_test_results (result_rows) values ('[]'), ('[{"id": 1}]')""")

    (finding,) = findings(check(project).expect(1))

    assert finding.cause == "elementary is storing sample rows of your data in edr.elementary_test_results"
    apply(project, finding.fix.split(", then ")[1])


@pytest.mark.parametrize(
    ("env", "fails", "printed"),
    [
        ({"CHECKS": "error"}, True, ["journal_unreadable"]),
        ({"CHECKS": "off"}, False, []),
        ({"CHECKS": "error", "IGNORE": "journal_unreadable"}, False, []),
    ],
)
def test_the_mode_decides_what_a_finding_does_and_the_run_is_recorded_in_each(project, env, fails, printed):
    project.admin("drop table if exists raw.ads")
    ((before,),) = project.reader("select count(*) from ops_transform_runs")

    result = project.dbt(*RUN, env=env)

    assert (result.code != 0, finding_names(result)) == (fails, printed)
    assert project.reader("select count(*) from ops_transform_runs") == [(before + 1,)]


def test_with_its_models_disabled_the_package_does_nothing(new_project):
    project = new_project(
        {"models/orders.sql": "select 1 as id"},
        vars={"ops_reader_roles": ["nobody"], "ops_checks": "error"},
        config={"models": {"warehouse_ops": {"+enabled": False}}},
    )

    assert project.dbt("run").expect(0).ops_lines == []

    assert project.admin("select nspname from pg_namespace where nspname ~ 'analytics'") == [("analytics",)]
    assert (
        "check needs the package's models, which are disabled" in project.operation("check").expect(1).output
    )


def test_with_no_recorder_the_hook_creates_nothing(new_project):
    project = new_project({"models/orders.sql": "select 1 as id"}, vars={"ops_recorder": "none"})

    assert project.dbt(*RUN).expect(0).ops_lines == []

    assert project.admin("select nspname from pg_namespace where nspname ~ 'analytics'") == [("analytics",)]


def test_views_that_were_built_before_elementary_took_over_are_reported(project):
    load_recording(project, "later", rows=False)

    found = findings(check(project, ops_recorder="auto", ops_elementary_schema="later").expect(1))

    assert found[0].cause.startswith("the views were built without elementary's tables")


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("ops_reader_role", "ops_reader_roles"),
        ("ops_readers", "ops_reader_roles"),
        ("ops-reader-roles", "ops_reader_roles"),
        ("warehouse_ops_checks", "ops_checks"),
        ("opps_checks", "ops_checks"),
        ("OPS_RETENTION", "ops_retention_days"),
        ("ops_elementry_schema", "ops_elementary_schema"),
        ("ops_team", None),
        ("ops_schema", None),
        ("pos_terminals", None),
    ],
)
def test_a_misspelt_var_is_found_and_the_projects_own_is_left_be(project, given, meant):
    found = findings(check(project, **{given: 1}))

    assert [f.fix for f in found if f.name == "unknown_setting"] == (
        [f"rename it to {meant}"] if meant else []
    )
