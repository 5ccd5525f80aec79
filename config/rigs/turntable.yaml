# A one-axis turntable. Set fixed_tilt to the camera's elevation over it.
format: 1
subject: object
command: trajectory
command_topic: joint_trajectory
pan_joint: turntable
pan_continuous: true
fixed_tilt: 30
