# An object in the gripper of a Universal Robots arm, before a fixed, level camera. wrist_3 spins
# it and wrist_2 tips it towards the camera; the other four joints are held where they are.
# NOTHING CHECKS FOR COLLISIONS. Set the offsets to the angles at which the object stands upright,
# and narrow the limits to what is clear in your cell.
format: 1
subject: object
command: trajectory
# The first is the driver's default up to Kilted, and is gone in Lyrical. Only one can be active.
controller: scaled_joint_trajectory_controller joint_trajectory_controller
command_topic: "{controller}/joint_trajectory"
command_joints:
  [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint, wrist_2_joint, wrist_3_joint]
pan_joint: wrist_3_joint
tilt_joint: wrist_2_joint
pan_limits: [-180, 180]
tilt_limits: [-30, 30]
speed: 20
tolerance: 0.5
