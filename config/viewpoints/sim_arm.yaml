# Viewpoints of an arm, from `look-around teach`. Angles are in degrees.
# The arm may go either way between the two of a move, STRAIGHT IN JOINT SPACE.
# Nothing checks for collisions.
format: 1
joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint, wrist_2_joint,
  wrist_3_joint]
viewpoints:
  side1:
    angles: [-135.0, 48.1, -13.45, 0.0, -109.65, 0.0]
    turn: 135.0
    elevation: 15.0
  side2:
    angles: [-90.0, 78.25, -66.37, 0.0, -71.88, 0.0]
    turn: 90.0
    elevation: 30.0
  side3:
    angles: [-45.0, 48.1, -13.45, 0.0, -109.65, 0.0]
    turn: 45.0
    elevation: 15.0
  side4:
    angles: [0.0, 78.25, -66.37, 0.0, -71.88, 0.0]
    turn: 0.0
    elevation: 30.0
  side5:
    angles: [45.0, 48.1, -13.45, 0.0, -109.65, 0.0]
    turn: -45.0
    elevation: 15.0
  side6:
    angles: [90.0, 48.1, -13.45, 0.0, -109.65, 0.0]
    turn: -90.0
    elevation: 15.0
  side7:
    angles: [135.0, 48.1, -13.45, 0.0, -109.65, 0.0]
    turn: -135.0
    elevation: 15.0
  side8:
    angles: [180.0, 78.25, -66.37, 0.0, -71.88, 0.0]
    turn: -180.0
    elevation: 30.0
  high1:
    angles: [-90.0, 107.73, -120.84, 0.0, -16.9, 0.0]
    turn: 90.0
    elevation: 60.0
  high2:
    angles: [90.0, 107.73, -120.84, 0.0, -16.9, 0.0]
    turn: -90.0
    elevation: 60.0
moves:
- [side1, side2]
- [side2, side3]
- [side3, side4]
- [side4, side5]
- [side5, side6]
- [side6, side7]
- [side7, side8]
- [side2, high1]
- [side6, high2]
