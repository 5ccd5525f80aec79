# The arm of `world:=arm`, among taught viewpoints.
format: 1
subject: object
command_joints:
  [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint, wrist_2_joint, wrist_3_joint]
viewpoints: ../viewpoints/sim_arm.yaml
depth_topic: depth/image_raw
