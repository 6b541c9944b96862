"""SETLE's Fig. 4: the embeddings' first two principal components, with k-means centroids."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

from setle.checks import Array
from setle_agents.interactions.evaluation import IS_HELD_OUT, SCORED

_COLOURS = {"Bouncy": "#1F6FD0", "Fixed": "#E8790C"}
_MARKERS = {"Triangle": "^", "Box": "s", "Square": "D", "Pentagon": "p", "Hexagon": "H"}


def draw(trials: Mapping[str, Array], path: Path) -> None:
    """A panel for each of `embed_trials`' results, with the held-out tools alone."""
    figure = Figure((9, 7.4), 110, layout="constrained")
    for axes, (name, embedded) in zip(figure.subplots(2, len(trials) // 2).flat, trials.items(), strict=True):
        _panel(axes, embedded[IS_HELD_OUT])
        axes.set_title(name.replace("_tool_", ", tool ").capitalize(), loc="left")
    keys = [Line2D([], [], color=colour, marker="o", ls="", label=name) for name, colour in _COLOURS.items()]
    keys += [
        Line2D([], [], color="grey", marker=marker, ls="", label=name) for name, marker in _MARKERS.items()
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False, markerscale=1.4)
    figure.savefig(path)


def _panel(axes: Axes, embedded: Array) -> None:
    """A centroid is drawn as the commonest type in its cluster."""
    types = np.array([tool.type for tool in SCORED])[IS_HELD_OUT]
    projection = PCA(2).fit(embedded)
    colours = [_COLOURS[name.split("_")[0]] for name in types]
    across, up = projection.transform(embedded).T
    axes.scatter(across, up, s=9, c=colours, alpha=0.25, linewidths=0)
    clusters = KMeans(len(set(types)), n_init=10, random_state=0).fit(embedded)
    for index, (x, y) in enumerate(projection.transform(clusters.cluster_centers_)):
        kind, shape = Counter(types[clusters.labels_ == index]).most_common(1)[0][0].split("_")
        axes.scatter(x, y, s=130, c=_COLOURS[kind], marker=_MARKERS[shape], edgecolors="black")
    first, second = projection.explained_variance_ratio_
    axes.set(xlabel=f"PC1 ({first:.0%} of variance)", ylabel=f"PC2 ({second:.0%})")
    axes.spines[["top", "right"]].set_visible(False)
