# FLIR PTU-D46 under flir_ptu_driver, which takes exactly pan then tilt, each with a speed.
# The driver's own settings turn the unit's limits off. Its tilt ends at -46.6 degrees.
format: 1
command: joint_state
command_topic: ptu/cmd
pan_joint: ptu_pan
tilt_joint: ptu_tilt
pan_limits: [-158.9, 158.9]
tilt_limits: [-46.5, 29.7]
speed: 45
failed_reading: -1.0
base_frame: ptu_base_link
