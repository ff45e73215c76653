import signal
import threading
import time

import pytest

from pipelines.launch.side_by_side import side_by_side
from pipelines.launch.signals import handling


def endless(started, ended):
    def job():
        try:
            started.set()
            for _ in range(3000):
                time.sleep(0.01)
        except KeyboardInterrupt:
            ended.set()

    return job


def test_the_jobs_run_at_the_same_time():
    meeting = threading.Barrier(3)
    assert sorted(side_by_side([lambda: meeting.wait(30)] * 3)) == [0, 1, 2]


def fail():
    raise OSError("the disk is full")


def press_ctrl_c():
    # As with Polars' handler, the signal does not end the main thread's wait.
    time.sleep(0.2)
    signal.pthread_kill(threading.get_ident(), signal.SIGINT)
    for _ in range(3000):
        time.sleep(0.01)


@pytest.mark.parametrize(("event", "error"), [(fail, OSError), (press_ctrl_c, KeyboardInterrupt)])
def test_no_job_outlives_a_failure_or_ctrl_c(event, error):
    started, ended = threading.Event(), threading.Event()
    with handling(signal.SIGINT, signal.default_int_handler), pytest.raises(error):
        side_by_side([endless(started, ended), lambda: started.wait(30) and event()])
    assert ended.is_set()
