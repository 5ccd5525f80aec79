# The head of PAL Robotics' TIAGo, inside its URDF's soft limits.
format: 1
command: trajectory
controller: head_controller
command_topic: "{controller}/joint_trajectory"
pan_joint: head_1_joint
tilt_joint: head_2_joint
pan_limits: [-70.9, 70.9]
tilt_limits: [-55.9, 40.9]
speed: 45
image_topic: head_front_camera/rgb/image_raw
camera_info_topic: head_front_camera/rgb/camera_info
base_frame: torso_lift_link
