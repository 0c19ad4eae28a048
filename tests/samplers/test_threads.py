import threading
import time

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


def test_results_keep_their_order_and_no_thread_is_left():
    before = threading.active_count()
    assert map_threads(lambda n: time.sleep(n % 3 / 1000) or -n, range(30), 4) == [
        *range(0, -30, -1)
    ]
    assert threading.active_count() == before


def test_work_within_work_takes_one_thread():
    free = thread_count(None)
    assert map_threads(lambda _: thread_count(None), range(8), 3) == [1] * 8
    assert thread_count(None) == free


@pytest.mark.parametrize("kind", [IndexError, KeyboardInterrupt])
def test_the_first_failure_is_raised_and_stops_the_rest(kind):
    started = []

    def work(item):
        started.append(item)
        time.sleep(0.05 * (item == 0))
        raise kind(item)

    with pytest.raises(kind, match="0"):
        map_threads(work, range(100), 2)
    assert len(started) <= 2
