import numpy as np
import pytest

from setle_encoder.training.corpus import Corpus
from setle_encoder.training.trainer import train
from tests.training.toys import THOROUGH, toy_episodes


@pytest.fixture(scope="session")
def corpus():
    return Corpus.of(toy_episodes(360))


@pytest.fixture(scope="session")
def sides(corpus):
    """The episodes that `trained` was given, and those that it never saw."""
    return corpus.split(np.arange(len(corpus)), salt=1)


@pytest.fixture(scope="session")
def trained(corpus, sides):
    return train(corpus, sides[0], THOROUGH)
