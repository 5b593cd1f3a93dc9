"""ops_loads, over journals that their loaders are free to change."""

import random
from datetime import UTC, date, datetime

import pytest

pytest_plugins = ["integration_tests.tests.histories"]

COLUMNS = "account_id text, window_start date, window_end date, loaded_at timestamptz, status text"
FRESH = "('a', '2024-03-01', '2024-03-01', now(), 'loaded')"
STATE = "select account_id, is_late, problem from ops_loads order by 1"
HEALTHY = [("a", False, None)]


@pytest.fixture
def history(builtin_history):
    """The journals do not depend on the recorder."""
    builtin_history.execute("create schema raw")
    register(builtin_history, "journal")
    return builtin_history


def register(history, *tables, columns=None):
    common = {"platform": "ads", "columns": columns or {}, "late_after_hours": 36}
    history.register_journals(*(common | {"place": ["raw", table]} for table in tables))


def journal(history, rows, columns=COLUMNS, table="journal"):
    history.execute(f"create table raw.{table} ({columns}); insert into raw.{table} values {rows}")


def test_with_no_journal_configured_there_are_no_loads(builtin_history):
    assert builtin_history.read("select * from ops_loads") == []
    assert builtin_history.column("select late_accounts from ops_pipeline_health") == [0]


def test_each_account_sums_up_its_loads(history):
    journal(
        history,
        """('gaps', '2024-03-01', '2024-03-05', now() - interval '90 hours', 'loaded'),
        ('gaps', null, null, null, 'failed'),
        ('gaps', '2024-03-09', '2024-03-10', now() - interval '50 hours', 'loaded'),
        ('gaps', '2024-03-12', '2024-03-12', now() - interval '40 hours', 'loaded'),
        ('gaps', '2024-03-04', '2024-03-06', now() - interval '35 hours', 'loaded'),
        ('late', '2024-02-28', '2024-02-29', now() - interval '38 hours', 'loaded'),
        ('late', '2024-03-01', '2024-03-01', now() - interval '37 hours', 'loaded'),
        ('never', null, null, null, 'failed'),
        ('never', null, null, null, 'failed')""",
    )

    assert history.read(
        """select platform, account_id, last_day_loaded, round(hours_since_load), is_late, loads,
            failed_loads, missing_days, last_load_failed from ops_loads order by 2"""
    ) == [
        ("ads", "gaps", date(2024, 3, 12), 35, False, 4, 1, 3, False),
        ("ads", "late", date(2024, 3, 1), 37, True, 2, 0, 0, False),
        ("ads", "never", None, None, True, 0, 2, None, True),
    ]
    assert history.column("select late_accounts from ops_pipeline_health") == [2]


def test_missing_days_are_those_that_no_window_covers_whatever_their_lengths(history):
    dice = random.Random(3)
    windows = [
        (account, first := dice.randrange(400), first + dice.choice([0, 0, 1, 5, 40, 61, 62, 130]))
        for account in range(60)
        for _ in range(dice.randint(1, 12))
    ]
    day = "date '2024-01-01' + {}".format
    journal(
        history, ", ".join(f"({a}, {day(first)}, {day(last)}, now(), null)" for a, first, last in windows)
    )

    covered = {str(account): set() for account in range(60)}
    for account, first, last in windows:
        covered[str(account)].update(range(first, last + 1))
    assert dict(history.read("select account_id, missing_days from ops_loads")) == {
        account: max(days) - min(days) + 1 - len(days) for account, days in covered.items()
    }


def test_two_journals_of_a_platform_add_up(history):
    journal(history, "('a', '2024-03-04', '2024-03-04', now(), 'loaded')")
    journal(history, "('a', '2024-03-01', '2024-03-01', '2024-03-02', 'loaded')", table="old")
    register(history, "journal", "old")

    assert history.read("select loads, missing_days, is_late from ops_loads") == [(2, 2, False)]


