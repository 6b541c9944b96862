import numpy as np
import pytest
from msgspec.structs import replace

from setle_encoder.evaluation import ablations
from setle_encoder.evaluation.clustering import paper_protocol, score
from setle_encoder.evaluation.embedders import baselines
from setle_encoder.evaluation.retrieval import Examination, Retrieval
from setle_encoder.training import clips
from setle_encoder.training.corpus import Corpus
from tests.training.toys import toy_episodes


def test_neither_length_nor_reward_nor_ending_gives_the_outcome_away():
    corpus = Corpus.of(toy_episodes(600, signal=0))
    examination = Examination(corpus, *corpus.split(np.arange(len(corpus))))

    def cheat(seen):
        paid = np.bincount(
            np.arange(len(seen.ends)).repeat(seen.lengths), corpus.steps[seen.steps, -1], len(seen.ends)
        )
        return np.stack(
            [seen.lengths, paid * seen.rewarded, seen.ends == corpus.lengths[seen.episodes]], axis=1
        )

    for embed in cheat, baselines(corpus)["length"]:
        scores = examination.grade(embed)
        assert (scores.outcome, scores.moment_outcome) == pytest.approx((0.5, 0.5), abs=0.1)


def test_an_embedder_that_knows_the_labels_gets_full_marks(corpus, sides):
    def oracle(seen):
        cues = corpus.states[corpus.first_states[seen.episodes] + seen.ends, 4]
        return np.stack([10 * corpus.classes[seen.episodes], cues], axis=1)

    assert Examination(corpus, *sides).grade(oracle) == Retrieval(1, 1, 1, 1)


def test_the_clustering_scores_on_a_case_worked_by_hand():
    found = score(np.array([[0.0], [2], [10], [12]]), 2)
    assert found.silhouette == pytest.approx((9 / 11 + 7 / 9) / 2)
    assert (found.davies_bouldin, found.dunn) == pytest.approx((0.2, 5))


def test_the_papers_protocol_rewards_clumps_that_mean_nothing(corpus):
    rng = np.random.default_rng(0)
    clumps = np.eye(3)[rng.integers(3, size=len(corpus))] + rng.normal(0, 0.01, (len(corpus), 3))
    assert all(side.silhouette > 0.9 for side in paper_protocol(corpus, np.arange(len(corpus)), clumps, 0))


def test_damage_stays_within_each_episode(corpus):
    whole, rng = clips.wholes(corpus, np.arange(12)), np.random.default_rng(0)
    owners = np.arange(len(corpus)).repeat(corpus.lengths + 1)
    shuffled, thinned = ablations.with_states_shuffled(whole, rng), ablations.with_states_removed(whole, rng)
    assert sorted(shuffled.states) == whole.states.tolist() != shuffled.states.tolist()
    assert 0.6 <= len(thinned.states) / len(whole.states) < 0.7
    assert len(thinned.steps) == thinned.lengths.sum()
    for damaged in shuffled, thinned:
        assert owners[damaged.states].tolist() == damaged.episodes.repeat(damaged.lengths + 1).tolist()


@pytest.mark.parametrize(
    ("scores", "replaces"),
    [
        ((0.9, 0.7, 0.6, 0.6), True),
        ((0.89, 0.8, 0.7, 0.6), True),
        ((1.0, 1.0, 0.6, 0.5), False),
        ((0.8, 0.7, 0.9, 0.9), False),
    ],
)
def test_a_gain_on_episodes_does_not_pay_for_a_loss_on_moments_nor_the_reverse(scores, replaces):
    assert Retrieval(*scores).can_replace(Retrieval(0.9, 0.7, 0.6, 0.6)) is replaces


def test_an_encoder_that_could_not_be_graded_replaces_nothing():
    unknown = Retrieval(None, None, None, None)
    assert not unknown.can_replace(unknown)


def test_waiting_is_no_action_to_predict():
    def mostly_waiting(episode):
        steps = [
            replace(step, interaction=np.ones(2)) if index == 1 else replace(step, action=9)
            for index, step in enumerate(episode.steps)
        ]
        return replace(episode, steps=tuple(steps))

    corpus = Corpus.of(map(mostly_waiting, toy_episodes(600)))
    examination = Examination(corpus, *corpus.split(np.arange(len(corpus))))
    assert examination.grade(baselines(corpus)["length"]).moment_action == pytest.approx(0.5, abs=0.15)
