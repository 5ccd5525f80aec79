# Any neck in `world:=room`. Its URDF says the rest.
format: 1
command: trajectory
command_topic: joint_trajectory
