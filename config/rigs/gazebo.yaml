# Gazebo's JointPositionController on each joint, with <topic> set to <joint>/cmd_pos and bridged
# as std_msgs/Float64. It overshoots and stops short. Launch with use_sim_time:=true.
format: 1
command: float
command_topic: "{joint}/cmd_pos"
tolerance: 4
settle: 0.8