@pytest.mark.parametrize(
    ("kind", "day", "time"),
    [
        ("text", "'2024-03-01'", "'2024-03-02T10:30:00Z'"),
        ("text", "'2024-03-01T00:00:00'", "'2024-03-02 12:30:00+02'"),
        ("varchar(30)", "'2024/03/01'", "' 2024-03-02 10:30 '"),
        ("text", "'20240301'", "'1709375400'"),
        ("text", "'20240301'", "'20240302103000'"),
        ("bigint", "20240301", "20240302103000"),
        ("integer", "20240301", "1709375400"),
        ("bigint", "1709251200000", "1709375400000"),
        ("bigint", "1709251200000000", "1709375400000000000"),
        ("numeric(20, 3)", "20240301", "1709375400"),
        ("double precision", "1709251200", "1709375400000000"),
        ("timestamp", "'2024-03-01 23:59'", "'2024-03-02 10:30'"),
        ("timestamptz", "'2024-03-01 00:00Z'", "'2024-03-02 10:30Z'"),
    ],
)
def test_times_can_be_text_or_numbers_whatever_the_readers_zone(history, kind, day, time):
    columns = f"account_id bigint, window_start {kind}, window_end {kind}, loaded_at {kind}"
    journal(history, f"(9007199254740993, {day}, {day}, {time})", columns)
    history.reader.execute("set timezone = 'America/Los_Angeles'; set datestyle = 'ISO, DMY'")

    assert history.read("select account_id, last_day_loaded, last_loaded_at from ops_loads") == [
        ("9007199254740993", date(2024, 3, 1), datetime(2024, 3, 2, 10, 30, tzinfo=UTC))
    ]


@pytest.mark.parametrize("kind", ["text", "integer", "numeric(12, 2)", "double precision"])
def test_an_account_id_reads_the_same_in_any_type(history, kind):
    journal(history, "('1234567890', null, null, now(), null)", COLUMNS.replace("id text", f"id {kind}"))

    assert history.read(STATE) == [("1234567890", False, None)]


def test_odd_rows_break_nothing_and_make_no_account_look_loaded(history):
    journal(
        history,
        """('a', '2024-03-01', '2024-03-01', now()::text, ' Loaded '),
        ('a', '2024-03-09', '2024-03-05', now()::text, 'loaded'),
        ('a', 'soon', '2024-02-30', now()::text, 'loaded'),
        ('future', null, null, '2999-01-01', 'loaded'),
        ('infinite', '-infinity', 'infinity', 'infinity', 'loaded'),
        ('no time', null, null, null, 'loaded'),
        ('running', null, null, now()::text, 'running'),
        ('words', '', '1e+99', 'yesterday', 'loaded'),
        (null, null, null, null, null)""",
        "account_id text, window_start text, window_end text, loaded_at text, status text",
    )

    assert history.read(
        "select account_id, last_day_loaded, missing_days from ops_loads where not is_late"
    ) == [("a", date(2024, 3, 1), 0)]
    assert history.column("select count(*) from ops_loads where is_late and problem is null") == [6]


def test_a_window_that_ends_at_the_end_of_time_does_not_hide_other_accounts(history):
    journal(history, f"{FRESH}, ('b', '2024-03-01', '5874897-12-31', now(), 'loaded')")

    assert history.read(STATE)[:1] == HEALTHY


def test_a_time_in_the_future_does_not_hide_that_the_last_load_failed(history):
    journal(history, f"{FRESH}, ('a', null, null, '2999-01-01', 'loaded'), ('a', null, null, null, 'failed')")

    assert history.read("select loads, last_load_failed from ops_loads") == [(1, True)]


def test_the_last_load_is_the_one_written_last(history):
    journal(history, FRESH)
    for row, has_failed in [("('a', null, null, null, 'failed')", True), (FRESH, False)] * 2:
        history.execute(f"insert into raw.journal values {row}")
        assert history.column("select last_load_failed from ops_loads") == [has_failed]


@pytest.mark.parametrize("failed_at", ["null", "now() - interval '3 days'"])
def test_a_load_in_another_journal_of_the_platform_ends_a_failure(history, failed_at):
    register(history, "journal", "second")
    journal(history, f"('a', null, null, {failed_at}, 'failed')")
    journal(history, FRESH, table="second")

    assert history.read("select last_load_failed, failed_loads from ops_loads") == [(False, 1)]


def test_in_a_view_a_failure_with_no_time_stands_until_its_window_is_loaded(history):
    journal(history, f"{FRESH}, ('a', '2024-03-02', '2024-03-02', null, 'failed')", table="log")
    history.execute("create view raw.journal as table raw.log")
    assert history.column("select last_load_failed from ops_loads") == [True]

    history.execute("insert into raw.log values ('a', '2024-03-02', '2024-03-02', now(), 'loaded')")
    assert history.column("select last_load_failed from ops_loads") == [False]


def test_an_old_failure_with_a_time_does_not_hide_a_new_one_without(history):
    journal(history, f"('a', null, null, now() - interval '9 days', 'failed'), {FRESH}")
    assert history.column("select last_load_failed from ops_loads") == [False]

    history.execute("insert into raw.journal values ('a', null, null, null, 'failed')")
    assert history.column("select last_load_failed from ops_loads") == [True]


