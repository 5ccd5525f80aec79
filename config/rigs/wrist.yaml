# Any two-axis wrist behind /joint_trajectory. `pan` spins the object anticlockwise as seen from
# its top, and `tilt` tips its top towards the camera. Limits are as for the rig `generic`.
format: 1
subject: object
command: trajectory
command_topic: joint_trajectory
