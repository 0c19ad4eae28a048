from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data is not beside this checkout")
    return folder


@pytest.fixture(params=["numpy", "compiled"])
def route(request, monkeypatch):
    """Run a test on each route of the neighbour search, whatever the size of its input."""
    from steelyard.neighbors import Search

    monkeypatch.setattr(Search, "pairs_so_far", -np.inf if request.param == "numpy" else np.inf)
