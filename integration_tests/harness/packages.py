"""The cache of other people's dbt packages: a folder for each, which can also be filled by hand."""

import fcntl
import functools
import os
import subprocess
import tempfile
from pathlib import Path

import yaml

from integration_tests.harness.dbt import DBT_EXECUTABLE, QUIET
from integration_tests.harness.paths import CACHE, EXAMPLE

PACKAGES = CACHE / "dbt_packages"
BENCHMARK_BASELINE = {"package": "brooklyn-data/dbt_artifacts", "version": "2.10.1"}


class PackageUnavailable(Exception):
    """A package is not in the cache, and could not or may not be downloaded."""


def cached_package(name: str) -> Path:
    """The folder of elementary, dbt_utils or dbt_artifacts, downloaded on first use."""
    pins = [*yaml.safe_load((EXAMPLE / "packages.yml").read_text())["packages"], BENCHMARK_BASELINE]
    (pin,) = (pin for pin in pins if pin.get("package", "").endswith(f"/{name}"))
    other_version = os.environ.get("ELEMENTARY") if name == "elementary" else None
    folder = PACKAGES / (f"{name}-{other_version}" if other_version else name)

    if not (folder / "dbt_project.yml").exists():
        if os.environ.get("OFFLINE", "") not in ("", "0"):
            raise PackageUnavailable(f"{name} is not in {folder}, and OFFLINE=1 forbids downloading it")
        if error := _download(pin["package"], other_version or pin["version"], folder):
            raise PackageUnavailable(f"{name} is not in {folder}, and `dbt deps` failed: {error}")
    return folder


@functools.cache  # A download that failed is not tried again for every project.
def _download(package: str, version: str, folder: Path) -> str | None:
    """Returns why it failed, if it did. `dbt deps` empties its target, so it never gets the cache itself."""
    PACKAGES.mkdir(parents=True, exist_ok=True)
    with (CACHE / "download.lock").open("w") as lock, tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (folder / "dbt_project.yml").exists():  # Another test worker was first.
            return None
        project = Path(scratch)
        (project / "dbt_project.yml").write_text("name: download\n")
        (project / "packages.yml").write_text(
            yaml.dump({"packages": [{"package": package, "version": version}]})
        )
        done = subprocess.run(
            [DBT_EXECUTABLE, "deps", "--quiet"],
            cwd=project,
            env=os.environ | QUIET,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            return " ".join((done.stdout + done.stderr).split())[:300]
        (project / "dbt_packages" / package.split("/")[1]).rename(folder)
        return None
