import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("SETLE_REFERENCE_DATA")
    if not folder:
        pytest.skip("SETLE_REFERENCE_DATA is not set")
    assert (Path(folder) / "create").is_dir(), (
        f"SETLE_REFERENCE_DATA={folder} does not hold the reference data"
    )
    return Path(folder)
