"""The CPU time that each recorder adds to a dbt command, in dbt and in PostgreSQL."""

import resource
import statistics
from contextlib import ExitStack

import psutil

from integration_tests.bench.measure import table, verdict
from integration_tests.bench.workloads import model_name, project_files
from integration_tests.harness import Project, Server

PLAIN, OURS, ARTIFACTS, ELEMENTARY, BOTH = "plain", "warehouse_ops", "dbt_artifacts", "elementary", "both"
IDLE = "idle"


def run(server: Server, quick: bool) -> None:
    rows = []
    with ExitStack() as stack:
        projects = {
            name: stack.enter_context(prepare(server, name, 45))
            for name in (PLAIN, OURS, IDLE, ARTIFACTS, ELEMENTARY, BOTH)
        }
        task = sample(projects, model_name(0), 3 if quick else 11)
        rows.append(against("One model and 5 tests", task, ARTIFACTS))
        for peer, rounds in [(ARTIFACTS, 11), (ELEMENTARY, 5)]:
            contenders = {name: projects[name] for name in (PLAIN, OURS, peer)}
            rows.append(
                against("270 nodes", sample(contenders, "package:shop", 1 if quick else rounds), peer)
            )
    if not quick:
        with ExitStack() as stack:
            projects = {
                name: stack.enter_context(prepare(server, name, 450)) for name in (PLAIN, OURS, ARTIFACTS)
            }
            rows.append(against("2,700 nodes", sample(projects, "package:shop", 3), ARTIFACTS))

    table(
        "CPU time added by the built-in recorder",
        ["Workload", "Plain dbt", "Ours", "Peer", "Share", "Target"],
        rows,
    )
    print(f"\nWith recording and checks off, the package adds {added(task, IDLE):.2f} s to the task.")
    beside, alone = added(task, BOTH, ELEMENTARY), statistics.median(task[ELEMENTARY])
    print(
        f"\nBeside elementary, the package adds {beside:.2f} s to a task of {alone:.2f} s, "
        f"or {beside / alone:.1%} (under 5%: {verdict(beside / alone < 0.05)})."
    )


def prepare(server: Server, name: str, models: int) -> Project:
    project = Project(
        server,
        project_files(models),
        warehouse_ops=name in (OURS, IDLE, BOTH),
        vars={"ops_recorder": "none", "ops_checks": "off"} if name == IDLE else {},
        elementary=name in (ELEMENTARY, BOTH),
        packages=[ARTIFACTS] if name == ARTIFACTS else [],
        config={"on-run-end": "{{ dbt_artifacts.upload_results(results) }}"} if name == ARTIFACTS else {},
    )
    project.dbt("run", "--exclude", "package:shop", "--select", "*").expect(0)
    project.dbt("build", "--select", model_name(0)).expect(0)
    return project


def sample(projects: dict[str, Project], selection: str, rounds: int) -> dict[str, list[float]]:
    seconds: dict[str, list[float]] = {name: [] for name in projects}
    for turn in range(rounds):
        for name in sorted(projects, reverse=turn % 2 == 1):
            before = cpu_seconds(projects[name].server)
            projects[name].plain_dbt("build", "--select", selection).expect(0)
            seconds[name].append(cpu_seconds(projects[name].server) - before)
    return seconds


def cpu_seconds(server: Server) -> float:
    """What finished children have used: dbt is one of this process, and its connections are the server's."""
    pid = int((server.log.parent / "data" / "postmaster.pid").read_text().split()[0])
    backends, commands = psutil.Process(pid).cpu_times(), resource.getrusage(resource.RUSAGE_CHILDREN)
    return float(backends.children_user + backends.children_system + commands.ru_utime + commands.ru_stime)


def added(seconds: dict[str, list[float]], name: str, base: str = PLAIN) -> float:
    return statistics.median(a - b for a, b in zip(seconds[name], seconds[base], strict=True))


def against(workload: str, seconds: dict[str, list[float]], peer: str) -> list[str]:
    ours, theirs = added(seconds, OURS), added(seconds, peer)
    return [
        f"{workload} ({len(seconds[PLAIN])} rounds)",
        f"{statistics.median(seconds[PLAIN]):.2f} s",
        f"{ours:+.2f} s",
        f"{peer} {theirs:+.2f} s",
        f"{ours / theirs:.0%}",
        f"a tenth: {verdict(ours <= theirs / 10)}" if ours > 0 else "lost in noise",
    ]
