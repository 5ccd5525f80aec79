"""The line of progress that each glimpse gets."""

from look_around_ros.settings.motion import Pose


def progress_line(number: int, pose: Pose, expected_error: float | None) -> str:
    pan, tilt = (round(angle) for angle in pose.degrees())
    line = f"glimpse {number}: pan {pan:+d}, tilt {tilt:+d}"
    return line if expected_error is None else f"{line}, expected error {expected_error:.1f}"
