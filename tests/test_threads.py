import threading
import time

import pytest

from steelyard._threads import map_threads, thread_count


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
