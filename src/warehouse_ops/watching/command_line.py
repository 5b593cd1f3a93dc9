"""What dbt's command line and project file say, read without dbt: they may be why it failed."""

import os
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from warehouse_ops.dbt_project import from_environment, project_folder

COMMANDS = ("build", "run", "test", "seed", "snapshot", "retry", "freshness", "deps", "parse", "compile")
SHELLS = ("sh", "bash", "dash", "zsh")


class CommandLine:
    def __init__(self, words: Sequence[str]) -> None:
        self._words = words
        if len(words) > 2 and Path(words[0]).name in SHELLS and re.fullmatch(r"-\w*c", words[1]):
            script = shlex.shlex(os.path.expandvars(words[2]), posix=True, punctuation_chars=True)
            script.whitespace_split = True
            with suppress(ValueError):  # The shell then reports the open quote.
                self._words = list(script)

    @property
    def command(self) -> str | None:
        return next((word for word in self._words[1:] if word in COMMANDS), None)

    def option(self, name: str) -> str | None:
        """The last one given, as in dbt."""
        flags = [f"--{name.replace('_', '-')}", *(["-t"] if name == "target" else [])]
        value = None
        for word, following in zip(self._words, [*self._words[1:], None], strict=True):
            flag, equals, attached = word.partition("=")
            if flag in flags:
                value = attached if equals else following
            elif word[:2] in flags:
                value = word[2:]
        return value

    def var(self, name: str) -> str | None:
        return _yaml_field(self.option("vars") or "", name)

    @property
    def project_name(self) -> str | None:
        return self._project_setting("name")

    @property
    def target_folder(self) -> Path:
        given = self.option("target_path") or from_environment("target_path")
        return self._project_folder / (given or self._project_setting("target-path") or "target")

    @property
    def _project_folder(self) -> Path:
        return project_folder(self.option("project_dir"))

    def _project_setting(self, key: str) -> str | None:
        """From that line alone, since the rest of the file may not parse."""
        with suppress(OSError):
            text = (self._project_folder / "dbt_project.yml").read_text("utf-8-sig", errors="replace")
            if line := re.search(rf"""^["']?{key}["']?\s*:.*""", text, re.MULTILINE):
                value = _yaml_field(line[0], key)
                return None if "{{" in str(value) else value
        return None


def _yaml_field(text: str, key: str) -> str | None:
    try:
        mapping: Any = yaml.safe_load(text)
    except yaml.YAMLError:
        return None
    return str(mapping[key]) if isinstance(mapping, dict) and mapping.get(key) else None
