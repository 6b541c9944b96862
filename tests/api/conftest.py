import contextlib

import pytest

from setle_encoder.local import LocalHost
from setle_memory.api.app import create_app
from setle_memory.core.engine import Engine
from setle_memory.stores.sqlite import SqliteStore
from tests.support.http import served


@pytest.fixture
def engine(tmp_path):
    with contextlib.closing(Engine(SqliteStore(tmp_path), LocalHost())) as engine:
        yield engine


@pytest.fixture
def small_server(engine):
    """Serves `engine` from this process, with two places in each queue."""
    with served(create_app(engine, queue_limit=2)) as url:
        yield url
