"""The worker's parts in this process. The accelerator's path runs on torch's device "cpu"."""

import asyncio

import numpy as np
import pytest

from setle.errors import InvalidInput
from setle.sizes import Sizes
from setle_encoder.local import LocalHost
from setle_encoder.worker.devices import choose_accelerator
from setle_encoder.worker.lanes import SMALLEST_ACCELERATED_BATCH, StepLane
from tests.support.encoders import untrained_ref
from tests.support.episodes import random_episode


def test_a_lone_window_runs_at_the_next_turn_and_a_crowd_as_one_batch():
    windows = [random_episode(seed, steps=3) for seed in range(SMALLEST_ACCELERATED_BATCH)]
    default, encoder = LocalHost(), untrained_ref(Sizes().admit(windows[0]))
    lane = StepLane([default, LocalHost("cpu")], limit=100)

    async def scenario():
        await lane.encode(encoder, windows[0])
        lone = asyncio.create_task(lane.encode(encoder, windows[0]))
        for _ in range(3):  # the request starts, its batch runs, the request ends
            await asyncio.sleep(0)
        assert lone.done()
        return await asyncio.gather(*(lane.encode(encoder, window) for window in windows))

    embeddings = asyncio.run(scenario())
    assert (lane.windows, lane.batches) == (2 + len(windows), 3)
    np.testing.assert_allclose(embeddings, [default.encode(encoder, window) for window in windows], atol=1e-5)


def test_the_device_is_what_torch_finds_unless_one_is_named():
    import torch

    there = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    assert choose_accelerator("auto") == next((name for name in there if there[name]), None)
    assert choose_accelerator("cpu") is None
    for missing in ["tpu", *(name for name in there if not there[name])]:
        with pytest.raises(InvalidInput, match=missing):
            choose_accelerator(missing)
