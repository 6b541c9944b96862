"""The `components` perceiver: time for a frame, and what it finds beside the simulators' records and SAM.

python -m benchmarks.perception               speed
python -m benchmarks.perception --accuracy    CREATE and MiniGrid
python -m benchmarks.perception --sam FILE    the comparison picture in the docs; about a minute a frame
"""

import argparse
import time
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from benchmarks.support import print_table
from setle_agents.create.levels.builtin import LEVELS
from setle_encoder.perception import models
from setle_encoder.perception.components.segmenter import ComponentSegmenter
from setle_encoder.perception.frames import ground_of
from setle_encoder.perception.registry import make_perceiver
from tests.support.sightings import random_frames, score, score_components, score_minigrid, steadiness

EPISODES = 10
SEEDS = (100, 101, 102)
GRIDS = (
    "DoorKey-8x8",
    "Fetch-8x8-N3",
    "LavaCrossingS9N1",
    "UnlockPickup",
    "MultiRoom-N6",
    "KeyCorridorS3R3",
    "LavaCrossingS9N3",
)
COMPARED = ("Push", "Basket", "Belt", "Obstacle")


def speed() -> None:
    perceiver, rows = make_perceiver("components"), []
    for _, image, _ in random_frames("Obstacle", 1, seed=0):  # compiles
        perceiver.perceive(image)
    for level in LEVELS:
        timings = []
        for step, image in [frame[:2] for frame in random_frames(level, EPISODES, SEEDS[0])]:
            if not step:
                perceiver.reset()
            started = time.process_time()
            perceiver.perceive(image)
            timings.append(1000 * (time.process_time() - started))
        rows.append(
            [level, len(timings), *(f"{ms:.2f}" for ms in (np.mean(timings), np.percentile(timings, 99)))]
        )
    print_table(["Level", "Frames", "CPU ms a frame, mean", "p99"], rows)


def accuracy() -> None:
    rows, by_seed, everything = [], [[] for _ in SEEDS], []
    for level in LEVELS:
        runs = [score_components(random_frames(level, EPISODES, seed, split="all")) for seed in SEEDS]
        rows.append(_row(level, runs))
        for pooled, run in zip(by_seed, runs, strict=True):
            pooled.append(run)
            everything += run[0]
    pooled = [([item for scores, _ in runs for item in scores], sum(n for _, n in runs)) for runs in by_seed]
    header = [
        "Level",
        "Unoccluded",
        "Found",
        "Range over seeds",
        "Partly covered, found",
        "Segments per object",
    ]
    print_table(header, [*rows, _row("All", pooled)])
    off = [
        item.pixels_off for item in everything if item.seen.thing.part.form == "ball" and item.in_full_view
    ]
    print(f"\nFull views in which an object has its usual node: {steadiness(everything):.1%}")
    print(
        f"A ball's centre is off by {np.median(off):.2f} pixels (median), {np.percentile(off, 95):.2f} (p95)\n"
    )
    grids = {name: score_minigrid(f"MiniGrid-{name}-v0", range(100, 150)) for name in GRIDS}
    print_table(
        ["MiniGrid", "Things", "Found"],
        [(name, n, f"{found / n:.0%}") for name, (n, found, _) in grids.items()],
    )


def _row(name: str, runs: list[tuple[list, int]]) -> list[object]:
    clear = [[item.found for item in scores if not item.seen.occluded] for scores, _ in runs]
    covered = [item.found for scores, _ in runs for item in scores if item.seen.occluded]
    count, rates = sum(map(len, clear)), [np.mean(found) for found in clear]
    return [
        name,
        f"{count:,}",
        f"{sum(map(sum, clear)) / count:.1%}",
        f"{100 * min(rates):.1f}-{max(rates):.1%}",
        f"{np.mean(covered):.1%}",
        f"{sum(segments for _, segments in runs) / (count + len(covered)):.2f}",
    ]


def compare(path: Path) -> None:
    segmenters = {"components": ComponentSegmenter(), "SAM ViT-B": models.sam("facebook/sam-vit-base")}
    figure, rows = Figure((10, 8), 100, layout="constrained"), []
    for column, level in zip(figure.subplots(3, len(COMPARED)).T, COMPARED, strict=True):
        _, image, sightings = list(random_frames(level, 1, SEEDS[0]))[:6][-1]
        panels = {level: image}
        for name, segmenter in segmenters.items():
            segmenter.reset()
            started = time.process_time()
            segments = segmenter.segment(image, ground_of(image))
            seconds, scores = time.process_time() - started, score(segments, image, sightings)
            found = f"{sum(item.found for item in scores)} of {len(scores)}"
            rows.append([level, name, found, len(segments.measures), f"{seconds:.2g}"])
            panels[f"{name}: {found}"] = _painted(segments.masks(image.shape))
        for axes, (title, picture) in zip(column, panels.items(), strict=True):
            axes.imshow(picture, interpolation="nearest")
            axes.set(title=title, xticks=[], yticks=[])
    figure.savefig(path)
    print_table(["Level", "Perceiver", "Found", "Segments", "CPU seconds"], rows)


def _painted(masks: np.ndarray) -> np.ndarray:
    """A colour for each segment."""
    colours = colormaps["tab20"].colors
    picture = np.ones((*masks.shape[1:], 3))
    for index, mask in enumerate(masks):
        picture[mask] = colours[(2 * index + index // 10) % len(colours)]
    return picture


def main() -> None:
    speed()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--accuracy", action="store_true")
    parser.add_argument("--sam", type=Path, metavar="FILE")
    options = parser.parse_args()
    if options.accuracy:
        accuracy()
    elif options.sam:
        compare(options.sam)
    else:
        main()
