"""A day of patrol on a fake clock: memory and disk after every third hour.

    python benchmarks/patrol_day.py

A thing comes or goes every ten minutes. So that it is quick, rounds are an hour apart, and a rest
has a frame only every two minutes.
"""

import itertools
import sys
import tempfile
from pathlib import Path

sys.path += [str(Path(__file__).parents[1] / folder) for folder in ("test", "test/support")]

from changing import Scene, episode

from look_around_ros.goals.changes import patrol
from look_around_ros.settings.budget import Budget

DAY = 86400


def main():
    patrol._LONGEST_WAIT = 120.0
    scene, hours = (
        Scene([(25, -5, 8, at, at + 600) for at in range(600, DAY, 1200)]),
        itertools.count(3, 3),
    )
    with tempfile.TemporaryDirectory() as out:
        goal, due = patrol.Patrol(Path(out), 3600, 4000, sleeps=False), next(hours)

        def measure(frame):
            nonlocal due
            if frame.time >= 3600 * due:
                resident = int(Path("/proc/self/statm").read_text().split()[1]) * 4096
                sizes = [file.stat().st_size for file in Path(out).rglob("*") if file.is_file()]
                print(
                    f"{due} h: {goal.rounds} rounds, {goal.changes} changes, "
                    f"{resident / 1e6:.0f} MB resident, "
                    f"{sum(sizes) / 1e6:.1f} MB in {len(sizes)} files",
                    flush=True,
                )
                due = next(hours)

        episode(
            scene,
            Path(out, "day"),
            goal,
            Budget(seconds=DAY + 200),
            moving=True,
            on_glimpse=measure,
        )


if __name__ == "__main__":
    main()
