"""A ROS domain for each test, which no other test run on this machine uses meanwhile."""

import contextlib
import itertools
import os
import socket

import pytest

_turns = itertools.count(os.getpid())
_FIRST_PORT = 29_000
"""Above the ports that DDS takes for these domains."""


@contextlib.contextmanager
def own_domain():
    """A bound port is the claim, since it ends with the process, however that ends."""
    with socket.socket(type=socket.SOCK_DGRAM) as claim, pytest.MonkeyPatch.context() as patch:
        for domain in (30 + turn % 50 for turn in itertools.islice(_turns, 50)):
            with contextlib.suppress(OSError):
                claim.bind(("127.0.0.1", _FIRST_PORT + domain))
                break
        else:
            pytest.fail("every ROS domain for tests is in use")
        patch.setenv("ROS_DOMAIN_ID", str(domain))
        yield
