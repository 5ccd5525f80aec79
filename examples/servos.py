"""A USB camera or an RTSP stream on two hobby servos, on a Raspberry Pi.

pip install gpiozero
python examples/servos.py 0
python examples/servos.py rtsp://CAMERA/stream
"""

import sys
import time

import cv2
from gpiozero import AngularServo

from look_around_ros import Budget, Head, Lens, look


class Servos:
    # Measure these on your own rig. Pan is positive to the left, and tilt upwards.
    lens = Lens.from_fov(60, 45)
    head = Head.from_degrees(pan=(-90, 90), tilt=(-30, 45), speed=300)

    def __init__(self, camera):
        self.video = cv2.VideoCapture(int(camera) if camera.isdigit() else camera)
        if not self.video.isOpened():
            sys.exit("cannot open the camera")
        self.pan = AngularServo(17, initial_angle=None)
        self.tilt = AngularServo(27, initial_angle=None)

    def move_to(self, pose):
        self.pan.angle, self.tilt.angle = (round(angle, 3) for angle in pose.degrees())
        time.sleep(0.6)  # A servo does not say when it is there, and 180 degrees take this long.

    def grab(self):
        ok, picture = self.video.read()
        return picture[..., ::-1] if ok else None  # OpenCV gives BGR.


if __name__ == "__main__":
    camera = sys.argv[1] if len(sys.argv) > 1 else "0"
    look(Servos(camera), budget=Budget(glimpses=5), out="out", verbose=True)
