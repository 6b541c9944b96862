"""From jobs to results on disk. A job that has a result is not run again."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Generic, NamedTuple, TypeVar

import msgspec

from setle_agents.experiments.execution.attempts import Attempt, Workers
from setle_agents.experiments.execution.folder import Folder, key_of

J = TypeVar("J", bound=msgspec.Struct)
R = TypeVar("R")


class Failure(msgspec.Struct, frozen=True):
    """`log` is the path of the job's output and traceback."""

    run: str
    error: str
    log: str


class Finished(msgspec.Struct, Generic[R], frozen=True):
    name: str
    key: str
    result: R
    reused: bool


class _Pending(NamedTuple):
    job: msgspec.Struct
    names: list[str]


class Executor:
    """With `fresh`, earlier results of the jobs are discarded. `failures` gathers those of every call."""

    def __init__(self, folder: Folder, workers: Workers, note: Callable[[str], None], *, fresh: bool) -> None:
        self.failures: list[Failure] = []
        self._folder = folder
        self._workers = workers
        self._note = note
        self._fresh = fresh

    def run(self, function: Callable[[J], R], jobs: Mapping[str, J], kind: type[R]) -> Iterator[Finished[R]]:
        """The result of each named job that succeeds: stored ones first, then the others as they end.

        A job must hold everything that decides its result, because the result is kept under its hash.
        Names are for people only, and equal jobs run once. `kind` is a type that msgspec can decode.
        """
        pending: dict[str, _Pending] = {}
        for name, job in jobs.items():
            key = key_of(job)
            if self._fresh:
                self._folder.forget(key)
            if (stored := self._folder.load(key, kind)) is None:
                pending.setdefault(key, _Pending(job, [])).names.append(name)
            else:
                yield Finished(name, key, stored, reused=True)
        done = len(jobs) - sum(len(item.names) for item in pending.values())
        self._note(f"{len(jobs)} runs, of which {done} finished earlier")
        if not pending:
            return
        keys = list(pending)
        calls = [functools.partial(function, jobs[pending[key].names[0]]) for key in keys]
        with contextlib.closing(self._workers.attempt_all(calls)) as attempts:
            for index, attempt in attempts:
                key = keys[index]
                self._keep(key, pending[key], attempt)
                for name in pending[key].names:
                    done += 1
                    ending = "done" if attempt.result is not None else f"FAILED. {attempt.error}"
                    self._note(f"[{done}/{len(jobs)}] {name}: {ending}")
                    if attempt.result is not None:
                        yield Finished(
                            name, key, msgspec.json.decode(attempt.result, type=kind), reused=False
                        )

    def _keep(self, key: str, pending: _Pending, attempt: Attempt) -> None:
        if attempt.result is not None:
            self._folder.save(key, pending.job, attempt.result)
        log = self._folder.path / "logs" / f"{key}.log"
        if attempt.log:
            self._folder.write(log, attempt.log.encode(errors="backslashreplace"))
        else:
            log.unlink(missing_ok=True)
        if attempt.result is None:
            self.failures += [Failure(name, attempt.error, str(log)) for name in pending.names]
