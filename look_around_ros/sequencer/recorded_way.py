"""Replaying the frames that a recording has between its glimpses."""

import itertools
from collections.abc import Callable, Iterator

from look_around_ros.bags.frames import RecordedGlimpse
from look_around_ros.explorer import Explorer
from look_around_ros.moving_explorer import MovingExplorer
from look_around_ros.results.folder import EpisodeFolder
from look_around_ros.rig.frame import Frame
from look_around_ros.signals import uninterrupted

_LOOK_AHEAD = 5


def has_frames_on_the_way(
    episode: Iterator[RecordedGlimpse],
) -> tuple[bool, Iterator[RecordedGlimpse]]:
    """Whether it has, going by its first moves, and all of it again."""
    first = list(itertools.islice(episode, _LOOK_AHEAD))
    return any(each.on_the_way for each in first), itertools.chain(first, episode)


def stops_of(
    episode: Iterator[RecordedGlimpse],
    explorer: Explorer,
    folder: EpisodeFolder,
    show: Callable[[Frame], None] | None = None,
) -> Iterator[Frame]:
    """The glimpses. Before each is given, the explorer and the folder get the way there."""
    for each in episode:
        if not each.on_the_way:
            yield each.frame
        elif isinstance(explorer, MovingExplorer) and explorer.see_on_the_way(each.frame):
            with uninterrupted():
                folder.add_on_the_way(each.frame)
            if show:
                show(each.frame)
