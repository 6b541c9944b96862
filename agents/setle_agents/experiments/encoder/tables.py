"""One domain's results as Markdown and as figures for summary.json."""

import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from setle_agents.collecting.playing import Recordings
from setle_agents.experiments.encoder.significance import BySeed, anova, paired
from setle_agents.experiments.encoder.solving import Solved
from setle_agents.experiments.encoder.trial import DAMAGES, LEAKED, SERVED, TRAINED, TrialResult
from setle_agents.experiments.statistics import CensoredMedian, censored_median, mean_of
from setle_agents.experiments.text import escaped, table

DEFAULT, HYBRID, TRIPLET = "default", "hybrid loss", "triplet loss"

_BASELINES = ("untrained", "raw features", "last state", "length")
_RETRIEVAL = {
    "task": "Task",
    "outcome": "Outcome",
    "moment_outcome": "Outcome from a moment",
    "moment_action": "Action from a moment",
}
_CLUSTERING = {
    (side, score): f"{title}, {outcome}"
    for score, title in (("silhouette", "Silhouette"), ("davies_bouldin", "Davies-Bouldin"), ("dunn", "Dunn"))
    for side, outcome in enumerate(("successes", "failures"))
}

Runs = Mapping[int, TrialResult]


class Findings(NamedTuple):
    """`trials` is by variant, then by seed. `solved` is by encoder, on `solved_task`."""

    played: list[Recordings]
    trials: Mapping[str, Runs]
    solved_task: str
    solved: Mapping[str, list[Solved]]


def margin_name(margin: float) -> str:
    return f"margin {margin}"


def spread(values: Iterable[float | None]) -> str:
    known = [value for value in values if value is not None]
    if len(known) < 2:
        return f"{known[0]:.3f}" if known else "-"
    return f"{statistics.mean(known):.3f} ± {statistics.stdev(known):.3f}"


def introduction(seeds: int, short_epochs: int) -> str:
    return (
        f"# The SET encoder\n\nMeans and standard deviations over {seeds} seeds. Each seed holds out its own fifth "
        f"of the episodes, which neither training nor early stopping reads. The margins, the two losses and the "
        f"encoder of both domains train for {short_epochs} epochs. No p-value is corrected for multiple tests."
    )


def domain_section(name: str, found: Findings, margins: Sequence[float], pictures: Sequence[str]) -> str:
    trials, default = found.trials, found.trials[DEFAULT]
    sweep = {margin_name(margin): (trials[margin_name(margin)], TRAINED) for margin in margins}
    losses = {loss: (trials[loss], TRAINED) for loss in (TRIPLET, HYBRID)}

    def of_default(*names: str) -> dict[str, tuple[Runs, str]]:
        return {name: (default, name) for name in names}

    parts = {
        "Episodes": _episodes(found.played),
        "Against true labels": _retrieval_table(of_default(TRAINED, *_BASELINES)),
        "The paper's protocol": _clustering_table(of_default(TRAINED, SERVED, *_BASELINES, LEAKED)),
        "Margins and losses (Table 1, Figure 9)": "\n\n".join(
            draw(sweep | losses) for draw in (_clustering_table, _retrieval_table)
        ),
        "Damaged episodes (Tables 2 and 3)": _clustering_table(of_default(TRAINED, *DAMAGES)),
        "Significance": table(("Comparison", "Of", "Result"), _tests(trials, list(sweep))),
        f"Steps to solve {escaped(found.solved_task)}": table(
            ("Encoder", "Median", "Range"),
            [
                (key, str(item.median), " to ".join(map(str, item.range)))
                for key, item in _medians(found).items()
            ],
        ),
        "Pictures": "\n\n".join(f"![]({picture})" for picture in pictures),
    }
    return f"## {name}\n\n" + "\n\n".join(f"### {title}\n\n{text}" for title, text in parts.items())


def summary_of(found: Findings) -> dict[str, Any]:
    def means(runs: Runs) -> dict[str, Any]:
        some = next(iter(runs.values()))
        scores: dict[str, dict[str, BySeed]] = {name: {} for name in some.clustering}
        for name in some.clustering:
            for side, score in _CLUSTERING:
                scores[name][f"{score}_{('successes', 'failures')[side]}"] = _clustering(
                    runs, name, side, score
                )
        for name in some.retrieval:
            scores[name] |= {score: _retrieval(runs, name, score) for score in _RETRIEVAL}
        return {
            name: {key: mean_of(list(row.values())) for key, row in rows.items()}
            for name, rows in scores.items()
        }

    return {variant: means(runs) for variant, runs in found.trials.items()} | {
        "steps_to_solve": _medians(found)
    }


def _by_seed(runs: Runs, read: Callable[[TrialResult], float | None]) -> BySeed:
    return {seed: read(run) for seed, run in runs.items()}


def _retrieval(runs: Runs, name: str, score: str) -> BySeed:
    return _by_seed(runs, lambda run: getattr(run.retrieval[name], score))


def _clustering(runs: Runs, name: str, side: int, score: str) -> BySeed:
    return _by_seed(runs, lambda run: getattr(run.clustering[name][side], score, None))


def _retrieval_table(rows: Mapping[str, tuple[Runs, str]]) -> str:
    cells = (
        [key, *(spread(_retrieval(*row, score).values()) for score in _RETRIEVAL)]
        for key, row in rows.items()
    )
    return table(("", *_RETRIEVAL.values()), cells)


def _clustering_table(rows: Mapping[str, tuple[Runs, str]]) -> str:
    cells = (
        [key, *(spread(_clustering(*row, *column).values()) for column in _CLUSTERING)]
        for key, row in rows.items()
    )
    return table(("", *_CLUSTERING.values()), cells)


def _episodes(played: Sequence[Recordings]) -> str:
    return table(
        ("Task", "Successes", "Failures", "Practice steps", "Slip", "Step limit", "Success rate"),
        [
            [
                *map(str, (item.env_id, item.successes, item.failures, item.practice_steps, item.slip)),
                str(item.step_limit or "the task's"),
                f"{item.won / item.played:.0%}",
            ]
            for item in played
        ],
    )


def _tests(trials: Mapping[str, Runs], margins: list[str]) -> list[tuple[str, str, str]]:
    default, low, high = trials[DEFAULT], margins[0], margins[-1]
    rows = [
        (
            f"trained - {name}",
            title,
            paired(_retrieval(default, TRAINED, score), _retrieval(default, name, score)),
        )
        for score, title in _RETRIEVAL.items()
        for name in _BASELINES
    ]
    measures = {
        "Final training loss": {
            variant: _by_seed(runs, lambda run: run.history[-1].training_loss)
            for variant, runs in trials.items()
        }
    }
    for side in 0, 1:
        scores = {variant: _clustering(runs, TRAINED, side, "silhouette") for variant, runs in trials.items()}
        measures[title := _CLUSTERING[side, "silhouette"]] = scores
        rows.append(("hybrid - triplet", title, paired(scores[HYBRID], scores[TRIPLET])))
        for damage in DAMAGES:
            damaged = _clustering(default, damage, side, "silhouette")
            rows.append((f"{damage} - whole", title, paired(damaged, scores[DEFAULT])))
    for title, scores in measures.items():
        rows.append(("all margins", title, anova([scores[margin] for margin in margins])))
        rows.append((f"{high} - {low}", title, paired(scores[high], scores[low])))
    return rows


def _medians(found: Findings) -> dict[str, CensoredMedian]:
    return {
        encoder: censored_median([run.solved_at for run in runs], [run.steps for run in runs])
        for encoder, runs in found.solved.items()
        if runs
    }
