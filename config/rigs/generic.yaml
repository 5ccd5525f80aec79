# Any head behind /joint_trajectory, with joints `pan` and `tilt`. It has no limits of its own:
# give pan_limits and tilt_limits, or publish /robot_description.
format: 1
command: trajectory
command_topic: joint_trajectory
joint_states_topic: joint_states
image_topic: image_raw
camera_info_topic: camera_info
