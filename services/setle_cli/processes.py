"""Start `setle` commands as processes of their own, and stop them cleanly."""

import contextlib
import json
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from setle.errors import SetleError

_SECONDS_TO_STOP = 40


def setle_command(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "setle_cli", *map(str, arguments)]


@contextlib.contextmanager
def started(command: Sequence[str], env: Mapping[str, str] | None = None) -> Iterator[subprocess.Popen[str]]:
    """A process whose stdout can be read. It does not outlive the block."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(_SECONDS_TO_STOP)
            except subprocess.TimeoutExpired:
                process.kill()


def json_line(process: subprocess.Popen[str]) -> dict[str, Any]:
    """What a command run with `--json` prints."""
    assert process.stdout is not None
    if not (line := process.stdout.readline()):
        raise SetleError(f"A process stopped early, with exit code {process.wait()}; its message is above")
    result: dict[str, Any] = json.loads(line)
    return result


@contextlib.contextmanager
def server_process(command: Sequence[str], env: Mapping[str, str] | None = None) -> Iterator[str]:
    """The URL of a server started with `--json`, once it is ready."""
    with started(command, env) as process:
        yield json_line(process)["url"]


def result_of(command: Sequence[str], env: Mapping[str, str] | None = None) -> dict[str, Any]:
    with started(command, env) as process:
        result = json_line(process)
        if process.wait():
            raise SetleError(f"A process failed with exit code {process.returncode}; its message is above")
        return result
