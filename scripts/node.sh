#!/bin/sh
# Installed under each node's name in lib/look_around_ros, where ROS looks for executables.
# bin/ holds the entry point, which pip and colcon both tie to the right interpreter.
exec "$(dirname "$0")/../../bin/look-around-node" "$(basename "$0")" "$@"