def test_a_row_counts_once_dlt_has_completed_its_load(history):
    journal(
        history,
        """('a', null, null, now() - interval '40 hours', 'loaded', '1.1'),
        ('a', null, null, now(), 'loaded', '2.2'), ('b', null, null, now(), 'loaded', '3.3')""",
        f"{COLUMNS}, _dlt_load_id text",
    )
    assert history.read(STATE) == [
        (None, True, "The journal raw.journal has _dlt_load_id, but its schema has no _dlt_loads.")
    ]

    journal(history, "('1.1', 0), ('1.1', 0), ('3.3', 1)", "load_id text, status bigint", "_dlt_loads")
    counts = "select account_id, loads, is_late from ops_loads order by 1"
    assert history.read(counts) == [("a", 1, True), ("b", 0, True)]

    history.execute("insert into raw._dlt_loads values ('2.2', 0)")
    assert history.read(counts) == [("a", 2, False), ("b", 0, True)]


def test_dlts_own_table_is_a_journal(history):
    journal(
        history,
        """('1', 'shop', 0, now() - interval '2 hours'), ('2', 'shop', 1, now()),
        ('3', 'crm', 0, now() - interval '50 hours')""",
        "load_id text, schema_name text, status bigint, inserted_at timestamptz",
        "_dlt_loads",
    )
    register(history, "_dlt_loads")

    assert history.read(
        "select account_id, round(hours_since_load), is_late, loads, failed_loads from ops_loads order by 1"
    ) == [("crm", 50, True, 1, 0), ("shop", 2, False, 1, 1)]


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ("drop table raw.journal", "does not exist"),
        ("drop schema raw cascade", "does not exist"),
        ("alter table raw.journal rename to retired", "does not exist"),
        ("truncate raw.journal", "is empty"),
        ("alter table raw.journal drop column loaded_at", "has no column for loaded_at"),
        ("revoke select on raw.journal from current_user", "cannot be read by the dbt role"),
        (
            """alter table raw.journal rename to base;
            create view raw.journal as
            select account_id::int, window_start, window_end, loaded_at from raw.base""",
            "cannot be read (SQLSTATE 22P02)",
        ),
    ],
)
def test_a_journal_that_cannot_be_read_is_a_late_row_beside_the_others(history, change, problem):
    journal(history, FRESH)
    history.execute(change)
    history.execute("create schema if not exists raw")
    journal(history, FRESH, table="other")
    register(history, "journal", "other")

    assert history.read(STATE) == [*HEALTHY, (None, True, f"The journal raw.journal {problem}.")]
    assert history.column("select late_accounts from ops_pipeline_health") == [1]


def test_a_loader_retypes_and_recreates_its_journal_under_an_open_transaction(history):
    journal(history, FRESH)
    with history.reader.transaction():
        for change in [
            "alter table raw.journal alter loaded_at type text, alter window_end type text",
            "alter table raw.journal rename to old; create table raw.journal as table raw.old",
            "drop table raw.old",
            "alter table raw.journal drop column status",
        ]:
            assert history.read(STATE) == HEALTHY
            history.execute(f"set local lock_timeout = '1s'; {change}")
        assert history.read(STATE) == HEALTHY


def test_a_locked_journal_is_late_and_does_not_hang_the_reader(history):
    journal(history, FRESH)
    history.reader.execute("set statement_timeout = '10s'")
    with history.writer.transaction():
        history.execute("lock table raw.journal")
        assert history.read(STATE) == [(None, True, "The journal raw.journal is locked.")]
    assert history.read(STATE) == HEALTHY


def test_a_project_names_its_journals_in_a_var(new_project):
    sources = """
        sources:
          - {name: ads, schema: Raw Ads, tables: [{name: reloads, identifier: "it's $$ 100%"}]}
          - {name: crm, schema: raw_crm, tables: [{name: _reloads}]}
    """
    columns = {"account_id": 'the "id"', "loaded_at": "%s at"}
    reloads = [
        {
            "source": "ads",
            "table": "reloads",
            "platform": "o'ads \\",
            "columns": columns,
            "late_after_hours": 48,
        },
        {"source": "crm", "table": "_reloads"},
    ]
    project = new_project(
        {"models/sources.yml": sources}, vars={"ops_reloads": reloads, "ops_late_after_hours": 2}
    )
    project.query(
        f'''create schema "Raw Ads";
        create table "Raw Ads"."it's $$ 100%" as
        select 7 as "the ""id""", now() - interval '40 hours' as "%s at",
            current_date as window_start, current_date as window_end;
        create schema raw_crm;
        create table raw_crm._reloads ({COLUMNS});
        insert into raw_crm._reloads values ('a', null, null, now() - interval '3 hours', 'loaded')'''
    )
    project.dbt("run", "--select", "+ops_loads").expect(0)

    assert project.reader("select platform, account_id, is_late from ops_loads order by 1") == [
        ("crm", "a", True),
        ("o'ads \\", "7", False),
    ]
