"""`warehouse-ops notify`, as a reviewer, to local servers in place of Slack, Teams and a mail relay."""

import asyncio
import email
import email.policy
import json
import re
import subprocess
import threading
import time
from datetime import UTC, datetime
from urllib.parse import urlsplit

import pytest
import requests
import yaml
from aiosmtpd.smtp import SMTP

from integration_tests.harness.dbt import environment
from integration_tests.stand_ins.serving import Reply, serving
from integration_tests.tests.command import EXECUTABLE, manifest, url_of, warehouse_ops
from integration_tests.tests.history import Node, Result, ago, database_error
from warehouse_ops.notifications import delivery

pytest_plugins = ["integration_tests.tests.histories"]

ORDERS, ADS, REVENUE = "model.shop.orders", "model.shop.ads", "model.shop.revenue"
TEST = "test.shop.unique_orders_id.0123456789"
SLACK = "https://hooks.slack.com/services/T000/B000/secretmarker"
TEAMS = "workflows://teams.example:443/0a1b2c/secretmarker"


class Inbox:
    def __init__(self):
        self.received = []
        self.refusals = {}
        self.delay = 0

    def __call__(self, request):
        time.sleep(self.delay)
        name = request.path.split("/")[1]
        if name in self.refusals:
            return self.refusals[name]
        self.received.append((name, json.loads(request.body or "{}")))
        return Reply(body=b"ok")

    def url(self, name):
        return f"json://{self.address}/{name}/secretmarker"

    def take(self):
        """By the first part of each one's path."""
        taken, self.received = self.received, []
        assert len(taken) == len(dict(taken)), "a destination got two messages"
        return dict(taken)


@pytest.fixture
def inbox(monkeypatch):
    """Whatever apprise sends by HTTP lands here, since the addresses of Slack and Teams cannot be set."""
    send = requests.Session.send

    def to_inbox(session, request, **options):
        request.url = urlsplit(request.url)._replace(scheme="http", netloc=inbox.address).geturl()
        return send(session, request, **options | {"proxies": {}})

    with serving(inbox := Inbox()) as inbox.address:
        monkeypatch.setattr(requests.Session, "send", to_inbox)
        yield inbox


@pytest.fixture(scope="module")
def reviewer(_builtin):
    role = f"{_builtin.project.database.name}_notifier"
    _builtin.project.admin(f"create role {role} login")
    _builtin.project.operation("grant_reviewer", role=role).expect(0)
    return role


@pytest.fixture
def shop(builtin_history):
    builtin_history.catalog(
        Node(ORDERS, owner="finance"),
        Node(ADS, owner="marketing"),
        Node(TEST, [ORDERS], test_type="unique", column="id"),
    )
    builtin_history.execute("create schema marts; create table marts.orders (); create table marts.ads ()")
    return builtin_history


@pytest.fixture
def notify(builtin_history, reviewer, inbox):
    def run(*args, to=None, exits=0, env=None):
        variables = {"WAREHOUSE_OPS_NOTIFY": inbox.url("team") if to is None else to} | (env or {})
        result = warehouse_ops(
            builtin_history.project, "notify", *args, exits=exits, role=reviewer, env=variables
        )
        assert "secretmarker" not in result.output
        return result

    return run


def annotate(history, node_id, **changes):
    (issue_id,) = history.column(
        "select issue_id from ops_issues where node_id = %s and state = 'active'", [node_id]
    )
    history.annotate(issue_id, **changes)


def test_it_says_once_what_opened_got_worse_and_recovered(shop, notify, inbox):
    shop.invoke(ago(minutes=9), {ADS: "error"})
    shop.invoke(ago(minutes=8), {ADS: "success", ORDERS: "success", TEST: "warn"})
    notify()
    first = inbox.take()["team"]
    assert (first["title"], first["type"]) == ("Warehouse: 1 opened", "warning")
    assert first["message"].startswith("Opened: finance (1)\n• WARN ")
    assert "ads" not in first["message"]

    shop.invoke(ago(minutes=7), {TEST: "warn"})
    assert "nothing new" in notify().stdout
    assert inbox.take() == {}

    shop.invoke(ago(minutes=6), {TEST: "fail", ADS: "error"})
    notify()
    second = inbox.take()["team"]
    assert second["title"] == "Warehouse: 1 opened, 1 got worse"
    assert re.findall(r"^\w.*", second["message"], re.M) == [
        "Opened: marketing (1)",
        "Got worse: finance (1)",
    ]

    shop.invoke(ago(minutes=5), {TEST: "pass", ADS: "error"})
    notify()
    third = inbox.take()["team"]
    assert (third["title"], third["type"]) == ("Warehouse: 1 recovered", "success")
    assert "orders" in third["message"]
    assert "nothing new" in notify().stdout


