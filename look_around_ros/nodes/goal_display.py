"""The focus and the findings in RViz, where a click changes the focus of the next look."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from geometry_msgs.msg import Point
from numpy.typing import NDArray
from std_msgs.msg import Header
from visualization_msgs.msg import Marker

from look_around_ros.errors import InputError
from look_around_ros.geometry import sphere
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.neck import Aim
from look_around_ros.goals.clicks import after_click
from look_around_ros.goals.focus import span
from look_around_ros.nodes import messages, shapes
from look_around_ros.nodes.base import GraphNode
from look_around_ros.results.gaze import CASING, outline
from look_around_ros.rig.finding import CHANGE, FOUND, Finding
from look_around_ros.rig.frame import Frame
from look_around_ros.settings.purpose import Region

_COLOURS = {"focus": (120, 160, 255), FOUND: (60, 255, 90), CHANGE: (255, 60, 50)}
_RADIUS, _LAYER, _WIDTH, _CASING_WIDTH, _LETTERS = 1.86, 0.006, 0.016, 0.036, 0.09
_LEAST_BOX, _MOST_BOX = 4.0, 120.0


class GoalDisplay:
    """All its methods are for the executor's thread."""

    def __init__(self, node: GraphNode) -> None:
        self._node = node
        self.regions = node.graph.purpose.regions
        """The focus of the next look: the graph's own, as clicks have changed it."""
        self._fixed_frame = node.rig.fixed_frame or node.rig.base_frame
        self._centre = np.zeros(3)
        self._shown: tuple[list[Region], list[Finding]] = self.regions, []
        self._markers = node.publisher("findings")
        node.listen("clicked_point", self._on_click)

    def show(
        self, frame: Frame | None, regions: Sequence[Region], findings: Sequence[Finding]
    ) -> None:
        """Round the camera of the latest `frame` that was given."""
        if frame:
            self._fixed_frame = frame.base_frame
            self._centre = np.array(frame.position or (0.0, 0.0, 0.0))
        before, self._shown = self._shown, (list(regions), list(findings))
        if any(before) or any(self._shown):
            self._draw()

    def _on_click(self, message: Any) -> None:
        if (frame := message.header.frame_id) not in ("", self._fixed_frame):
            raise InputError(
                f"it is in {frame[:40]}: set RViz's fixed frame to {self._fixed_frame}"
            )
        point = message.point
        self.regions = after_click(self.regions, [point.x, point.y, point.z] - self._centre)
        self._shown = self.regions, self._shown[1]
        self._draw()
        angles = " ".join(f"{angle:g}" for region in self.regions for angle in region)
        self._node.get_logger().info(f"the focus of the next look: {angles or 'none'}")

    def _draw(self) -> None:
        header, (regions, findings) = messages.header(0, self._fixed_frame), self._shown
        markers = [each for r in regions for each in self._line("focus", _border(r), header)]
        for finding in findings:
            side = min(max(finding.size_deg * 1.2, _LEAST_BOX), _MOST_BOX)
            axes = Aim(*np.radians([finding.pan_deg, finding.tilt_deg])).rotation().T
            box = outline(axes, Lens.from_fov(side, side))
            markers += self._line(finding.kind, box, header)
            markers.append(self._label(finding, box[4] + axes[2] * _LETTERS / 2, header))
        self._markers.publish(shapes.replacing_all(markers, header))

    def _line(self, kind: str, directions: NDArray[Any], header: Header) -> list[Marker]:
        behind, front = (directions * r + self._centre for r in (_RADIUS, _RADIUS - _LAYER))
        return [
            shapes.marker(Marker.LINE_STRIP, "casing", header, behind, CASING, _CASING_WIDTH),
            shapes.marker(Marker.LINE_STRIP, kind, header, front, _COLOURS[kind], _WIDTH),
        ]

    def _label(self, finding: Finding, direction: NDArray[Any], header: Header) -> Marker:
        colour, none = _COLOURS[finding.kind], np.zeros((0, 3))
        label = shapes.marker(Marker.TEXT_VIEW_FACING, "label", header, none, colour, _LETTERS)
        x, y, z = (direction * 0.95 * _RADIUS + self._centre).tolist()
        label.pose.position, label.scale.x = Point(x=x, y=y, z=z), _LETTERS / 3  # Of a space.
        label.text = f"{finding.kind} {finding.score:.2f}"
        return label


def _border(region: Region) -> NDArray[Any]:
    """[N, 3] a closed line of directions."""
    pan_from, _, low, high = region
    pans = np.linspace(pan_from, pan_from + span(region), 2 + int(span(region) / 4))
    tilts = np.linspace(low, high, 2 + int((high - low) / 4))
    sides: list[Any] = [(pans, low), (pans[-1], tilts), (pans[::-1], high), (pans[0], tilts[::-1])]
    angles = np.hstack([np.broadcast_arrays(*side) for side in sides])
    return sphere.directions(*torch.from_numpy(np.radians(angles))).numpy()
