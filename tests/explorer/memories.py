"""What the explorer's tests store."""

import numpy as np
from msgspec.structs import replace

from setle import Thumbnail
from setle.thumbnails import png_of
from tests.support.episodes import random_episode

MARKUP = """<b id="x">Tom & "Jerry's"</b>  </title></svg> {{ 7 * 7 }} %20+?#/"""
FOREIGN = "钥匙と扉 Ключ مفتاح 🗝"
METADATA = {MARKUP: FOREIGN, "notes": {"lines": [f"{MARKUP}\n\\ two"], "seeds": [1, 2.5]}}
PNG = png_of(np.full((8, 8, 3), (255, 0, 255), np.uint8))


def episodes():
    """60 short ones over two tasks, every third a failure, and then one of 300 steps."""
    short = [
        random_episode(seed, 2 + seed % 4, task=(MARKUP, FOREIGN)[seed % 2], success=seed % 3 > 0)
        for seed in range(60)
    ]
    long = random_episode(60, 300, rich=True, id="long:1@a+b=", task=MARKUP, metadata=METADATA)
    return [replace(episode, thumbnails=[Thumbnail(0, 0, PNG)]) for episode in [*short, long]]
