import asyncio
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from msgspec.structs import replace

from setle import Objects, State, Step, Window
from setle.errors import InvalidInput, SchemaMismatch
from setle.sizes import Sizes
from setle_encoder.hosting import EMBEDDING_SIZE
from setle_encoder.local import LocalHost
from setle_encoder.set_encoder import batches, weights
from setle_encoder.set_encoder.seeded import seeded_weights
from tests.support.encoders import random_ref, ref_of, untrained_ref
from tests.support.episodes import random_episode

RICH = Sizes().admit(random_episode(0, rich=True))


@pytest.mark.parametrize("batch_rows", [1, 50, 200, batches.BATCH_ROWS])
def test_episodes_equal_their_windows_however_they_are_cut(batch_rows):
    host, encoder = LocalHost(), random_ref(RICH)
    episodes = [
        random_episode(seed, steps=steps, objects=seed % 4, rich=seed % 3 > 0)
        for seed, steps in enumerate([1, 40, 2, 3, 9, 4, 1])
    ]
    encoded = batches.encode_episodes(host.load(encoder, episodes), episodes, batch_rows)
    for episode, (whole, moments) in zip(episodes, encoded, strict=True):
        expected = [host.encode(encoder, episode.moment(step)) for step in range(len(episode.states))]
        np.testing.assert_allclose(moments, expected, atol=1e-5)
        np.testing.assert_allclose(whole, host.encode(encoder, episode), atol=1e-5)


def test_no_episodes_give_no_embeddings():
    assert LocalHost().encode_episodes(untrained_ref(), []) == []


@pytest.mark.parametrize("value", [0.0, 1e-40, 3e38, -3e38])
@pytest.mark.parametrize("weight", [None, 0.0, weights.LARGEST_WEIGHT])
def test_extreme_inputs_and_weights_give_unit_vectors(value, weight):
    state = State([value] * 8, Objects(np.full((1024, 16), value), np.full((1024, 2), value)))
    step = Step(action=0, reward=value, params=[value] * 2, interaction=[value] * 6, participants=range(1024))
    encoder, rng = untrained_ref(), np.random.default_rng(0)
    if weight is not None:
        signs = {name: np.sign(rng.normal(size=old.shape)) for name, old in seeded_weights(RICH).items()}
        encoder = ref_of(
            weights.save({name: np.float32(weight * sign) for name, sign in signs.items()}, RICH)
        )
    embedding = LocalHost().encode(encoder, Window([state] * 4, [step] * 3))
    assert (embedding.shape, embedding.dtype) == ((EMBEDDING_SIZE,), np.float32)
    assert np.linalg.norm(embedding) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("objects", [0, 3])
def test_sizes_of_kinds_that_a_window_lacks_do_not_change_it(objects):
    host, window = LocalHost(), random_episode(0, objects=objects)
    own = Sizes().admit(window)
    for first in untrained_ref(own), random_ref(own):
        later = first._replace(sizes=own.merge(RICH))
        np.testing.assert_array_equal(host.encode(first, window), host.encode(later, window))


def test_trained_weights_encode_kinds_that_they_never_saw():
    host, window, known = LocalHost(), random_episode(0, rich=True), Sizes(state=8)
    seeded = host.encode(ref_of(weights.untrained(known)), window)
    np.testing.assert_array_equal(seeded, host.encode(untrained_ref(), window))
    other = Window(window.states, [replace(step, params=[5, 5]) for step in window.steps])
    assert host.encode(random_ref(known), window) @ host.encode(random_ref(known), other) < 0.999


def test_another_seed_is_another_encoder():
    host, window = LocalHost(), random_episode(0)
    first, second = (host.encode(ref_of(weights.untrained(RICH, seed)), window) for seed in (0, 1))
    assert abs(first @ second) < 0.5


def test_the_untrained_encoder_never_changes_under_its_id():
    """Stored embeddings carry that id. If this fails, `UNTRAINED` needs a new one."""
    state = State([0.1, 0.9], Objects([[1, 0, 0], [0, 1, 2]], [[0.2, 0.5], [3, 1]]))
    step = Step(action=2, reward=1.0, params=[0.5], interaction=[1, -1], participants=(1,))
    embedding = LocalHost().encode(untrained_ref(), Window([state, State([0.3, 0.7])], [step]))
    np.testing.assert_allclose(embedding[:4], [0.004869, 0.009551, -0.271874, 0.099051], atol=1e-5)


def test_wrong_sizes_and_wrong_weights_are_refused():
    host, window, trained = LocalHost(), random_episode(0), random_ref(Sizes(state=9))
    with pytest.raises(SchemaMismatch, match=r"states\[0\].features"):
        host.encode(untrained_ref(Sizes(state=9)), window)
    with pytest.raises(SchemaMismatch, match="state"):
        host.encode(trained._replace(sizes=Sizes()), window)
    with pytest.raises(InvalidInput, match="are those of"):
        host.encode(random_ref(RICH)._replace(fetch=trained.fetch), window)


def test_it_keeps_the_versions_that_were_used_last():
    host, window, fetched = LocalHost(capacity=2), random_episode(0), []
    refs = [random_ref(RICH, seed) for seed in range(3)]
    for index in 0, 1, 0, 2, 0, 1:
        host.encode(refs[index]._replace(fetch=lambda i=index: fetched.append(i) or refs[i].fetch()), window)
    assert fetched == [0, 1, 2, 1]


def test_weights_are_never_fetched_on_the_event_loop():
    host, window, encoder, threads = LocalHost(), random_episode(0), random_ref(RICH), []
    watched = encoder._replace(fetch=lambda: threads.append(threading.current_thread()) or encoder.fetch())
    np.testing.assert_array_equal(
        asyncio.run(host.encode_async(watched, window)), host.encode(watched, window)
    )
    assert len(threads) == 1
    assert threads[0] is not threading.current_thread()


def test_threads_share_a_host():
    host, windows = LocalHost(), [random_episode(seed, steps=1 + seed % 5) for seed in range(100)]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lambda window: host.encode(untrained_ref(), window), windows))
    np.testing.assert_array_equal(together, [host.encode(untrained_ref(), window) for window in windows])


def test_serving_on_the_cpu_does_not_import_torch():
    script = (
        "import sys; from setle_encoder.worker.app import Worker; "
        "Worker(None, 1, 1).check(); sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
