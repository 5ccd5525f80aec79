# The arm of `world:=arm`. It hangs over the object, so its first joint takes the wrist camera round.
format: 1
subject: object
command_joints:
  [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint, wrist_2_joint, wrist_3_joint]
pan_joint: shoulder_pan_joint
pan_sign: -1
pan_limits: [-180, 180]
fixed_tilt: 30
depth_topic: depth/image_raw
