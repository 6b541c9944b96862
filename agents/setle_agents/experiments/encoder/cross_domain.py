"""How alike the objects and the episodes of two domains are (SETLE 5.3.3), seen through one perceiver."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.cluster import hierarchy

from setle_agents.experiments.encoder.pictures import short
from setle_agents.experiments.encoder.tables import spread
from setle_agents.experiments.encoder.trial import TRAINED, Points
from setle_agents.experiments.execution.folder import Folder
from setle_agents.experiments.saving import save
from setle_agents.experiments.statistics import Floats, mean_of
from setle_agents.experiments.text import table
from setle_encoder.perception.segments import Look
from setle_encoder.training.corpus import Corpus
from setle_encoder.training.tables import empty_tables

_MOST_NODES = 512
_SHOWN_NODES = 12
_TOP = 10
_MEASURES = {
    "within_domain": "Cosine within a domain",
    "across_domains": "Cosine across domains",
    "nearest_is_foreign": "Tasks whose nearest task is of the other domain",
}


def section(
    folder: Folder, corpus: Corpus, origins: Mapping[str, str], seeds: Sequence[Points]
) -> tuple[str, dict[str, Any]]:
    """`origins` gives each task's domain. The objects of the first domain are looked up in the second."""
    first, second = dict.fromkeys(origins.values())
    is_first = np.array([origins[task] == first for task in corpus.labels.task_names])[corpus.tasks]
    own, foreign = (
        empty_tables(corpus, np.flatnonzero(side), _MOST_NODES)["project.object_table.keys"]
        for side in (is_first, ~is_first)
    )
    top = -np.sort(-own @ foreign.T, axis=1)[:, :_TOP]
    threshold = corpus.labels.perceiver.object_threshold
    shared = float((top[:, 0] > threshold).mean())

    tasks = [task for task in origins if all(task in _succeeded(points) for points in seeds)]
    domains = np.array([origins[task] for task in tasks])
    matrices = {
        name: [_similarities(points, name, tasks) for points in seeds] for name in ("untrained", TRAINED)
    }
    measured = {
        name: dict(
            zip(_MEASURES, zip(*(_measures(matrix, domains) for matrix in runs), strict=True), strict=True)
        )
        for name, runs in matrices.items()
    }

    figure = Figure((15, 5.6), layout="constrained")
    objects, *maps = figure.subplots(1, 3)
    _draw_objects(objects, own[:_SHOWN_NODES], top[:_SHOWN_NODES], threshold)
    objects.set(title=f"Common {first} objects\nand their {_TOP} nearest in {second}")
    for axes, (name, runs) in zip(maps, matrices.items(), strict=True):
        _draw_tasks(axes, np.mean(runs, axis=0), tasks, domains == first)
        axes.set_title(f"Successes, {name} encoder\n({first} in bold)")
    rows = [[name, *map(spread, columns.values())] for name, columns in measured.items()]
    text = (
        f"## Across domains\n\nOf {len(own)} common {first} objects, {shared:.0%} would share a node with a {second} "
        f"object. The median cosine to the nearest one is {np.median(top[:, 0]):.3f}.\n\n"
        f"Between the mean embeddings of each task's held-out successes:\n\n"
        f"{table(('Encoder', *_MEASURES.values()), rows)}\n\n![]({save(folder, 'across domains', figure)})"
    )
    means = {
        name: {key: mean_of(values) for key, values in columns.items()} for name, columns in measured.items()
    }
    return text, {"shared_objects": shared, **means}


def _succeeded(points: Points) -> Floats:
    return np.where(points.successes, points.tasks, "")


def _similarities(points: Points, encoder: str, tasks: Sequence[str]) -> Floats:
    vectors = np.array(points.embeddings[encoder])
    centres = np.array([vectors[_succeeded(points) == task].mean(axis=0) for task in tasks])
    centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    cosines: Floats = centres @ centres.T
    return cosines


def _measures(cosines: Floats, domains: Any) -> tuple[float, float, float]:
    others, foreign = ~np.eye(len(domains), dtype=bool), domains[:, None] != domains
    nearest = np.where(others, cosines, -np.inf).argmax(axis=1)
    return (
        float(cosines[others & ~foreign].mean()),
        float(cosines[foreign].mean()),
        float((domains[nearest] != domains).mean()),
    )


def _draw_objects(axes: Axes, nodes: Any, top: Floats, threshold: float) -> None:
    looks = [Look.of(node) for node in nodes]
    for row, (look, cosines) in enumerate(zip(looks, top, strict=True)):
        colour = np.clip(np.array(look.colour) / 255, 0, 1)
        axes.scatter(cosines, np.full(len(cosines), row), color=colour, edgecolors="0.3", linewidths=0.4)
    axes.axvline(threshold, color="0.5", ls="--", label="one node")
    axes.set_yticks(range(len(looks)), [f"{look.length:.0f} x {look.width:.0f} px" for look in looks])
    axes.set_xlabel("Cosine of descriptors")
    axes.invert_yaxis()
    axes.legend(frameon=False)


def _draw_tasks(axes: Axes, cosines: Floats, tasks: Sequence[str], bold: Any) -> None:
    """In the order of a hierarchical clustering."""
    order = hierarchy.leaves_list(hierarchy.linkage(1 - cosines[np.triu_indices(len(tasks), 1)], "average"))
    ordered, names = cosines[order][:, order], [short(tasks[index]) for index in order]
    axes.imshow(ordered, cmap="RdBu_r", vmin=-1, vmax=1)
    for (row, column), value in np.ndenumerate(ordered):
        colour = "white" if abs(value) > 0.6 else "black"
        axes.text(column, row, f"{value:.1f}", ha="center", va="center", fontsize=7, color=colour)
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right")
    axes.set_yticks(range(len(names)), names)
    for labels in axes.get_xticklabels(), axes.get_yticklabels():
        for label, index in zip(labels, order, strict=True):
            label.set_fontweight("bold" if bold[index] else "normal")
