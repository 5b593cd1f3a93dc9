"""A throwaway Superset on loopback, from an environment of its own."""

import os
import secrets
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

from integration_tests.harness.paths import CACHE

HOST = "127.0.0.1"
REQUIREMENTS = Path(__file__).with_name("requirements.txt")
ENVIRONMENT = CACHE / "superset"
PYTHON = ENVIRONMENT / "bin" / "python"
BASE_PYTHON = os.environ.get("SUPERSET_PYTHON", "python3.11")  # Superset does not run on ours.
START_SECONDS = 180


def install() -> None:
    installed = ENVIRONMENT / REQUIREMENTS.name
    if not installed.exists() or installed.read_text() != REQUIREMENTS.read_text():
        print(f"Installing Superset into {ENVIRONMENT}")
        subprocess.run([BASE_PYTHON, "-m", "venv", "--clear", ENVIRONMENT], check=True)
        subprocess.run([PYTHON, "-m", "pip", "install", "--quiet", "-r", REQUIREMENTS], check=True)
        installed.write_text(REQUIREMENTS.read_text())


@contextmanager
def superset(home: Path, password: str) -> Iterator[str]:
    """Start a Superset that keeps its state in `home` and has the user `admin`, and yield its address."""
    config, log = home / "superset_config.py", home / "superset.log"
    config.write_text(f"SECRET_KEY = {secrets.token_hex(32)!r}\nRATELIMIT_ENABLED = False\n")
    env = os.environ | {
        "SUPERSET_HOME": str(home),
        "SUPERSET_CONFIG_PATH": str(config),
        "SCARF_ANALYTICS": "false",
    }
    names = ("--username=admin", "--firstname=Ops", "--lastname=Team", "--email=ops@example.com")
    for args in (("db", "upgrade"), ("fab", "create-admin", *names, f"--password={password}"), ("init",)):
        done = subprocess.run([PYTHON.with_name("superset"), *args], env=env, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"`superset {args[0]}` failed:\n{done.stderr[-3000:]}")

    with socket.create_server((HOST, 0)) as listener, log.open("w") as output:
        url = f"http://{HOST}:{listener.getsockname()[1]}"
        gunicorn = [str(PYTHON.with_name("gunicorn")), f"--bind=fd://{listener.fileno()}", "--threads=4"]
        with subprocess.Popen(
            [*gunicorn, f"--timeout={START_SECONDS}", "superset.app:create_app()"],
            env=env,
            cwd=home,
            pass_fds=[listener.fileno()],
            stdout=output,
            stderr=output,
        ) as process:
            try:
                # The socket is already listening, so this waits until Superset is up.
                httpx.get(f"{url}/health", timeout=START_SECONDS).raise_for_status()
                yield url
            except httpx.HTTPError:
                sys.exit(f"Superset did not start:\n{log.read_text()[-3000:]}")
            finally:
                process.terminate()
