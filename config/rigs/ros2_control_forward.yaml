# A head behind ros2_control's forward position controller. It does not interpolate, so the driver
# node streams setpoints. Give `controller`, and `command_joints` if its order is not pan, tilt.
format: 1
command: array
command_topic: "{controller}/commands"
