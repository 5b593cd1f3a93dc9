"""A temporary dbt project with this package installed, on a database of its own."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import psycopg
import yaml

from integration_tests.harness.database import Database, Params, Query, Row
from integration_tests.harness.dbt import DBT_EXECUTABLE, Result, Running, environment
from integration_tests.harness.packages import PackageUnavailable, cached_package
from integration_tests.harness.paths import EXAMPLE, REPOSITORY
from integration_tests.harness.server import Server

Settings = Mapping[str, Any]
EXAMPLE_FOLDERS = ("models", "seeds", "snapshots", "data_tests")
BARE_PROJECT = {"name": "shop", "profile": "shop", "flags": {"source_freshness_run_project_hooks": True}}


class Project:
    """The example project, or with `files` a project named `shop` that has only those.

    `vars` and `config` are merged into dbt_project.yml, where `ops_reader_roles` already names the reader.
    `packages` are further ones from the cache. `database` shares another project's.
    Queries find the package's schema on their search path, so `select * from ops_loads` works.
    """

    def __init__(
        self,
        server: Server,
        files: Mapping[str, str] | None = None,
        *,
        elementary: bool = False,
        warehouse_ops: bool = True,
        packages: Sequence[str] = (),
        vars: Settings | None = None,
        config: Settings | None = None,
        database: Database | None = None,
        schema: str = "analytics",
        threads: int = 4,
    ) -> None:
        names = [*packages, "elementary", "dbt_utils"] if elementary else packages
        installed = {name: cached_package(name) for name in names}
        if warehouse_ops:
            installed["warehouse_ops"] = REPOSITORY

        self.server = server
        self.database = database or Database(server)
        self.packages = installed
        self.dbt_role = self.database.dbt_role
        self.reader_role = self.database.reader_role
        self.schema = schema
        self.ops_schema = f"{schema}_ops"
        self.elementary_schema = f"{schema}_elementary"
        self.path = Path(tempfile.mkdtemp(prefix="warehouse_ops_project_"))
        self._owns_database = database is None
        self._started: list[Running] = []

        self._settings: Settings = BARE_PROJECT
        if files is None:
            with suppress(PackageUnavailable):
                installed["dbt_utils"] = cached_package("dbt_utils")
            self._copy_example(has_dbt_utils="dbt_utils" in installed)
        for path, text in (files or {}).items():
            self.write(path, text)

        (self.path / "dbt_packages").mkdir()
        for name, folder in installed.items():
            (self.path / "dbt_packages" / name).symlink_to(folder)
        self._lock_packages()
        self._write_profile(threads)
        self.configure(
            models={"elementary": {"+schema": "elementary"} if elementary else None},
            vars={"ops_reader_roles": [self.reader_role]},
        )
        self.configure(**_merge(config or {}, {"vars": vars or {}}))

    def write(self, path: str, text: str) -> None:
        file = self.path / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)

    def install(self, package: Path) -> None:
        """Put another release of the package in place, as `dbt deps` would."""
        link = self.path / "dbt_packages/warehouse_ops"
        link.unlink()
        link.symlink_to(package)

    def configure(self, **settings: Any) -> None:
        """Merge settings into dbt_project.yml, as in `configure(vars={...})`. None removes a key."""
        self._settings = _merge(self._settings, settings)
        self.write("dbt_project.yml", yaml.safe_dump(self._settings, sort_keys=False))

    def dbt(self, *args: str, vars: Settings | None = None, env: Mapping[str, str] | None = None) -> Result:
        """Run a dbt command. A change of `vars` costs a full parse, here and in the next command."""
        return self.start(*args, vars=vars, env=env).wait()

    def start(
        self, *args: str, vars: Settings | None = None, env: Mapping[str, str] | None = None
    ) -> Running:
        """Start a dbt command in the background. Give those that overlap a `--target-path` each."""
        self._lock_packages()
        arguments = [*args, "--vars", json.dumps(vars)] if vars else args
        self._started.append(Running(arguments, self.path, environment(env)))
        return self._started[-1]

    def operation(self, name: str, **args: Any) -> Result:
        """Run one of the package's operations."""
        return self.dbt("run-operation", f"warehouse_ops.{name}", "--args", json.dumps(args))

    def execute(self, *command: str | Path, env: Mapping[str, str] | None = None) -> Result:
        """Run any program in the project's folder, as a child of this process."""
        self._lock_packages()
        done = subprocess.run(
            command,
            cwd=self.path,
            env=environment(env),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        return Result(done.returncode, done.stdout)

    def plain_dbt(self, *args: str, env: Mapping[str, str] | None = None) -> Result:
        """Run the `dbt` executable, imports and all: what a user's task pays."""
        return self.execute(DBT_EXECUTABLE, *args, env=env)

    def admin(self, query: Query, params: Params = None) -> list[Row]:
        """Query as the superuser."""
        return self.query_as(self.server.admin, query, params)

    def query(self, query: Query, params: Params = None) -> list[Row]:
        """Query as dbt's role."""
        return self.query_as(self.dbt_role, query, params)

    def reader(self, query: Query, params: Params = None) -> list[Row]:
        """Query as the BI tool's role."""
        return self.query_as(self.reader_role, query, params)

    def query_as(self, role: str, query: Query, params: Params = None) -> list[Row]:
        return self.database.query(role, query, params, search_path=self.ops_schema)

    def connect(self, role: str) -> psycopg.Connection[Row]:
        return self.database.connect(role, search_path=self.ops_schema)

    def close(self) -> None:
        for command in self._started:
            command.kill()
        shutil.rmtree(self.path)
        if self._owns_database:
            self.database.drop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _copy_example(self, *, has_dbt_utils: bool) -> None:
        for folder in EXAMPLE_FOLDERS:
            shutil.copytree(EXAMPLE / folder, self.path / folder)
        self._settings = yaml.safe_load((EXAMPLE / "dbt_project.yml").read_text())
        self.configure(vars={"has_dbt_utils": has_dbt_utils})
        self.query((EXAMPLE / "raw_data.sql").read_text())

    def _lock_packages(self) -> None:
        """dbt 1.12 refuses to start unless the lock file lists as many packages as are installed."""
        lock = self.path / "package-lock.yml"
        folders = list(self.path.glob("dbt_packages/*"))
        if not lock.exists() or len(yaml.safe_load(lock.read_text())["packages"]) != len(folders):
            packages = [{"name": folder.name, "local": str(folder.resolve())} for folder in folders]
            lock.write_text(yaml.safe_dump({"packages": packages}))

    def _write_profile(self, threads: int) -> None:
        target = {
            "type": "postgres",
            "host": self.server.host,
            "port": self.server.port,
            "dbname": self.database.name,
            "user": self.dbt_role,
            "password": "",
            "schema": self.schema,
            "threads": threads,
        }
        self.write("profiles.yml", yaml.safe_dump({"shop": {"target": "dev", "outputs": {"dev": target}}}))


def _merge(base: Settings, changes: Settings) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, Mapping) and isinstance(merged.get(key, {}), Mapping):
            merged[key] = _merge(merged.get(key, {}), value)
        else:
            merged[key] = value
    return merged
