"""Read an export, or plain episode lines, into a memory."""

import contextlib
import hashlib
import io
from collections import Counter
from typing import Any, BinaryIO

import msgspec

import setle
from setle import checks, limits, wire
from setle.errors import Conflict, InvalidInput, SetleError, naming
from setle.records import Episode
from setle_memory.transfer import lines

_BATCH_STEPS = 1_000
_BATCH_CHARACTERS = 16 * 2**20


def import_memory(source: BinaryIO, target: str, namespace: str | None = None) -> dict[str, Any]:
    """Store every line, under its own namespace or the one named. Returns what was stored.

    It stops at the first bad line, with the lines before it stored. Repeating it stores nothing twice.
    """
    # Undecodable bytes are let through, so that the parser can name their line.
    text = io.TextIOWrapper(source, encoding="utf-8-sig", errors="surrogateescape")
    try:
        with contextlib.closing(_Import(target, namespace)) as job:
            for number, line in enumerate(iter(lambda: text.readline(job.longest_line), ""), 1):
                if not line.isspace():
                    job.take(number, line)
            return job.finish()
    finally:
        text.detach()


class _Import:
    def __init__(self, target: str, namespace: str | None) -> None:
        self._target = target
        self._forced = None if namespace is None else checks.namespace(namespace)
        self._namespace = self._forced or "default"
        self._open: setle.Memory | None = None
        self._filled: list[str] = []
        self._counts = dict.fromkeys(("episodes", "already_stored", "encoders", "annotated_tasks"), 0)
        self._pending: list[tuple[int, Episode]] = []
        self._pending_steps = self._pending_characters = 0
        self._last_line = 0
        self._since_header: int | None = None
        self._unnamed: Counter[str] = Counter()

    @property
    def _memory(self) -> setle.Memory:
        """Opened at the first good line, so that a wrong file creates no memory."""
        if self._open is None:
            self._open = setle.connect(self._target, self._namespace)
            if self._namespace not in self._filled:
                self._filled.append(self._namespace)
        return self._open

    @property
    def _in_export(self) -> bool:
        return self._since_header is not None

    @property
    def longest_line(self) -> int:
        """Enough to see that a line is past the limit. An export has none: it holds whatever was stored."""
        return -1 if self._in_export else limits.MAX_BODY_BYTES + 1

    def take(self, number: int, text: str) -> None:
        self._last_line = number
        try:
            with naming(f"Line {number}"):
                line = lines.parse(text, limited=not self._in_export)
        except SetleError:
            self._flush()
            if self._in_export and not text.endswith("\n"):
                raise self._cut_short() from None
            raise
        if isinstance(line, lines.Unnamed):
            line = self._named(line.episode)
        if isinstance(line, Episode):
            self._queue(number, line, len(text))
        else:
            self._flush()
            with naming(f"Line {number}"):
                self._apply(line)

    def _named(self, episode: Episode) -> Episode:
        """An id from the content, so that a repeat finds it stored. Equal episodes are still counted apart."""
        digest = hashlib.sha256(wire.encode(msgspec.structs.replace(episode, id="_"))).hexdigest()[:24]
        self._unnamed[digest] += 1
        return msgspec.structs.replace(episode, id=f"{digest}-{self._unnamed[digest]}")

    def _queue(self, number: int, episode: Episode, characters: int) -> None:
        if self._since_header is not None:
            self._since_header += 1
        self._pending.append((number, episode))
        self._pending_steps += len(episode.steps)
        self._pending_characters += characters
        if self._pending_steps >= _BATCH_STEPS or self._pending_characters >= _BATCH_CHARACTERS:
            self._flush()

    def _flush(self) -> None:
        pending, self._pending = self._pending, []
        self._pending_steps = self._pending_characters = 0
        if not pending:
            return
        memory = self._memory
        try:
            receipts = memory.add_all(episode for _, episode in pending)
        except (InvalidInput, Conflict):  # the batch was refused whole; one by one, the error finds its line
            receipts = []
            for number, episode in pending:
                with naming(f"Line {number}"):
                    receipts.append(memory.add(episode))
        for receipt in receipts:
            self._counts["episodes" if receipt.created else "already_stored"] += 1

    def _apply(self, line: lines.Line) -> None:
        match line:
            case lines.Header(_, namespaces):
                self._begin(namespaces)
            case lines.Section(name):
                self.close()
                self._namespace = self._forced or checks.namespace(name)
            case lines.Encoder(_, weights):
                self._memory.encoders.publish(weights)
                self._counts["encoders"] += 1
            case lines.Activations(encoders):
                self._activate(encoders)
            case lines.Task(task, clusters):
                self._memory.tasks.annotate(task, clusters)
                self._counts["annotated_tasks"] += 1
            case lines.Capacity(moments, evict):
                stats = self._memory.stats()
                if not (stats.episodes or stats.capacity.moments):  # a file never gets to evict what was here
                    self._memory.set_capacity(moments, evict=evict)
            case lines.End(episodes):
                if self._since_header not in (None, episodes):
                    raise InvalidInput(
                        f"The export had {episodes} episodes, and this file has {self._since_header}, all now "
                        "stored. If you edited it on purpose, remove its first line"
                    )
                self._since_header = None

    def _activate(self, encoders: list[str]) -> None:
        """A namespace that has chosen an encoder keeps it, unless that was this import, interrupted."""
        stats = self._memory.stats()
        has_chosen = any(info.previous for info in self._memory.encoders.list())
        if not has_chosen or (not stats.episodes and stats.encoder in encoders):
            for encoder in encoders:
                self._memory.encoders.activate(encoder)

    def _begin(self, namespaces: list[str]) -> None:
        if self._in_export:
            raise InvalidInput("Another export starts here, so the one before it was cut short")
        if self._forced and len(namespaces) > 1:
            raise InvalidInput(
                f"The export holds several namespaces ({', '.join(namespaces)}), which --namespace would mix. "
                "Leave it out, or export one namespace"
            )
        self._since_header = 0

    def _cut_short(self) -> InvalidInput:
        return InvalidInput(
            f"Line {self._last_line}: The export is cut short here. Its whole lines are stored; "
            "import a complete copy to add the rest"
        )

    def finish(self) -> dict[str, Any]:
        self._flush()
        if not self._last_line:
            raise InvalidInput("The file is empty; expected an export, or one episode a line")
        if self._in_export:
            raise self._cut_short()
        return {"namespaces": self._filled, **self._counts}

    def close(self) -> None:
        if self._open is not None:
            self._open.close()
            self._open = None
