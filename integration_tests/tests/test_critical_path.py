"""ops_critical_path."""

import functools

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from integration_tests.tests.history import Node, Result, ago

pytest_plugins = ["integration_tests.tests.histories"]

PATH = "select step, node_name, execution_seconds from ops_critical_path where is_latest_run order by step"


def graph(**parents):
    return [Node(f"model.shop.{name}", [f"model.shop.{p}" for p in above]) for name, above in parents.items()]


def took(**seconds):
    return {f"model.shop.{name}": Result(seconds=each) for name, each in seconds.items()}


def test_an_ephemeral_model_does_not_break_a_chain(history):
    inlined = Node("model.shop.inlined", ["model.shop.first"], materialization="ephemeral")
    history.catalog(inlined, *graph(first=[], last=["inlined"], branch=[]))
    history.invoke(ago(hours=1), took(first=10, branch=25, last=20))

    assert history.read(PATH) == [(1, "first", 10), (2, "last", 20)]


def test_a_chain_crosses_the_invocations_of_a_run_and_takes_final_attempts(history):
    history.catalog(*graph(a=[], b=["a"], c=["a"], d=["b", "c"]))
    tasks = [took(a=1), {"model.shop.b": Result("error", seconds=50)}, took(c=7), took(b=3), took(d=2)]
    for task, results in enumerate(tasks):
        history.invoke(ago(minutes=60 - task), results, job_run_id="monday")

    assert history.read(PATH) == [(1, "a", 1), (2, "c", 7), (3, "d", 2)]


def test_each_run_has_its_own_chain_of_what_it_ran(history):
    history.catalog(*graph(a=[], b=["a"], c=["b"]))
    first = history.invoke(ago(hours=2), took(a=1) | {"model.shop.b": "error", "model.shop.c": "skipped"})
    second = history.invoke(ago(hours=1), took(c=4, uncatalogued=9), loses_invocation=True)

    assert history.read("select run_id, node_name from ops_critical_path order by run_started_at, step") == [
        (first, "a"),
        (first, "b"),
        (second, "uncatalogued"),
    ]


def test_seeds_and_snapshots_are_steps_and_a_step_may_take_no_time(history):
    seed, snapshot = "seed.shop.countries", "snapshot.shop.changes"
    history.catalog(Node(seed), Node("model.shop.a", [seed]), Node(snapshot, ["model.shop.a"]))
    history.invoke(ago(hours=1), {seed: Result(seconds=0)} | took(a=2) | {snapshot: Result(seconds=3)})

    assert history.read(PATH) == [(1, "countries", 0), (2, "a", 2), (3, "changes", 3)]


def test_a_dependency_that_was_turned_round_hides_no_step(history):
    history.catalog(*graph(old=[], a=["old"], b=["a"]))
    history.catalog(*graph(a=["b"], b=[]))
    history.invoke(ago(hours=1), took(b=1, a=2))

    assert history.read(PATH) == [(1, "b", 1), (2, "a", 2)]


def test_the_cost_does_not_grow_with_the_number_of_paths(history):
    """Sixty layers of two models, each on both of the layer before: 2^60 paths."""
    layers = {f"{side}{n}": [f"a{n - 1}", f"b{n - 1}"] * (n > 0) for n in range(60) for side in "ab"}
    history.catalog(*graph(**layers), Node("exposure.shop.board", ["model.shop.a59"]))
    history.invoke(ago(hours=1), took(**{name: 2 if name[0] == "b" else 1 for name in layers}))
    history.reader.execute("set statement_timeout = '20s'")
    assert history.read(PATH) == [(n + 1, f"b{n}", 2) for n in range(60)]

    history.invoke(ago(minutes=1), dict.fromkeys(took(**layers), "skipped") | {"model.shop.a0": "error"})
    assert history.read("select skipped_nodes, affected_exposures from ops_alerts") == [(118, "board")]


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.none() | st.integers(0, 9), st.sets(st.integers(0, 7))), min_size=1, max_size=8))
def test_no_path_through_any_graph_is_longer(builtin_history, drawn):
    history = builtin_history
    history.reset()
    parents = {f"m{n}": [f"m{p}" for p in above if p < n] for n, (_, above) in enumerate(drawn)}
    seconds = {f"m{n}": each for n, (each, _) in enumerate(drawn) if each is not None}
    history.catalog(*graph(**parents))
    history.invoke(ago(hours=1), took(**seconds))

    @functools.cache
    def longest(name):
        return seconds.get(name, 0) + max(map(longest, parents[name]), default=0)

    assert sum(step.execution_seconds for step in history.read(PATH)) == max(map(longest, parents))
