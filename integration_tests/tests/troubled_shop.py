"""A pytest plugin: a project where much goes wrong, run by real dbt under each recorder. Tests only read it.

Every value that must stay private holds MARKER. PYTEST_DONT_REWRITE lets tests import it.
"""

import pytest

from integration_tests.harness import Project

MARKER = "zqx7"
RAW = f"""
    create schema raw;
    create table raw.people as
    select 1 as id, '{MARKER}_row' as email from generate_series(1, 2);
    create table raw._reloads as
    select 'a' as account_id, '{MARKER}_journal' as window_start, '' as window_end, now() as loaded_at
"""
PROPERTIES = f"""
groups:
  - {{name: money, owner: {{name: finance}}}}
  - {{name: reach, owner: {{email: reach@example.test}}}}
sources:
  - name: raw
    config: {{meta: {{owner: ingestion}}}}
    tables:
      - name: _reloads
      - name: people
        config:
          loaded_at_field: (select max(loaded_at) from raw._reloads
            where window_start <> '{MARKER}_loaded_at') - interval '20 hours'
          freshness: {{warn_after: {{count: 12, period: hour}}, filter: "email <> '{MARKER}_filter'"}}
      - name: broken
        identifier: people
        config:
          loaded_at_field: email::timestamptz
          freshness: {{error_after: {{count: 2, period: day}}}}
models:
  - name: people
    description: Everyone who's "signed" up, for $$ or not.
    config: {{tags: [daily, core], meta: {{owner: [crm, support], password: {MARKER}_meta}}}}
    columns:
      - name: email
        data_tests:
          - unique:
              config:
                severity: warn
                store_failures: true
                where: "email <> '{MARKER}_where'"
                meta: {{ops: {{key: [unique_field]}}}}
          - accepted_values:
              name: email_is_known
              arguments: {{values: [{MARKER}_argument]}}
              config: {{severity: warn, meta: {{owner: quality}}}}
  - {{name: bad_cast, config: {{group: money}}}}
  - {{name: raises, config: {{group: reach}}}}
  - name: breaks_contract
    config: {{contract: {{enforced: true}}}}
    columns: [{{name: id, data_type: int}}]
  - {{name: items, latest_version: 2, versions: [{{v: 1}}, {{v: 2}}]}}
unit_tests:
  - name: greets
    model: greetings
    given: [{{input: ref('people'), rows: [{{email: {MARKER}_given}}]}}]
    expect: {{rows: [{{email: {MARKER}_expected}}]}}
snapshots:
  - name: changes
    relation: ref('countries')
    config: {{unique_key: code, strategy: check, check_cols: all}}
exposures:
  - {{name: board, type: dashboard, owner: {{name: leadership}}, depends_on: [ref('report')]}}
"""
FILES = {
    "models/properties.yml": PROPERTIES,
    "models/people.sql": f"""{{{{ config(alias='persons') }}}}
        select id, email, '{MARKER}_sql' as origin, '{{{{ var("token") }}}}' as token
        from {{{{ source('raw', 'people') }}}}""",
    "models/greetings.sql": "select email from {{ ref('people') }}",
    "models/bad_cast.sql": "select email::int from {{ ref('inlined') }}",
    "models/report.sql": "select * from {{ ref('bad_cast') }}",
    "models/bad_syntax.sql": f"select from where {MARKER}_syntax",
    "models/typo.sql": f"select emial from {{{{ ref('people') }}}} where email = '{MARKER}_line'",
    "models/raises.sql": f"""{{{{ config(
        post_hook="do $$ begin raise 'column {MARKER}_raise does not exist'; end $$") }}}}
        select 1 as id""",
    "models/no_compile.sql": f"{{{{ exceptions.raise_compiler_error('{MARKER}_jinja') if execute }}}}",
    "models/bad_inlined.sql": "{{ config(materialized='ephemeral') }} select {{ misspelt() }}",
    "models/inlines_bad.sql": "select * from {{ ref('bad_inlined') }}",
    "models/below_bad.sql": "select * from {{ ref('inlines_bad') }}",
    "models/breaks_contract.sql": f"select '{MARKER}_contract' as id",
    "models/new_column.sql": """{{ config(materialized='incremental', on_schema_change='fail') }}
        select 1 as id {{ ', 2 as added' if is_incremental() }}""",
    "models/items_v1.sql": "select 1 as id",
    "models/items_v2.sql": "select 1 as id",
    "models/deleted.sql": "select 1 as id",
    "models/inlined.sql": "select * from {{ source('raw', 'people') }}",
    "seeds/countries.csv": f"code\n{MARKER}_seed\n",
}
SETTINGS = {
    "models": {"shop": {"+materialized": "table"}},
    "vars": {"token": f"{MARKER}_var", "ops_reloads": [{"source": "raw", "table": "_reloads"}]},
}


@pytest.fixture(params=["builtin", "elementary"])
def troubled(request):
    return request.getfixturevalue(f"_{request.param}_shop")


@pytest.fixture(scope="session")
def _builtin_shop(server):
    yield from _run_shop(server, "builtin")


@pytest.fixture(scope="session")
def _elementary_shop(server, live_elementary):
    yield from _run_shop(server, "elementary")


def _run_shop(server, recorder):
    """A model is deleted and one made ephemeral after their build. Then all is built, and sources checked."""
    with Project(server, FILES, elementary=recorder == "elementary", config=SETTINGS) as project:
        project.configure(models={"elementary": None})  # In the schema of the user's own models.
        project.query(RAW)
        project.dbt(
            "run", "--select", "package:elementary package:warehouse_ops deleted inlined new_column"
        ).expect(0)

        (project.path / "models/deleted.sql").unlink()
        project.write(
            "models/inlined.sql", "{{ config(materialized='ephemeral') }}" + FILES["models/inlined.sql"]
        )
        settings = {"DBT_JOB_URL": f"https://ci.test/{MARKER}_url", "JOB_ID": "nightly", "JOB_RUN_ID": "1"}
        build = project.dbt("build", "--select", f"package:shop tag:{MARKER}_selector", env=settings).expect(
            1
        )
        project.output = build.output + project.dbt("source", "freshness").expect(1).output
        project.recorder = recorder
        yield project
