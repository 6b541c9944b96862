"""Write a memory out, one line at a time."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import setle
from setle import checks, wire
from setle.errors import InvalidInput, NotFound
from setle.secrets import secret
from setle.transport import Transport
from setle_encoder.hosting import UNTRAINED
from setle_encoder.whole_files import whole_file
from setle_memory.stores.sqlite import DATABASE_NAME
from setle_memory.stores.targets import locate, open_store
from setle_memory.transfer import lines


def export_memory(target: str, output: BinaryIO, namespace: str | None = None) -> dict[str, Any]:
    """Write every namespace of `target`, or only the one named. Returns what was written."""
    names = _namespaces(target) if namespace is None else [require_namespace(target, namespace)]
    written: Counter[type] = Counter()
    output.write(lines.render(lines.Header(lines.FORMAT_VERSION, names)))
    for name in names:
        output.write(lines.render(lines.Section(name)))
        with setle.connect(target, name) as memory:
            for line in _contents(memory):
                output.write(lines.render(line))
                written[type(line)] += 1
    output.write(lines.render(lines.End(written[setle.Episode])))
    return {
        "namespaces": names,
        "episodes": written[setle.Episode],
        "encoders": written[lines.Encoder],
        "annotated_tasks": written[lines.Task],
    }


def _contents(memory: setle.Memory) -> Iterator[lines.Line]:
    """Encoders come first, so that an import embeds each episode once."""
    encoders = memory.encoders.list()
    for encoder in encoders:
        if encoder.id != UNTRAINED:
            yield lines.Encoder(encoder.id, memory.encoders.fetch(encoder.id))
    if any(encoder.previous for encoder in encoders):
        in_order = sorted(encoders, key=lambda encoder: (encoder.active, encoder.previous))
        yield lines.Activations([encoder.id for encoder in in_order if encoder.pinnable])
    for task in memory.tasks.list():
        if task.clusters:
            yield lines.Task(task.task, task.clusters)
    if (capacity := memory.stats().capacity).moments:
        yield lines.Capacity(capacity.moments, capacity.evict)
    for summary in setle.all_episodes(memory):
        with contextlib.suppress(NotFound):  # deleted since it was listed
            yield memory.get(summary.id)


def require_namespace(target: str, namespace: str) -> str:
    """Unlike connecting, this creates no memory in a misnamed folder."""
    if checks.namespace(namespace) not in (names := _namespaces(target)):
        raise NotFound(f"No namespace {namespace!r} in {target}, which holds: {', '.join(names) or 'none'}")
    return namespace


def _namespaces(target: str) -> list[str]:
    if target.lower().startswith(("http://", "https://")):
        with contextlib.closing(Transport(target, api_key=secret("SETLE_API_KEY"))) as transport:
            return wire.decode(transport.request("GET", "/v1/namespaces"), list[str])
    location = locate(target)
    if isinstance(location, Path) and not (location / DATABASE_NAME).is_file():
        raise NotFound(f"{target} holds no memory. Name the one to export with --memory")
    with contextlib.closing(open_store(location)) as store:
        return sorted(store.heads())


def replacing(path: Path) -> contextlib.AbstractContextManager[BinaryIO]:
    """Where an export goes: a file that is replaced only by a whole one, or else a pipe or a device."""
    if path.exists() and not path.is_file():
        return path.open("wb")
    path = path.resolve()
    if path.name.startswith(DATABASE_NAME):
        raise InvalidInput(f"{path} is the name of a memory's own file. Export to another one")
    if not path.parent.is_dir():
        raise InvalidInput(f"Cannot write {path}: its folder does not exist")
    return whole_file(path)
