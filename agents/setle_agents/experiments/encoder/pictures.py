"""One domain's embeddings and losses (SETLE's Figures 7 to 15), from the first seed."""

import re

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.spatial import ConvexHull
from sklearn.decomposition import PCA

from setle_agents.experiments.encoder.tables import DEFAULT, HYBRID, TRIPLET, Findings
from setle_agents.experiments.encoder.trial import TRAINED, Points
from setle_agents.experiments.execution.folder import Folder
from setle_agents.experiments.saving import save
from setle_encoder.evaluation.clustering import clusters_of

_MARKERS = {True: "o", False: "x"}


def draw(folder: Folder, domain: str, found: Findings) -> list[str]:
    """The names of the files."""
    first = {variant: next(iter(runs.values())) for variant, runs in found.trials.items()}
    points, tasks = first[DEFAULT].points, [item.env_id for item in found.played]
    figure = Figure((12, 8), layout="constrained")
    panels = (
        ("Untrained", points, "untrained", (True, False)),
        ("Trained", points, TRAINED, (True, False)),
        ("Trained: successes", points, TRAINED, (True,)),
        ("Triplet loss, short training", first[TRIPLET].points, TRAINED, (True, False)),
        ("Hybrid loss, short training", first[HYBRID].points, TRAINED, (True, False)),
        ("Trained: failures", points, TRAINED, (False,)),
    )
    for axes, (title, *shown) in zip(figure.subplots(2, 3).flat, panels, strict=True):
        _scatter(axes, tasks, *shown)  # type: ignore[arg-type]
        axes.set_title(title)
    handles = [
        Line2D([], [], color=f"C{index}", marker="s", ls="", label=short(task))
        for index, task in enumerate(tasks)
    ]
    handles += [
        Line2D([], [], color="0.3", marker=marker, ls="", label="success" if success else "failure")
        for success, marker in _MARKERS.items()
    ]
    figure.legend(handles=handles, loc="outside lower center", ncols=4, frameon=False)
    figure.suptitle(f"{domain}: held-out episodes. Outlines are k-means clusters, one for each class")

    curves = Figure((6, 3.6), layout="constrained")
    axes = curves.subplots()
    for variant, trial in first.items():
        if variant not in (DEFAULT, HYBRID, TRIPLET):
            axes.plot(
                *zip(*((epoch.number, epoch.training_loss) for epoch in trial.history), strict=True),
                label=variant,
            )
    axes.set(title=domain, xlabel="Epoch", ylabel="Training loss")
    axes.legend(frameon=False)
    return [save(folder, f"{domain} embeddings", figure), save(folder, f"{domain} losses", curves)]


def short(task: str) -> str:
    return re.sub(r"^(MiniGrid-|CreateLevel)|-v\d+$", "", task)


def _scatter(axes: Axes, tasks: list[str], points: Points, encoder: str, outcomes: tuple[bool, ...]) -> None:
    shown = np.isin(points.successes, outcomes)
    if shown.sum() < 2:
        return
    vectors, successes = np.array(points.embeddings[encoder])[shown], np.array(points.successes)[shown]
    colours = np.array([f"C{tasks.index(task)}" for task in points.tasks])[shown]
    components = PCA(2, svd_solver="full").fit(vectors)
    flat = components.transform(vectors)
    clusters = clusters_of(vectors, len(set(zip(colours, successes, strict=True))))
    for cluster in np.unique(clusters):
        # A small ring around each point gives every cluster an outline, however tight.
        ring = 0.025 * np.ptp(flat) * np.exp(1j * np.linspace(0, 2 * np.pi, 12, endpoint=False))
        padded = (flat[clusters == cluster] @ [1, 1j])[:, None] + ring
        corners = np.stack([padded.real.ravel(), padded.imag.ravel()], axis=1)
        axes.fill(*corners[ConvexHull(corners).vertices].T, fill=False, edgecolor="0.7", linewidth=0.7)
    for success in outcomes:
        rows = successes == success
        axes.scatter(
            flat[rows, 0],
            flat[rows, 1],
            c=colours[rows],
            marker=_MARKERS[success],
            s=14,
            linewidths=0.8,
            alpha=0.7,
        )
    first, second = components.explained_variance_ratio_
    axes.set(xlabel=f"PC 1 ({first:.0%})", ylabel=f"PC 2 ({second:.0%})", xticks=[], yticks=[])
