"""One episode: its graph, and what the memory recalls at any of its steps."""

from setle import limits
from setle.errors import NotFound
from setle.queries import RecallQuery
from setle_memory.explorer.drawing import graph
from setle_memory.explorer.drawing.scenes import Stage
from setle_memory.explorer.drawing.timeline import timeline
from setle_memory.explorer.options import EpisodeOptions, RecallOptions
from setle_memory.explorer.pages.overview import Values
from setle_memory.explorer.reading import Reader
from setle_memory.explorer.stored import Stored

# Cosines span 2, so this much of a penalty puts an episode's own moments behind all others.
_LAST_PLACE = 10.0


def episode(reader: Reader, options: EpisodeOptions, episode_id: str) -> Values:
    stored = reader.episode(episode_id)
    first_sight, _ = stored.first_sights.get(options.object or "", (0, 0))
    step = _existing(stored, first_sight if options.step is None else options.step)
    steps = graph.steps_around(step, len(stored.episode.steps))
    return {
        "stored": stored,
        "pictures": stored.pictures,
        "graph": graph.set_graph(stored, steps, options.object),
        "timeline": timeline(stored, steps, options.object)
        if len(steps) < len(stored.episode.steps)
        else None,
    }


def recall(reader: Reader, options: RecallOptions, episode_id: str) -> Values:
    stored = reader.episode(episode_id)
    step = _existing(stored, options.step)
    first = max(0, step + 1 - limits.WINDOW_STATES)
    start = first if options.level == "moment" else 0
    query = RecallQuery(
        stored.episode.states[start : step + 1],
        stored.episode.steps[start:step],
        k=options.k,
        level=options.level,
        task=options.task,
        success=options.success,
        reuse={episode_id: 1} if options.others else {},
        reuse_penalty=_LAST_PLACE,
    )
    answer = reader.namespace.recall(query)
    others = reader.episodes_left(
        match.episode_id for match in answer.matches if match.episode_id != episode_id
    )
    matched = {item.episode.id: item for item in ([*others] if options.others else [stored, *others])}
    stage = Stage([stored, *matched.values()])
    matches = {
        index: (match, found, stage.scene(found, match.step))
        for index, match in enumerate(answer.matches)
        if (found := matched.get(match.episode_id))
    }
    return {
        "stored": stored,
        "window": [(state, stage.scene(stored, state)) for state in range(first, step + 1)],
        "answer": answer,
        "matches": matches,
        "nodes": [node for node in answer.nodes if any(edge.match in matches for edge in node.edges)],
        "pictures": {
            node: png for item in [*matched.values(), stored] for node, png in item.pictures.items()
        },
        "tasks": reader.tasks(),
    }


def _existing(stored: Stored, step: int) -> int:
    if step > (last := len(stored.episode.steps)):
        raise NotFound(
            f"The episode {stored.episode.id!r} has no step {step}; its steps run from 0 to {last}"
        )
    return step
