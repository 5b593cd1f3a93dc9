"""Ways to see what the package did: what it printed, what DDL it issued, and what it waits for."""

import re
import time
from collections import namedtuple
from contextlib import contextmanager

BUILD_PACKAGE = ("run", "--select", "package:warehouse_ops")
Finding = namedtuple("Finding", "name cause fix")


def findings(result):
    """Every line that the package printed, each of which must be a finding with a cause and a fix."""
    lines = [line for line in result.ops_lines if "the sanity checks found" not in line]
    matches = [re.search(r"warehouse_ops: WARNING \[(\w+)\] (.+?)\. Fix: (.+)", line) for line in lines]
    assert all(matches), result.output
    return [Finding(*match.groups()) for match in matches]


def finding_names(result):
    return [finding.name for finding in findings(result)]


def public_views(project):
    """The qualified names of the public views, under dbt's default naming."""
    return [
        name
        for (name,) in project.admin(
            "select format('%I.%I', schemaname, viewname) from pg_views where viewname ~ '^ops_' order by 1"
        )
    ]


@contextmanager
def ddl_of(project):
    """A list that holds, once the block ends, the tag of every DDL statement and grant committed in it."""
    project.admin("""
        create schema audit;
        create table audit.statements (tag text);
        create function audit.note() returns event_trigger language plpgsql security definer
            as 'begin insert into audit.statements values (tg_tag); end';
        create event trigger audit on ddl_command_start execute function audit.note()
    """)
    tags = []
    try:
        yield tags
        tags += [tag for (tag,) in project.admin("select tag from audit.statements")]
    finally:
        project.admin("drop event trigger audit; drop schema audit cascade")


@contextmanager
def open_transaction(project, role, statement):
    """Keeps the locks that a statement takes."""
    with project.connect(role) as connection, connection.transaction():
        connection.execute(statement)
        yield connection


def wait_for(project, command, query):
    """The first row of a query, as soon as it has one while a dbt command runs."""
    with project.connect(project.server.admin) as connection:
        while not (row := connection.execute(query).fetchone()):
            assert command.is_running, command.output
            time.sleep(0.02)
    return row
