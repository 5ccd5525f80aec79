# The bearing of a thing that was found, or of a change.
string FOUND=found
string CHANGE=change
string kind

# Pan is positive to the left, and tilt is positive up.
float64 pan_deg
float64 tilt_deg
float64 size_deg
# Higher is surer. From 0 to 1, unless your own detector scores otherwise.
float64 score
