import math

import numpy as np
import pytest
import torch

from setle_encoder.training.losses import cross_view_loss, neighbour_loss, triplet_loss
from setle_encoder.training.sampling import Neighbours, Sampler
from tests.training.toys import QUICK, TASKS

EAST, NORTH, WEST = [1.0, 0.0], [0.0, 1.0], [-1.0, 0.0]


@pytest.mark.parametrize("margin", [0.2, 1.5])
def test_the_triplet_loss_is_equation_12(margin):
    loss = triplet_loss(torch.tensor([EAST, NORTH, WEST]), torch.tensor([0, 0, 1]), margin)
    from_east, from_north = max(0, math.sqrt(2) - 2 + margin), margin
    assert loss.item() == pytest.approx((from_east + from_north) / 2)


def test_a_batch_of_one_class_has_no_triplets():
    assert triplet_loss(torch.tensor([EAST, NORTH]), torch.tensor([0, 0]), 1.5).item() == 0


def test_the_cross_view_loss_is_equation_15():
    views = torch.tensor([EAST, NORTH])
    loss = cross_view_loss(3 * views, views, torch.tensor([0, 1]), temperature=0.5)
    assert loss.item() == pytest.approx(-math.log(math.e**2 / (math.e**2 + 1)))


def test_one_wanted_neighbour_nearby_is_enough():
    wanted = np.zeros((4, 4), bool)
    wanted[0, [1, 3]] = True
    neighbours = Neighbours(slice(None), ~np.eye(4, dtype=bool), wanted, weight=1, temperature=0.05)
    assert neighbour_loss(torch.tensor([EAST, EAST, NORTH, WEST]), neighbours) < 1e-6
    assert neighbour_loss(torch.tensor([EAST, WEST, NORTH, WEST]), neighbours) > 10


def test_a_batch_has_both_kinds_of_negative_and_windows_of_four_states(corpus):
    batch = Sampler(corpus, np.arange(len(corpus)), QUICK).draw(np.random.default_rng(0))
    assert np.bincount(batch.classes).tolist() == [2] * 2 * TASKS
    moments = batch.neighbours[-1].rows
    assert batch.clips.lengths[moments].max() == 3
    assert (batch.clips.ends[moments] <= corpus.endings[batch.clips.episodes[moments]]).all()