def test_what_opened_and_recovered_between_two_messages_is_said_once(shop, notify, inbox):
    shop.invoke(ago(hours=2), {TEST: "fail"})
    shop.invoke(ago(hours=1), {TEST: "pass"})
    notify()
    shop.invoke(datetime.now(UTC), {ORDERS: Result("error", 0), ADS: Result("error", 0)})
    annotate(shop, ADS, snoozed_until=ago(days=-1).isoformat())
    inbox.refusals["team"] = Reply(500)
    notify(exits=1)
    inbox.refusals.clear()
    shop.invoke(ago(minutes=-1), {ORDERS: "success", ADS: "success"})  # dbt's clock is ahead.

    notify()

    message = inbox.take()["team"]
    assert message["title"] == "Warehouse: 1 opened and recovered"
    assert message["message"] == "Opened and recovered (1)\n• orders failed to build (finance)"
    assert "nothing new" in notify().stdout


def test_a_failure_that_a_retry_fixes_in_every_run_is_not_sent(shop, notify):
    notify()
    for minutes, status in [(-1, "error"), (-2, "success")]:
        shop.invoke(ago(minutes=minutes), {ORDERS: status}, job_run_id="this half hour")

    assert "nothing new" in notify().stdout


def test_recovered_is_said_of_what_is_well_now_whatever_its_title(shop, notify, inbox):
    twin = "model.other.orders"
    shop.invoke(ago(hours=3), {TEST: Result("fail", failures=3), ORDERS: "error", twin: "error"})
    notify()
    inbox.take()
    shop.invoke(ago(hours=2), {TEST: "pass", twin: "success"})
    shop.invoke(ago(hours=1), {TEST: Result("fail", failures=5)})

    notify()

    message = inbox.take()["team"]["message"]
    assert "5 values are duplicated" in message
    assert message.endswith("Recovered (1)\n• orders failed to build (no owner)")


def test_a_snoozed_alert_is_neither_sent_nor_called_recovered(shop, notify, inbox):
    shop.invoke(ago(hours=2), {ORDERS: "error", ADS: "error"})
    annotate(shop, ADS, snoozed_until=ago(days=-1).isoformat())
    notify()
    assert inbox.take()["team"]["title"] == "Warehouse: 1 opened"

    annotate(shop, ORDERS, snoozed_until=ago(days=-1).isoformat())
    assert "nothing new" in notify().stdout

    annotate(shop, ORDERS, snoozed_until="")
    notify()
    assert "Opened: finance (1)" in inbox.take()["team"]["message"]


def test_alerts_are_grouped_under_their_root_cause(shop, notify, inbox):
    source = "source.shop.raw.orders"
    shop.catalog(Node(source, owner="loading", error_after_hours=1), Node(ORDERS, [source], owner="finance"))
    shop.invoke(ago(hours=2), {source: Result("error", max_loaded_at=ago(days=2))})
    shop.invoke(ago(hours=1), {ORDERS: "error"})

    notify()

    message = inbox.take()["team"]["message"]
    assert re.findall(r"^\w.*", message, re.M) == ["Opened: loading (2)"]
    assert re.search(r"Same cause: .*orders.* \(finance\)", message)


@pytest.mark.parametrize("owners", [3, 500])
def test_two_thousand_failures_are_one_message_that_counts_them_all(shop, notify, inbox, owners):
    nodes = [Node(f"model.shop.m{number}", owner=f"<équipe> & {number % owners}") for number in range(2000)]
    shop.catalog(*nodes)
    shop.invoke(ago(hours=1), {node.id: "error" for node in nodes})

    notify(to=f"{SLACK} {TEAMS}")

    received = inbox.take()
    (slack,) = received["services"]["attachments"]
    assert slack["title"] == "Warehouse: 2,000 opened"
    assert 2000 < len(slack["text"]) < 3000
    left_out = sum(int(n.replace(",", "")) for n in re.findall(r"^[Aa]nd ([\d,]+) more", slack["text"], re.M))
    assert slack["text"].count("• ERROR") + left_out == 2000
    assert len(json.dumps(received["workflows"])) < 28_000
    assert "nothing new" in notify(to=SLACK).stdout


