"""A project outside the checkout installs a release with `dbt deps`, and its reader reads the cards."""

import re
import shlex
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml

from integration_tests.harness import REPOSITORY
from warehouse_ops.dashboards.cards import load_cards

FILES = {
    "models/orders.sql": "select nullif(n, 3) as id from generate_series(1, 3) as n",
    "models/refunds.sql": "{{ config(materialized='table') }} select 1 / 0 as id",
    "models/shop.yml": """
sources:
  - {name: ads, tables: [{name: _reloads}]}
models:
  - name: orders
    columns:
      - {name: id, data_tests: [unique, {not_null: {config: {severity: warn}}}]}
""",
}
JOURNAL = """
    create schema ads;
    create table ads._reloads as
    select account_id, current_date as window_start, current_date as window_end, now() - age as loaded_at
    from (values ('fresh', interval '1 hour'), ('stale', interval '3 days')) as loads (account_id, age)
"""


def git(folder, *args):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", *identity, *args], cwd=folder, text=True)


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """The checkout's files and tags, committed and archived: the packages.yml entry for each form."""
    site = tmp_path_factory.mktemp("release")
    repository = site / "warehouse_ops.git"
    for name in git(REPOSITORY, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
        if (REPOSITORY / name).is_file():
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, repository / name)
    git(repository, "init", "--quiet", "--initial-branch=main")
    git(repository, "add", ".")
    git(repository, "commit", "--quiet", "--message", "Release")
    for tag in git(REPOSITORY, "tag").split():
        git(repository, "tag", "--no-sign", tag)
    git(repository, "archive", "--prefix=warehouse_ops/", f"--output={site / 'release.tar.gz'}", "main")

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as http:
        threading.Thread(target=http.serve_forever).start()
        yield {
            "git": {"git": repository.as_uri(), "revision": "main"},
            "tarball": {
                "tarball": f"http://127.0.0.1:{http.server_port}/release.tar.gz",
                "name": "warehouse_ops",
            },
        }
        http.shutdown()


def install(new_project, entry, *, elementary=False):
    journals = [{"source": "ads", "table": "_reloads"}]
    project = new_project(FILES, warehouse_ops=False, elementary=elementary, vars={"ops_reloads": journals})
    project.write("packages.yml", yaml.dump({"packages": [entry]}))
    project.dbt("deps", env={"no_proxy": "127.0.0.1"}).expect(0)
    # `dbt deps` would fetch elementary from the Hub, so it comes back from the cache instead.
    for name, folder in project.packages.items():
        (project.path / "dbt_packages" / name).symlink_to(folder)
    return project


def test_the_readmes_first_screen_works_as_written(new_project, release):
    screen = (REPOSITORY / "README.md").read_text().split("\n## ")[0]
    project = new_project({"models/orders.sql": "select 1 as id"}, warehouse_ops=False)
    project.configure(vars=None)
    reader = project.reader_role
    answers = []

    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", screen, re.M | re.S):
        if language == "yaml" and "packages:" in block:
            project.write("packages.yml", re.sub(r"git: .*", f"git: {release['git']['git']}", block))
            continue
        for line in block.splitlines():
            if command := re.fullmatch(r"((?:\w+=\S+ )*)dbt (.*)", line):
                env = dict(variable.split("=") for variable in shlex.split(command[1]))
                project.dbt(*shlex.split(command[2], comments=True), env=env).expect(0)
            elif role := re.match(r"create role (\w+)", line):
                project.admin(line)
                reader = role[1]
            elif line.startswith("select "):
                answers += project.query_as(reader, line)

    assert [answer.status for answer in answers] == ["ok"]
    assert project.query_as(reader, "select job_id is not null from ops_transform_runs") == [(True,)]


@pytest.mark.parametrize(("form", "recorder"), [("tarball", "builtin"), ("git", "elementary")])
def test_the_reader_reads_the_ten_cards(new_project, release, form, recorder):
    project = install(new_project, release[form], elementary=recorder == "elementary")
    project.query(JOURNAL)
    project.dbt("run", "--exclude", "package:shop").expect(0)

    build = project.dbt("build", "--select", "package:shop").expect(1)

    cards = {card.key: project.reader(card.sql(project.ops_schema)) for card in load_cards()[:10]}
    assert build.ops_lines == []
    assert cards["late_accounts"][0][0] == cards["failed_models"][0][0] == cards["failed_tests"][0][0] == 1
    assert cards["warehouse_size"][0].warehouse_bytes > 0
    assert [(row.account_id, row.is_late) for row in cards["last_loads"]] == [
        ("stale", True),
        ("fresh", False),
    ]
    assert len(cards["run_durations"]) == 1
    assert sorted(row.node_name for row in cards["slowest_models"]) == ["orders", "refunds"]
    assert [(row.node_name, row.error_kind) for row in cards["model_failures"]] == [
        ("refunds", "division_by_zero")
    ]
    assert [row[:4] for row in cards["test_failures"]] == [("orders", "id", "not_null", "warn")]
    assert cards["largest_tables"]


def test_a_tarball_brings_the_package_and_a_command_that_pip_installs(new_project, release, tmp_path):
    project = install(new_project, release["tarball"])
    package = project.path / "dbt_packages/warehouse_ops"

    pip_install(tmp_path, package)

    arrived = {path.name for path in package.iterdir() if path.suffix != ".md"}
    assert arrived == {
        "LICENSE",
        "database",
        "dbt_project.yml",
        "macros",
        "models",
        "packages.yml",
        "pyproject.toml",
        "src",
    }
    source = (REPOSITORY / "src").rglob("*.*")
    files = [path.relative_to(REPOSITORY / "src") for path in source if path.suffix != ".pyc"]
    assert [file for file in files if not (tmp_path / file).exists()] == []
    version = project.execute(tmp_path / "bin/warehouse-ops", "--version", env={"PYTHONPATH": str(tmp_path)})
    assert version.expect(0).output.startswith("warehouse-ops, version ")


def test_pip_installs_the_command_from_a_git_url(release, tmp_path):
    pip_install(tmp_path, "git+{git}@{revision}".format(**release["git"]))
    assert (tmp_path / "bin/warehouse-ops").exists()
    assert (tmp_path / "warehouse_ops/cli.py").exists()


def pip_install(folder, what):
    """By way of a wheel, and with no network."""
    options = [
        "--quiet",
        "--no-index",
        "--no-deps",
        "--no-build-isolation",
        "--no-compile",
        f"--target={folder}",
    ]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, what], check=True)
