"""Publishing a belief for RViz."""

from typing import Any

import numpy as np
from geometry_msgs.msg import Point
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from look_around_ros.explorer import Explorer
from look_around_ros.nodes import messages
from look_around_ros.nodes.base import GraphNode
from look_around_ros.results import cloud, pictures
from look_around_ros.results.folder import EpisodeFolder
from look_around_ros.rig.frame import Frame
from look_around_ros.settings.motion import Head, Pose

_WHITE, _YELLOW, _CYAN = (1.0, 1.0, 1.0), (1.0, 0.78, 0.0), (0.0, 0.9, 1.0)


class Display:
    def __init__(self, node: GraphNode) -> None:
        self._frame = node.rig.base_frame
        names = ("belief", "seen", "uncertainty", "viewgrid", "cloud", "markers")
        self._publishers = {name: node.publisher(name) for name in names}
        self._poses: list[Pose] = []
        self._edges: list[list[list[float]]] = []

    def show(self, folder: EpisodeFolder, frame: Frame, explorer: Explorer, stamp_ns: int) -> None:
        """After `frame` was added to `folder`."""
        belief, header = folder.shown, messages.header(stamp_ns, self._frame)
        assert belief is not None
        earlier = len(folder.glimpses) - 1
        self._poses[earlier:], self._edges[earlier:] = [frame.pose], [cloud.frame_edge(frame)]
        shown = {
            "belief": messages.image(belief.pixels, header),
            "seen": messages.image(belief.seen * np.uint8(255), header),
            "uncertainty": messages.image(pictures.uncertainty(belief), header),
            "viewgrid": messages.image(folder.viewgrid(), header),
        }
        if explorer.subject.camera_turns:
            # A zero stamp takes the latest transform, so that a late RViz can still place them.
            shown["cloud"] = _cloud(cloud.points(belief), Header(frame_id=self._frame))
            shown["markers"] = self._markers(explorer.head)
        for name, message in shown.items():
            self._publishers[name].publish(message)

    def _markers(self, head: Head) -> MarkerArray:
        lines = [("gaze", cloud.gaze_path(self._poses, head), _CYAN)]
        lines += [("seen", edge, _WHITE) for edge in self._edges[:-1]]
        lines += [("latest", self._edges[-1], _YELLOW)]
        markers = [Marker(header=Header(frame_id=self._frame), action=Marker.DELETEALL)]
        for number, (kind, points, (r, g, b)) in enumerate(lines):
            marker = Marker(header=markers[0].header, ns=kind, id=number, type=Marker.LINE_STRIP)
            marker.points = [Point(x=x, y=y, z=z) for x, y, z in points]
            marker.color, marker.scale.x = ColorRGBA(r=r, g=g, b=b, a=1.0), 0.012
            if len(points) > 1:
                markers.append(marker)
        return MarkerArray(markers=markers)


def _cloud(points: Any, header: Header) -> PointCloud2:
    fields = [
        PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
        for index, name in enumerate(cloud.FIELDS)
    ]
    size = {
        "height": 1,
        "width": len(points),
        "point_step": 4 * len(fields),
        "row_step": points.nbytes,
    }
    dense = bool(np.isfinite(points).all())
    return PointCloud2(
        header=header, fields=fields, is_dense=dense, data=messages.as_bytes(points), **size
    )