def test_users_text_stays_text_and_no_value_or_address_is_kept(shop, notify, inbox):
    shop.catalog(Node(ORDERS, owner="<!channel>"))
    error = database_error('invalid input syntax for type integer: "valuemarker"')
    shop.invoke(ago(hours=1), {ORDERS: Result("error", message=error)})
    annotate(shop, ORDERS, note="<at>boss</at> [pay](http://x.example) @everyone\nOpened: fake (1)")

    notify(to=f"{SLACK}, {TEAMS}")

    received = inbox.take()
    slack = received["services"]["attachments"][0]["text"]
    card = received["workflows"]["attachments"][0]["content"]
    assert "Opened: &lt;!channel&gt; (1)" in slack
    assert not re.search(r"<|@everyone|^Opened: fake", slack, re.M)
    assert r"\[pay\]\(" in card["body"][-1]["text"]
    assert "entities" not in card["msteams"]
    assert not re.search("valuemarker|icon|Image", json.dumps(received))
    database, server = shop.project.database, shop.project.server
    dump = subprocess.check_output(
        [server.bin / "pg_dump", "--data-only", database.url(database.dbt_role)], stderr=subprocess.DEVNULL
    )
    assert b"<!channel>" in dump
    assert b"secretmarker" not in dump


def test_routes_go_by_owner_severity_and_tag_with_a_default(builtin_history, notify, inbox, tmp_path):
    nodes = {
        ORDERS: {"meta": {"owner": ["Finance", "data"]}},
        ADS: {"meta": {"owner": "no"}, "tags": ["daily", "pii"]},
        REVENUE: {"meta": {"owner": "refinance"}},
        TEST: {"meta": {"owner": "finance"}},
    }
    (tmp_path / "manifest.json").write_text(json.dumps(manifest(ago(hours=2), nodes)))
    warehouse_ops(builtin_history.project, "import", tmp_path)
    builtin_history.invoke(ago(hours=1), {ORDERS: "error", ADS: "error", REVENUE: "error", TEST: "warn"})
    (config := tmp_path / "routes.yml").write_text(f"""
        routes:
          - owner: finance
            to: ${{FINANCE}}
          - {{owner: [finance, no], severity: error, to: "{inbox.url("pager")}"}}
          - tag: pii
            to: ["{inbox.url("privacy")}", "{inbox.url("pager")}"]
    """)

    notify("--config", config, env={"FINANCE": inbox.url("finance")})

    heard = {
        name: sorted(re.findall(r"^Opened: (.*) \(", got["message"], re.M))
        for name, got in inbox.take().items()
    }
    assert heard == {
        "finance": ["Finance, data", "finance"],
        "pager": ["Finance, data", "no"],
        "privacy": ["no"],
        "team": ["refinance"],
    }


@pytest.mark.parametrize(
    ("routes", "cause"),
    [
        (
            {"routes": [{"owners": "a", "to": SLACK}]},
            'route 1 has the key "owners". It takes owner, severity',
        ),
        ({"routes": [{"severity": "high", "to": SLACK}]}, "severity of route 1 must be error or warn"),
        ({"routes": [{"owner": "a"}]}, "route 1 needs `to`"),
        ({"routes": [{"to": "${UNSET_URL}"}]}, "needs the environment variable UNSET_URL"),
        ({"routes": [{"to": SLACK}]}, "has no default"),
        ({"default": "https://hook.example/secretmarker"}, "jsons:// in place of https://"),
        ({"default": "slack://secretmarker"}, "default is not a URL that apprise can send to"),
        (f"default: {SLACK}\ndefault: []", "line 1: a key is repeated"),
        (f"default: {SLACK}: x", "is not valid YAML at line 1"),
        (SLACK, "must be a mapping"),
        ({"default": f"hooks.slack.com/services/secretmarker, {SLACK}"}, "default, URL 1 is not a URL"),
    ],
)
def test_a_mistake_in_the_routes_is_named_without_its_url(notify, tmp_path, routes, cause):
    (config := tmp_path / "routes.yml").write_text(routes if isinstance(routes, str) else yaml.dump(routes))
    (line,) = notify("--config", config, to="", exits=2).stderr.splitlines()
    assert cause in line


def test_a_url_in_place_of_the_routes_is_not_printed(notify):
    assert "https:/... cannot be read" in notify("--config", SLACK, exits=2).stderr


@pytest.mark.parametrize("refusal", [Reply(429), Reply(302, headers={"Location": "/login"})])
def test_a_failed_delivery_is_sent_next_time_to_that_destination_alone(shop, notify, inbox, refusal):
    shop.invoke(ago(hours=1), {ORDERS: "error"})
    both = f"{SLACK} {inbox.url('team')}"
    inbox.refusals["services"] = refusal

    assert (
        f"Slack (WAREHOUSE_OPS_NOTIFY, URL 1): failed, it answered {refusal.status}"
        in notify(to=both, exits=1).stderr
    )
    assert list(inbox.take()) == ["team"]

    inbox.refusals.clear()
    outcomes = json.loads(notify("--json", to=both).stdout)
    assert [outcome["outcome"] for outcome in outcomes] == ["sent", "nothing new"]
    assert list(inbox.take()) == ["services"]


