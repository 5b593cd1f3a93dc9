"""A throwaway PostgreSQL on loopback."""

import asyncio
import os
import pwd
import re
import secrets
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import rattler

HOST = "127.0.0.1"
ADMIN = "postgres"
NOT_DURABLE = "fsync = off\nsynchronous_commit = off\nfull_page_writes = off\n"
# A superuser can run programs, so it needs a password even on loopback. Other roles need none.
CLIENT_AUTHENTICATION = f"host all {ADMIN} {HOST}/32 scram-sha-256\nhost all all {HOST}/32 trust\n"


@dataclass(frozen=True)
class Server:
    port: int
    admin_password: str
    bin: Path
    log: Path
    host: str = HOST
    admin: str = ADMIN


@contextmanager
def postgres(*, durable: bool = False, port: int | None = None) -> Iterator[Server]:
    """Start a server, and delete it afterwards. `durable` keeps PostgreSQL's default settings."""
    version = os.environ.get("PG", "")
    if not re.fullmatch(r"\d*", version):
        raise SystemExit(f"PG must be a major version of PostgreSQL, such as 17, not {version!r}")

    with tempfile.TemporaryDirectory(prefix="warehouse_ops_postgres_") as folder:
        home = Path(folder)
        data = home / "data"
        # conda-forge's build goes beside the data, because root's cache is closed to the server's user.
        binaries = _installed(version) or asyncio.run(_from_conda_forge(version, home / "conda"))
        server = Server(port or _free_port(), secrets.token_hex(16), binaries, home / "server.log")

        (home / "password").write_text(server.admin_password)
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            for path in (home, home / "password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)

        _run(server, "initdb", "-D", data, "-U", ADMIN, "--pwfile=password", "-EUTF8", "--locale=C", "-N")
        (data / "pg_hba.conf").write_text(CLIENT_AUTHENTICATION)
        with (data / "postgresql.conf").open("a") as settings:
            settings.write(f"listen_addresses = '{HOST}'\nport = {server.port}\n")
            settings.write("unix_socket_directories = ''\ntimezone = 'UTC'\n")
            settings.write("" if durable else NOT_DURABLE)

        _run(server, "pg_ctl", "start", "-D", data, "-l", server.log)
        try:
            yield server
        finally:
            _run(server, "pg_ctl", "stop", "-D", data, "-m", "immediate")


def _installed(version: str) -> Path | None:
    on_path = [Path(initdb).resolve()] if (initdb := shutil.which("initdb")) else []
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)
    for program in on_path + debian:
        banner = subprocess.check_output([program, "--version"], text=True)
        if not version or re.search(rf"\(PostgreSQL\) {version}\b", banner):
            return program.parent
    return None


async def _from_conda_forge(version: str, prefix: Path) -> Path:
    spec = f"postgresql {version}.*" if version else "postgresql"
    records = await rattler.solve(["conda-forge"], [spec], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)
    return prefix / "bin"


def _free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def _run(server: Server, program: str, *args: str | Path) -> None:
    """Run one of PostgreSQL's programs as the owner of the server's folder."""
    home = server.log.parent
    done = subprocess.run(
        [server.bin / program, *args],
        cwd=home,
        user=home.stat().st_uid,
        group=home.stat().st_gid,
        extra_groups=[] if os.geteuid() == 0 else None,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        log = server.log.read_text()[-2000:] if server.log.exists() else ""
        raise RuntimeError(f"{program} failed:\n{done.stderr}{log}")
