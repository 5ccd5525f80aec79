# A head behind ros2_control's joint_trajectory_controller, as most Dynamixel heads are.
# Give `controller`, and the joints' names if they differ. Limits come from /robot_description.
format: 1
command: trajectory
command_topic: "{controller}/joint_trajectory"
