"""uninstall takes away all that the package added, and nothing else."""

import psycopg
import pytest

from integration_tests.harness import load_recording
from integration_tests.tests.operating import operate
from integration_tests.tests.watching import BUILD_PACKAGE

EVERYTHING = """
    select 'relation', oid::regclass::text, relacl::text from pg_class
    where relnamespace <> 'pg_toast'::regnamespace
    union all select 'function', oid::regprocedure::text, proacl::text from pg_proc
    union all select 'schema', nspname, coalesce(nspacl, acldefault('n', nspowner))::text from pg_namespace
    union all select 'rows', 'dbt_run_results', count(*)::text from edr.dbt_run_results
"""


@pytest.fixture(scope="module")
def project(new_project):
    project = new_project({}, vars={"ops_elementary_schema": "edr"})
    load_recording(project, "edr")
    return project


def test_in_a_shared_schema_only_the_packages_objects_go(project):
    project.query("""
        create schema analytics_ops;
        create table ops__rota (day date primary key);
        create view ops_team as select 1 as id;
        create function ops__on_call() returns int language sql as 'select 1';
        create index mine on edr.dbt_run_results (status)
    """)
    before = set(project.admin(EVERYTHING))
    project.dbt(*BUILD_PACKAGE).expect(0)
    project.admin("create view public.mine as table ops_alerts")
    built = set(project.admin(EVERYTHING))

    with pytest.raises(psycopg.Error, match=r"nothing was removed: view public.mine depends on"):
        operate(project, "uninstall", confirm=True)
    assert set(project.admin(EVERYTHING)) == built

    project.admin("drop view public.mine")
    project.operation("uninstall", confirm=True).expect(0)
    assert set(project.admin(EVERYTHING)) == before


def test_a_schema_of_its_own_goes_too(project):
    project.query("drop schema analytics_ops cascade")
    before = set(project.admin(EVERYTHING))
    project.dbt("run", "--select", "ops_loads").expect(0)

    operate(project, "uninstall", confirm=True).expect(0)

    assert set(project.admin(EVERYTHING)) == before
