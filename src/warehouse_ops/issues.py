"""The filters and orders of the review queue, which the app and `export` share."""

import re
from dataclasses import dataclass

VIEWS = {"issues": "{ops_issues}", "row-issues": "{ops_row_issues}"}
VERDICTS = ["true_positive", "false_positive", "accepted"]
PRIORITIES = ["critical", "high", "medium", "low"]
UNSET = "(none)"
STATES = {
    "active": "state = 'active'",
    "snoozed": "state = 'active' and snoozed_until > now()",
    "archived": "state = 'archived'",
    "all": "true",
}
NEWEST = "opened_at desc, issue_id desc"
SORTS = {
    "newest": NEWEST,
    "oldest": "opened_at, issue_id",
    "priority": f"array_position(array{PRIORITIES}, priority), {NEWEST}",
    "last_seen": f"last_seen_at desc, {NEWEST}",
    "occurrences": f"occurrences desc, {NEWEST}",
    "name": f"node_name, {NEWEST}",
}
FILTERS = ["owner", "assignee", "test", "tag", "priority", "status", "verdict", "search"]
CHOICES = {
    "state": list(STATES),
    "sort": list(SORTS),
    "priority": [*PRIORITIES, UNSET],
    "verdict": [*VERDICTS, UNSET],
}
NOTES = "concat_ws(' ', assignee, workflow_status, note, ticket_url)"
# A search of a million row issues starts from the few nodes and annotations that match, and reads no others.
SEARCHED = {
    "issues": f"""(
        select * from {{ops_issues}}
        where concat_ws(' ', issue_id, subject, title, message, {NOTES}) ilike %(pattern)s
    ) as found""",
    "row-issues": f"""(
        select * from {{ops_row_issues}} where node_id ilike %(pattern)s
        union all
        select * from {{ops_row_issues}} where issue_id = %(search)s and node_id not ilike %(pattern)s
        union all
        select * from {{ops_row_issues}}
        where annotated_at is not null and {NOTES} ilike %(pattern)s
            and issue_id <> %(search)s and node_id not ilike %(pattern)s
    ) as found""",
}


@dataclass(frozen=True)
class Queue:
    """The issues or row issues that pass some filters."""

    kind: str
    state: str = "active"
    sort: str = "newest"
    owner: str | None = None
    assignee: str | None = None
    test: str | None = None
    tag: str | None = None
    priority: str | None = None
    status: str | None = None
    verdict: str | None = None
    search: str | None = None

    @property
    def source(self) -> str:
        """What follows `from`, up to the end of the `where` clause."""
        given = (name for name in FILTERS if name != "search" and vars(self)[name])
        conditions = [STATES[self.state], *map(self._condition, given)]
        source = f"{(SEARCHED if self.search else VIEWS)[self.kind]} where {' and '.join(conditions)}"
        if self.state == "snoozed" or {self.assignee, self.status, self.verdict} - {None, "", UNSET}:
            # Few issues are annotated, so finding those and then sorting beats walking all in order.
            return f"(select * from {source} offset 0) as annotated where true"
        return source

    @property
    def parameters(self) -> dict[str, str | None]:
        return vars(self) | {"pattern": containing(self.search or "")}

    @property
    def order(self) -> str:
        return SORTS[self.sort]

    def _condition(self, name: str) -> str:
        value = vars(self)[name]
        if name == "test":
            return f"{'node_id' if '.' in value else 'node_name'} = %(test)s"
        column = {"status": "workflow_status", "tag": "tags"}.get(name, name)
        if value == UNSET:
            return f"coalesce({column}, '') = ''"
        if name in ("owner", "tag"):  # Several are joined by commas.
            return f"strpos(', ' || {column} || ', ', ', ' || %({name})s || ', ') > 0"
        return f"{column} = %({name})s"


def containing(text: str) -> str:
    """A pattern for `like`, in which the text stays text."""
    return "%" + re.sub(r"[\\%_]", r"\\\g<0>", text) + "%"


def name_of(node_id: str) -> str:
    """A node's ID without its type, package or hash. A source keeps its source, and a model its version."""
    name = node_id.split(".", 2)[-1]
    return name.partition(".")[0] if node_id.startswith("test.") else name
