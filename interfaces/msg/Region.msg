# A part of the view. Pan is positive to the left, and tilt is positive up.
float64 pan_from_deg
float64 pan_to_deg
float64 tilt_from_deg
float64 tilt_to_deg
