import numpy as np
import pytest
from msgspec.structs import replace

import setle
from setle_encoder.set_encoder.module import SetEncoder
from setle_encoder.training import clips, graphs
from setle_encoder.training.corpus import Corpus
from setle_encoder.training.publishing import choose_episodes
from tests.support.encoders import random_weights
from tests.support.episodes import random_episode, walk
from tests.training.toys import toy_episode, toy_episodes


def test_clips_encode_as_the_records_that_agents_send():
    episodes = [
        random_episode(0, steps=2, objects=0),
        random_episode(1, steps=7),
        random_episode(2, steps=5, rich=True),
        random_episode(3, steps=1, rich=True),
    ]
    corpus = Corpus.of(episodes)
    encoder = SetEncoder(corpus.labels.sizes, random_weights(corpus.labels.sizes, 1))
    owners, ends = np.array([(row, end) for row in range(4) for end in range(corpus.lengths[row] + 1)]).T
    batch = clips.joined(clips.wholes(corpus, np.arange(4)), clips.moments(corpus, owners, ends))
    records = episodes + [episodes[row].moment(end) for row, end in zip(owners, ends, strict=True)]
    expected = encoder.encode(records).embedding.detach().numpy()
    assert graphs.embed(encoder, corpus, batch) == pytest.approx(expected, abs=1e-5)


def test_a_masked_clip_encodes_as_one_that_was_never_paid():
    paid = random_episode(1)
    unpaid = replace(paid, steps=[replace(step, reward=0.0) for step in paid.steps])
    corpus = Corpus.of([paid, unpaid])
    batch = clips.up_to(corpus, np.array([0, 0, 1]), np.full(3, 6), rewarded=np.array([True, False, True]))
    shown, masked, never = graphs.embed(SetEncoder(corpus.labels.sizes), corpus, batch)
    assert masked == pytest.approx(never, abs=1e-6)
    assert shown != pytest.approx(never, abs=1e-3)


def test_the_split_is_by_content_and_stays_as_a_memory_grows(corpus):
    training, validation = corpus.split(np.arange(len(corpus)))
    assert sorted([*training, *validation]) == list(range(len(corpus)))
    assert 0.15 < len(validation) / len(corpus) < 0.25
    copies = Corpus.of([replace(toy_episode(seed), id=f"copy-{seed}") for seed in range(40)])
    assert copies.split(np.arange(40))[1].tolist() == validation[validation < 40].tolist()


def test_matched_episodes_have_equal_lengths_and_stop_before_the_goal():
    goal_then_more = walk(range(6), [0] * 5, 0.0, success=True)
    steps = [replace(step, reward=10.0 * (time == 2)) for time, step in enumerate(goal_then_more.steps)]
    corpus = Corpus.of(
        [
            replace(goal_then_more, steps=steps),
            walk(range(3), [0] * 2, 0.0),  # too short to be its partner
            walk(range(9), [0] * 8, 0.0),
            walk(range(9), [0] * 8, 0.0, task="other"),
        ]
    )
    kept, ends = clips.matched(corpus, np.arange(4), np.random.default_rng(0))
    assert (kept.tolist(), ends.tolist()) == ([0, 2], [2, 2])


def test_a_saved_corpus_loads_and_a_damaged_one_is_named(corpus, tmp_path):
    corpus.save(path := tmp_path / "corpus.safetensors")
    loaded, everything = Corpus.load(path), np.arange(len(corpus))
    assert (loaded.labels, loaded.fingerprint(everything)) == (corpus.labels, corpus.fingerprint(everything))
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(setle.UnsupportedFormat, match=r"corpus\.safetensors is damaged"):
        Corpus.load(path)


def test_a_large_memory_gives_the_newest_of_every_task_and_outcome(embedded):
    embedded.add_all(toy_episodes(60))
    embedded.add_all(replace(toy_episode(0), id=f"flood-{number}") for number in range(30))
    chosen = choose_episodes(embedded, most_steps=55)
    assert set(chosen[:6]) == {"flood-29", *(f"toy-{seed}" for seed in range(55, 60))}
    assert len(chosen) < 12
