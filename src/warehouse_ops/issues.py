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
NEWEST, OLDEST = "opened_at desc, issue_id desc", "opened_at, issue_id"
SORTS = {
    "newest": NEWEST,
    "oldest": OLDEST,
    "priority": f"array_position(array{PRIORITIES}, priority), {NEWEST}",
    "last_seen": f"last_seen_at desc, {NEWEST}",
    "occurrences": f"occurrences desc, {OLDEST}",
    "name": f"node_name, {NEWEST}",
}
FILTERS = ["owner", "assignee", "test", "tag", "priority", "status", "verdict", "search"]
CHOICES = {
    "state": list(STATES),
    "sort": list(SORTS),
    "priority": [*PRIORITIES, UNSET],
    "verdict": [*VERDICTS, UNSET],
}
ANNOTATIONS = {"assignee": "assignee", "status": "workflow_status", "verdict": "verdict"}
IN_NOTES = "concat_ws(' ', assignee, workflow_status, note, ticket_url) ilike %(pattern)s"
SEARCHES = {
    "issues": f"(concat_ws(' ', issue_id, subject, title, message) ilike %(pattern)s or {IN_NOTES})",
    "row-issues": f"(issue_id = %(search)s or node_id ilike %(pattern)s or {IN_NOTES})",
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
        conditions = [STATES[self.state], *map(self._condition, self._filters)]
        return f"{VIEWS[self.kind]} where {' and '.join(conditions)}"

    def head(self, count: int) -> str:
        """What follows `from`, for the first `count` matches and perhaps some more, in no order.

        A row issue takes its name, tags and priority from its test. So the tests are filtered, and each gives
        its first rows from an index. The few whose annotation bears on the query are read apart.
        """
        is_indexed = self.state in ("active", "all") and self.order in (NEWEST, OLDEST) and not self._filters
        if self.kind == "issues" or is_indexed:
            return self.source
        parts = [
            self._of_each_test(state, count)
            for state in ("active", "archived")
            if self.state in (state, "all")
        ]
        parts.append(f"select * from {self.source} and {self._is_annotated}")
        if self.search:
            by_id = "issue_id = %(search)s and node_id not ilike %(pattern)s"
            parts.append(f"select * from {self.source} and {by_id} and not ({self._is_annotated})")
        return f"({' union all '.join(parts)}) as head"

    @property
    def parameters(self) -> dict[str, str | None]:
        return vars(self) | {"pattern": containing(self.search or "")}

    @property
    def order(self) -> str:
        return SORTS[self.sort]

    @property
    def _filters(self) -> list[str]:
        return [name for name in FILTERS if vars(self)[name]]

    @property
    def _is_annotated(self) -> str:
        """Whether a row issue has an annotation that this filter or order reads."""
        reasons = [f"{column} is not null" for name, column in ANNOTATIONS.items() if vars(self)[name]]
        if self.search:
            reasons.append(IN_NOTES)
        if self.priority or self.sort == "priority" or self.state == "snoozed":
            reasons.append("true")
        return f"annotated_at is not null and ({' or '.join(reasons) or 'false'})"

    def _of_each_test(self, state: str, count: int) -> str:
        # A test's active rows were all seen in its last run, and in every run since they opened.
        order = OLDEST if self.order.endswith(OLDEST) else NEWEST
        if state == "archived" and self.sort in ("last_seen", "occurrences"):
            order = self.order
        tests = " and ".join(["true", *map(self._condition_on_tests, self._filters)])
        return f"""
            select issues.*
            from (select test_key from {{ops_tracked_tests}} where {tests}) as tests
            cross join lateral (
                select * from {{ops_row_issues}} as one
                where test_key = tests.test_key and state = '{state}'
                    and {self._condition("owner") if self.owner else "true"}
                    and not exists (
                        select from {{ops_row_issues}}
                        where issue_id = one.issue_id and {self._is_annotated})
                order by {order} limit {count}
            ) as issues
        """

    def _condition_on_tests(self, name: str) -> str:
        if name in ANNOTATIONS:
            return str(vars(self)[name] == UNSET)
        if name == "search":
            return "node_id ilike %(pattern)s"
        return f"(has_row_owners or {self._condition(name)})" if name == "owner" else self._condition(name)

    def _condition(self, name: str) -> str:
        value = vars(self)[name]
        if name == "search":
            return SEARCHES[self.kind]
        if name == "test":
            return "%(test)s in (node_id, node_name)"
        column = (ANNOTATIONS | {"tag": "tags"}).get(name, name)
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
