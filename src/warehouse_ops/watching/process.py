"""Stands between a caller and dbt so that neither can tell."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NoReturn

from warehouse_ops.terminal import say

SIGNALS = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2")
FROM_KEYBOARD = ("SIGINT", "SIGQUIT")


class Child:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._early: list[int] = []
        self._code: int | None = None

    def run(self, command: Sequence[str], env: Mapping[str, str]) -> int:
        """In our process group, so what kills the group kills it. A signal gives a negative code."""
        for name in SIGNALS:
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
                signal.signal(number, self._on_signal)
        try:
            self._process = subprocess.Popen(command, env=env, close_fds=False)
        except OSError as error:
            say(f"warehouse-ops: {command[0]} cannot be run: {error.strerror}")
            self._code = 127 if isinstance(error, FileNotFoundError) else 126  # As in a shell.
        else:
            for number in self._early:
                self._process.send_signal(number)
            self._code = self._process.wait()
        return self._code

    def exit_as_it_did(self) -> NoReturn:
        """At once, whatever another thread is waiting for."""
        code = self._code or 0
        if code < 0:
            with suppress(OSError):  # SIGKILL has no handler to reset.
                signal.signal(-code, signal.SIG_DFL)
            signal.raise_signal(-code)
        os._exit(code if code >= 0 else 128 - code)  # A container's first process outlives its own signal.

    def _on_signal(self, number: int, _: object) -> None:
        if self._code is not None:
            self.exit_as_it_did()
        elif not self._process:
            self._early.append(number)
        # A terminal sends these to dbt too, and a second Ctrl-C would stop it cancelling its queries.
        elif not (signal.Signals(number).name in FROM_KEYBOARD and _is_in_foreground()):
            self._process.send_signal(number)


def _is_in_foreground() -> bool:
    if sys.platform == "win32":
        return True
    for stream in range(3):
        with suppress(OSError):
            return os.tcgetpgrp(stream) == os.getpgrp()
    return False
