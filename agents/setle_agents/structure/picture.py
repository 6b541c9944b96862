"""Which rooms a belief puts together, beside the truth."""

import math

import numpy as np
from matplotlib.figure import Figure

from setle_agents.structure.inference.belief import Belief
from setle_agents.structure.worlds.grid import Layout

_COLUMNS = 4


def draw_clusters(belief: Belief, layout: Layout, title: str) -> Figure:
    """A panel for each chain."""
    sharing = belief.sharing()
    truths = {
        name: values[:, stage].reshape(len(values), -1)
        for stage, names in enumerate(belief.domain.stages)
        for name, values in zip(names, (layout.outcomes, layout.goals), strict=True)
    }
    columns, rows = min(len(sharing), _COLUMNS), math.ceil(len(sharing) / _COLUMNS)
    figure = Figure((3 * columns + 1, 3 * rows + 0.5), layout="constrained")
    for index, (chain, probabilities) in enumerate(sharing.items(), 1):
        axes = figure.add_subplot(rows, columns, index)
        image = axes.imshow(probabilities, cmap="Blues", vmin=0, vmax=1)
        if (truth := truths.get(chain)) is not None:
            axes.plot(*np.nonzero((truth[:, None] == truth).all(axis=2)), ".", color="C1", markersize=4)
        ticks = range(0, len(probabilities), math.ceil(len(probabilities) / 6))
        axes.set(title=chain, xticks=ticks, yticks=ticks, xlabel="Room")
    figure.colorbar(image, ax=figure.axes, label="Probability of one cluster", shrink=0.9 / rows)
    figure.suptitle(f"{title}. Dots mark rooms that are truly alike")
    return figure
