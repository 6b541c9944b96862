import numpy as np
import pytest
import torch
from msgspec.structs import astuple, replace

import setle
from setle_encoder.evaluation.embedders import baselines, of_encoder
from setle_encoder.evaluation.retrieval import Examination
from setle_encoder.training.corpus import Corpus
from setle_encoder.training.settings import Settings
from setle_encoder.training.trainer import train
from tests.support.episodes import random_episode, walk
from tests.training.toys import POOL, QUICK, toy_episodes


def test_training_beats_every_baseline_on_episodes_it_never_saw(corpus, sides, trained):
    examination = Examination(corpus, *sides)
    scores = np.array(astuple(examination.grade(of_encoder(trained.encoder, corpus))))
    assert scores.min() > 0.9
    for embed in baselines(corpus).values():
        assert (scores > astuple(examination.grade(embed))).all()


def test_shared_objects_get_learned_entries_and_new_ones_still_encode_well(trained):
    table = trained.encoder.project.object_table
    assert len(table.keys) == len(POOL)
    assert table.entries.norm(dim=1).min() > 0
    strangers = np.random.default_rng(5).normal(size=POOL.shape)
    mixed = Corpus.of(toy_episodes(120) + toy_episodes(60, first=1000, pool=strangers))
    scores = Examination(mixed, np.arange(120), np.arange(120, 180)).grade(of_encoder(trained.encoder, mixed))
    assert min(scores.task, scores.outcome) > 0.9


def test_one_seed_gives_one_file(corpus, sides):
    files = [train(corpus, sides[1], replace(QUICK, seed=seed)).encoder.save() for seed in (0, 0, 1)]
    assert files[0] == files[1] != files[2]


def test_an_interrupted_training_ends_as_an_unbroken_one(corpus, sides, tmp_path):
    def interrupt(epoch):
        if epoch.number == 2:
            raise KeyboardInterrupt

    settings, checkpoint, seen = replace(QUICK, epochs=4), tmp_path / "checkpoint.safetensors", []
    with pytest.raises(KeyboardInterrupt):
        train(corpus, sides[1], settings, checkpoint=checkpoint, on_epoch=interrupt)
    resumed = train(corpus, sides[1], settings, checkpoint=checkpoint, on_epoch=seen.append)
    assert [epoch.number for epoch in seen] == [3, 4]
    assert resumed.encoder.save() == train(corpus, sides[1], settings).encoder.save()

    train(corpus, sides[1][1:], settings, checkpoint=checkpoint, on_epoch=seen.append)
    assert [epoch.number for epoch in seen[2:]] == [1, 2, 3, 4]  # other episodes start afresh


def test_it_stops_once_validation_stalls(corpus, sides):
    result = train(corpus, sides[1], replace(QUICK, epochs=50, patience=3, learning_rate=0.0))
    assert (len(result.history), result.best.number) == (4, 1)


@pytest.mark.parametrize(
    "make",
    [
        lambda seed: random_episode(seed, rich=seed % 2 == 0, objects=seed % 3, success=seed % 4 < 2),
        lambda seed: random_episode(seed, steps=1),
        lambda seed: random_episode(seed, steps=2, success=False, task=f"task-{seed}"),
        lambda seed: walk([seed, seed + 1], [seed], 1e30 * (seed % 2)),
        lambda seed: random_episode(seed, steps=150 if seed < 3 else 2, success=seed % 2 == 0),
    ],
    ids=["mixed kinds", "one class", "a task each", "no objects", "long"],
)
def test_it_trains_and_grades_on_any_shape_of_memory(make):
    corpus, everything = Corpus.of(map(make, range(50))), np.arange(50)
    encoder = train(corpus, everything, QUICK).encoder
    assert all(torch.isfinite(weight).all() for weight in encoder.parameters())
    scores = Examination(corpus, *corpus.split(everything)).grade(of_encoder(encoder, corpus))
    assert all(score is None or 0 <= score <= 1 for score in astuple(scores))


def test_too_few_episodes_are_refused(corpus):
    with pytest.raises(setle.InvalidInput, match="setle collect"):
        train(corpus, np.arange(5), QUICK)


@pytest.mark.parametrize(
    ("name", "value"),
    [("margin", 0), ("margin", float("nan")), ("loss", "mse"), ("seed", 2**32), ("epochs", 0)],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(setle.InvalidInput, match=f"`{name}`"):
        Settings(**{name: value})


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_cuda_trains_as_the_cpu_does(corpus, sides):
    on_cpu, on_cuda = (train(corpus, sides[1], QUICK, device=device).best for device in ("cpu", "cuda"))
    assert on_cuda.validation_loss == pytest.approx(on_cpu.validation_loss, rel=0.01)
