"""CREATE: steps per CPU-second, and agreement with recordings of the original.

python -m benchmarks.create_env                  speed
python -m benchmarks.create_env --conformance    traces and random play; needs SETLE_REFERENCE_DATA
python -m benchmarks.create_env --picture FILE   the picture of the levels in the docs
"""

import argparse
import json
import os
import statistics
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from PIL import Image, ImageDraw

from setle_agents.create.levels.builtin import LEVELS
from tests.support.create_reference import random_play, replay, z_scores

ORIGINAL_STEPS_PER_SECOND = 350
STEPS = 5_000
EPISODES = 1_000


def steps_per_cpu_second(level: str, seed: int) -> float:
    """Uniform random play with default settings, counting images and resets."""
    env = gym.make(f"setle_agents:CreateLevel{level}-v0")
    rng = np.random.default_rng(seed)
    actions = list(zip(rng.integers(40, size=STEPS), rng.uniform(-1, 1, (STEPS, 2)), strict=True))
    env.reset(seed=seed)
    start = time.process_time()
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()
    return STEPS / (time.process_time() - start)


def speed() -> None:
    print(
        "| Level | Steps per CPU-second, median of 3 seeds | Range | The original, about |\n|---|---|---|---|"
    )
    for level in LEVELS:
        rates = [steps_per_cpu_second(level, seed) for seed in range(3)]
        spread = f"{min(rates):,.0f}-{max(rates):,.0f}"
        print(f"| {level} | {statistics.median(rates):,.0f} | {spread} | {ORIGINAL_STEPS_PER_SECOND} |")


def conformance(folder: Path) -> None:
    replays = [replay(trace) for trace in json.loads((folder / "traces.json").read_bytes())]
    print(f"Traces that match: {sum(r.first_difference is None for r in replays)} of {len(replays)}")
    print(f"Success agrees: {sum(r.success_agrees for r in replays)} of {len(replays)}\n")
    print(
        "| Level | Slots | Return | Original | Length | Original | Largest gap, in SE |\n" + "|---" * 7 + "|"
    )
    for config in json.loads((folder / "random_policy.json").read_bytes())["configs"].values():
        slots = config["settings"]["inventory_size"]
        for level, reference in config["levels"].items():
            ours = random_play(level, slots, EPISODES, seed=0)
            gap = max(map(abs, z_scores(ours, reference).values()))
            cap = "default_cap" if "default_cap" in reference else "cap_9"
            (reward, length, _), theirs = ours[cap].mean(axis=0), reference[cap]
            print(
                f"| {level} | {slots} | {reward:.3f} | {theirs['mean_return']:.3f} "
                f"| {length:.1f} | {theirs['mean_length']:.1f} | {gap:.1f} |"
            )


def picture(path: Path, side: int = 210, margin: int = 8, caption: int = 22) -> None:
    width, height = side + margin, side + caption + margin
    sheet = Image.new("RGB", (4 * width + margin, 3 * height + margin), "#E9ECF1")
    for index, level in enumerate(LEVELS):
        env = gym.make(
            f"setle_agents:CreateLevel{level}-v0", render_mode="rgb_array", render_size=side, task_id=2
        )
        env.reset()
        left, top = margin + index % 4 * width, margin + index // 4 * height
        ImageDraw.Draw(sheet).text((left, top), level, "#30343B", font_size=15)
        sheet.paste(Image.fromarray(np.asarray(env.render())), (left, top + caption))
    sheet.save(path, optimize=True)


def main() -> None:
    speed()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--conformance", action="store_true")
    parser.add_argument("--picture", type=Path)
    options = parser.parse_args()
    if options.conformance:
        if not (data := os.environ.get("SETLE_REFERENCE_DATA")):
            parser.error("set SETLE_REFERENCE_DATA to the folder that holds create/traces.json")
        conformance(Path(data) / "create")
    elif options.picture:
        picture(options.picture)
    else:
        main()
