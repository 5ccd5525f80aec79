"""The one loop of an episode, over a rig, a world or a recording."""
