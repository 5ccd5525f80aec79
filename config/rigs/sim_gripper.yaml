# The arm of `world:=gripper`. Its last joint spins the object before the fixed camera.
format: 1
subject: object
command_joints:
  [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint, wrist_2_joint, wrist_3_joint]
pan_joint: wrist_3_joint
pan_limits: [-180, 180]
fixed_tilt: 10
camera_frame: fixed_camera_optical_frame
