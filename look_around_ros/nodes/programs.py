"""ROS's own programs, which the package can do without."""

import os
from pathlib import Path

from ament_index_python.packages import PackageNotFoundError, get_package_prefix


def installed(package: str) -> Path | None:
    """The program that has its package's name."""
    try:
        return Path(get_package_prefix(package), "lib", package, package)
    except (PackageNotFoundError, OSError):  # The second, where no ROS 2 is sourced.
        return None


def rviz_obstacle() -> str | None:
    if not installed("rviz2"):
        return "RViz is not installed, or its ROS 2 is not sourced"
    if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return "there is no display"
    return None
