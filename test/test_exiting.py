"""A program ends, with its own status and output, even if its last step never does."""

import subprocess
import sys
import time

import pytest

from look_around_ros import exiting

STUCK = """
import ctypes, sys
from look_around_ros import exiting
exiting._SECONDS = 1
def main():
    exiting.do_last(lambda: ctypes.PyDLL(None).sleep(100))  # PyDLL keeps the global lock.
    print("saved")
    return {status}
sys.exit(exiting.run_to_end(main))
"""


@pytest.mark.parametrize("status", [0, 2])
def test_a_stuck_last_step_loses_neither_status_nor_output(status):
    command = [sys.executable, "-c", STUCK.format(status=status)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=50)
    assert (result.returncode, result.stdout, result.stderr) == (status, "saved\n", "")


def test_a_last_step_that_ends_leaves_the_process_alive(monkeypatch):
    monkeypatch.setattr(exiting, "_SECONDS", 1)
    order = []

    def main():
        exiting.do_last(lambda: order.append("last"))
        order.append("main")
        return 3

    assert exiting.run_to_end(main) == 3
    time.sleep(1.2)
    assert order == ["main", "last"]
