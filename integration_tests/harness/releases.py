"""Earlier releases of the package, from this repository's history."""

import io
import subprocess
import tarfile
from pathlib import Path

from integration_tests.harness.paths import REPOSITORY

FORMAT_1 = "280b615"


def unpack_release(commit: str, folder: Path) -> Path:
    paths = ["dbt_project.yml", "macros", "models"]
    archive = subprocess.run(["git", "archive", commit, *paths], cwd=REPOSITORY, capture_output=True)
    if archive.returncode:
        raise RuntimeError(f"commit {commit} is not in this clone. Run: git fetch --unshallow")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder
