import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("MPLBACKEND", "Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

TESTS = Path(__file__).parent


@pytest.fixture(scope="session")
def reference():
    """The folder of values from independent programs."""
    return TESTS / "reference"


@pytest.fixture(scope="session")
def shared():
    """The folder of real recordings beside the checkout."""
    folder = TESTS.parents[1] / "shared"
    if not folder.is_dir():
        pytest.skip("needs real data in ../shared, which is not distributed with the project")
    return folder