@pytest.mark.parametrize("options", [[], ["--digest"]])
def test_two_at_once_send_once(shop, reviewer, inbox, options):
    shop.invoke(ago(hours=1), {ORDERS: "error"})
    inbox.delay = 1
    env = environment(url_of(shop.project, reviewer) | {"WAREHOUSE_OPS_NOTIFY": inbox.url("team")})
    env["PGOPTIONS"] = r"-c default_transaction_isolation=repeatable\ read"

    senders = [subprocess.Popen([EXECUTABLE, "notify", *options], env=env) for _ in range(2)]

    assert [sender.wait() for sender in senders] == [0, 0]
    assert list(inbox.take()) == ["team"]


def test_a_digest_is_repeated_only_later_or_with_something_to_say(shop, notify, inbox, monkeypatch):
    def titles(*args):
        notify(*args)
        return [message["title"] for message in inbox.take().values()]

    assert titles("--digest") == ["Warehouse daily summary: unknown"]
    shop.invoke(ago(hours=2), {ORDERS: "error"})
    assert titles("--digest") == ["Warehouse daily summary: error"]
    assert titles() == titles("--digest") == []
    shop.invoke(ago(hours=1), {ADS: "error"})
    assert titles("--digest") == ["Warehouse daily summary: error"]

    monkeypatch.setattr(delivery, "AT_ONCE", delivery.AT_ONCE * 0)
    assert titles("--digest") == ["Warehouse daily summary: error"]


def test_a_digest_that_failed_is_sent_by_the_next_notify(shop, notify, inbox):
    shop.invoke(ago(hours=1), {ORDERS: "success"})
    inbox.refusals["team"] = Reply(503)
    notify("--digest", exits=1)
    inbox.refusals.clear()

    notify()

    assert inbox.take()["team"]["title"] == "Warehouse daily summary: ok"
    assert "nothing new" in notify().stdout


def test_a_dry_run_prints_and_remembers_nothing(shop, notify, inbox):
    shop.invoke(ago(hours=1), {ORDERS: "error"})

    assert "Opened: finance (1)" in notify("--dry-run", to="").stdout
    printed = notify("--dry-run").stdout
    assert inbox.take() == {}

    notify()
    assert inbox.take()["team"]["message"] in printed
    assert "nowhere to send" in notify(to="", exits=2).stderr


def test_a_reader_is_told_which_grant_it_lacks(shop, inbox):
    env = {"WAREHOUSE_OPS_NOTIFY": inbox.url("team")}
    result = warehouse_ops(shop.project, "notify", exits=2, role=shop.project.reader_role, env=env)
    assert "grant_reviewer" in result.stderr


@pytest.fixture
def mail():
    class Relay(list):
        async def handle_DATA(self, server, session, envelope):
            self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    relay, loop = Relay(), asyncio.new_event_loop()
    listening = loop.create_server(lambda: SMTP(relay, hostname="relay", loop=loop), "127.0.0.1", 0)
    server = loop.run_until_complete(listening)
    relay.url = (
        f"mailto://127.0.0.1:{server.sockets[0].getsockname()[1]}?from=ops@example.com&to=team@example.com"
    )
    threading.Thread(target=loop.run_forever).start()
    yield relay
    loop.call_soon_threadsafe(server.close)
    loop.call_soon_threadsafe(loop.stop)


def test_the_digest_comes_by_email_also_when_all_is_well(shop, notify, mail):
    shop.invoke(ago(hours=2), {ORDERS: "success"}, job_id="nightly")
    notify("--digest", to=mail.url)
    shop.invoke(ago(hours=1), {ORDERS: "error"}, job_id="nightly")
    notify(to=mail.url)
    notify("--digest", to=mail.url)

    subjects = ["Warehouse daily summary: ok", "Warehouse: 1 opened", "Warehouse daily summary: error"]
    assert [message["Subject"] for message in mail] == subjects
    assert {message.get_content_type() for message in mail} == {"text/plain"}
    assert mail[0].get_content().startswith("All is well.")
    assert "nightly: ok, last run ok at " in mail[0].get_content()
    assert "Still open: finance (1)" in mail[2].get_content()
    assert "finance: 1 active, 1 new; 1 opened, 0 recurred, 0 archived" in mail[2].get_content()
