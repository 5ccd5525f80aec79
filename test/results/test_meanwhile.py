import time

import pytest

from look_around_ros.results.meanwhile import written_meanwhile


def slowly():
    time.sleep(0.05)
    return b"picture"


def test_the_file_is_kept_when_the_block_fails(tmp_path):
    with pytest.raises(KeyError), written_meanwhile(tmp_path / "file", slowly):
        raise KeyError
    assert (tmp_path / "file").read_bytes() == b"picture"


def test_a_failed_write_reaches_the_caller(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OSError), written_meanwhile(tmp_path / "file" / "below", slowly):
        pass
