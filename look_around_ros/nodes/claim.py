"""One graph to a namespace. On one machine that is known at once, where discovery takes seconds."""

import errno
import hashlib
import socket

from look_around_ros.errors import InputError

ANOTHER_GRAPH = "another graph runs in this namespace: end it, or give this one its own namespace"


def claim(domain: int, name: str) -> socket.socket:
    """The name is ours until the socket is closed, or the process ends, however it ends."""
    held = socket.socket(socket.AF_UNIX)
    try:
        held.bind(f"\0look_around_ros {domain} {hashlib.sha1(name.encode()).hexdigest()}")
    except OSError as error:
        if error.errno == errno.EADDRINUSE:  # Only Linux has such names at all.
            held.close()
            raise InputError(ANOTHER_GRAPH) from error
    return held
