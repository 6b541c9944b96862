"""Shared objects, and the episodes that each links."""

from typing import NamedTuple

from setle_memory.explorer.drawing import charts, graph
from setle_memory.explorer.options import ListOptions, Options
from setle_memory.explorer.pages.overview import Values
from setle_memory.explorer.reading import Reader

_TILES = 48
_LINKED = 20
_MOST_TASKS = 12


class Presence(NamedTuple):
    """How one task went with the object in sight, and without it."""

    task: str
    episodes: int
    successes: int
    other_episodes: int
    other_successes: int


def objects(reader: Reader, options: Options) -> Values:
    gallery = reader.commonest_objects(options, _TILES)
    return {"gallery": gallery, "pictures": gallery.pictures, "tasks": reader.tasks()}


def shared_object(reader: Reader, options: ListOptions, node: str) -> Values:
    found, tasks = reader.shared_object(node, options, _LINKED), reader.tasks()
    presence = []
    for info in tasks:
        won = found.outcomes[info.task, True]
        if seen := won + found.outcomes[info.task, False]:
            presence.append(Presence(info.task, seen, won, info.episodes - seen, info.successes - won))
    return {
        "node": node,
        "found": found,
        "pictures": found.pictures,
        "features": charts.strip(found.features),
        "presence": sorted(presence, key=lambda row: -row.episodes)[:_MOST_TASKS],
        "tasks": presence,
        "xs": graph.spaced(len(found.listing.rows), 90),
    }
