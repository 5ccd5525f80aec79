# A turntable that takes an absolute angle and reports none. Set `home` to let its first
# episode send it to 0: nothing can stop that move.
# Keep `speed` at or under what the motor really does: nothing else tells when it has arrived.
format: 1
subject: object
command: float
command_topic: turntable/command
pan_joint: turntable
pan_limits: [-180, 180]
fixed_tilt: 30
feedback: false
