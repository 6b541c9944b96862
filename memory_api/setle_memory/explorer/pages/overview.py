"""Many episodes at a glance: namespaces, tasks, the list and the map."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from setle_memory.explorer.drawing import charts
from setle_memory.explorer.options import ListOptions, MapOptions, Options, Pager
from setle_memory.explorer.reading import Reader

Values = dict[str, Any]

_CARDS = 24
_ROWS = 50
_MOST_POINTS = 2000
_MOST_OUTCOMES = 4000


def namespaces(names: list[str], read: Callable[[str], Reader], options: Options) -> Values:
    pager = Pager.of(len(names), _CARDS, options.page)
    readers = map(read, names[pager.rows])
    cards = [(reader.name, reader.stats, charts.trend(reader.outcomes(_MOST_OUTCOMES))) for reader in readers]
    return {"cards": cards, "pager": pager}


def tasks(reader: Reader, options: Options) -> Values:
    every = reader.tasks()
    pager = Pager.of(len(every), _CARDS, options.page)
    outcomes = reader.outcomes_by_task(info.task for info in every[pager.rows])
    return {
        "cards": [(info, charts.trend(outcomes[info.task])) for info in every[pager.rows]],
        "pager": pager,
    }


def episodes(reader: Reader, options: ListOptions) -> Values:
    return {"listing": reader.episodes(options, _ROWS), "tasks": reader.tasks()}


def embedding_map(reader: Reader, options: MapOptions) -> Values:
    sample = reader.embeddings(options, _MOST_POINTS, options.episode)
    counts = Counter(episode.task for episode in sample.episodes)
    named = sorted(task for task, _ in counts.most_common(charts.COLOURS - (len(counts) > charts.COLOURS)))
    return {
        "sample": sample,
        "projection": charts.project(sample.embeddings) if sample.episodes else None,
        "by_task": (options.colour or ("task" if len(counts) > 1 else "outcome")) == "task",
        "colours": {task: index for index, task in enumerate(named)},
        "counts": counts,
        "tasks": reader.tasks(),
    }
