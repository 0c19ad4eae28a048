import threading

import joblib
import numpy as np
import pytest

from steelyard._threads import map_threads, thread_count
from steelyard.over_sampling import SMOTE
from tests.samplers.helpers import blobs


def test_one_job_starts_no_thread(monkeypatch):
    X, y = blobs(40_000, 200, columns=30)
    expected = SMOTE(random_state=0, n_jobs=2).fit_resample(X, y)[0]
    monkeypatch.setattr(threading.Thread, "start", lambda _: pytest.fail("a thread started"))
    found = SMOTE(random_state=0, n_jobs=1).fit_resample(X, y)[0]
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_workers_share_the_cores(backend, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with joblib.Parallel(2, backend=backend) as parallel:
        shares = parallel(joblib.delayed(thread_count)(None) for _ in range(2))
    assert sum(shares) <= max(2, joblib.cpu_count())


def test_our_own_workers_start_no_more():
    assert map_threads(thread_count, [None, None], 2) == [1, 1]
