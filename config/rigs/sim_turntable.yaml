# The turntable of `world:=turntable`.
format: 1
subject: object
pan_joint: turntable
fixed_tilt: 25
