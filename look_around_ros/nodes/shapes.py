"""Points and lines as messages for RViz."""

import numpy as np
from geometry_msgs.msg import Point
from numpy.typing import ArrayLike, NDArray
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from look_around_ros.nodes import messages
from look_around_ros.results import cloud
from look_around_ros.results.gaze import CASING, COLOURS, Lines

_LINE_RADIUS, _LAYER = 1.93, 0.006
_LINE_WIDTH, _CASING_WIDTH = 0.014, 0.032


def point_cloud(points: NDArray[np.float32], header: Header) -> PointCloud2:
    """Of rows with the first few `cloud.FIELDS`."""
    count, columns = points.shape
    fields = [
        PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
        for index, name in enumerate(cloud.FIELDS[:columns])
    ]
    size = {"height": 1, "width": count, "point_step": 4 * columns, "row_step": points.nbytes}
    dense = bool(np.isfinite(points).all())
    return PointCloud2(
        header=header, fields=fields, is_dense=dense, data=messages.as_bytes(points), **size
    )


def gaze_markers(lines: Lines, centre: ArrayLike, header: Header) -> list[Marker]:
    """Just inside the sphere, each on a dark casing."""
    markers = []
    for layer, (kind, colour) in enumerate(COLOURS.items()):
        radius = _LINE_RADIUS - 2 * layer * _LAYER
        for line in lines[kind]:
            behind, front = (line * r + np.asarray(centre) for r in (radius, radius - _LAYER))
            markers.append(
                marker(Marker.LINE_STRIP, "casing", header, behind, CASING, _CASING_WIDTH)
            )
            markers.append(marker(Marker.LINE_STRIP, kind, header, front, colour, _LINE_WIDTH))
    return markers


def marker(
    shape: int,
    name: str,
    header: Header,
    points: NDArray[np.floating],
    colour: tuple[int, int, int],
    size: float,
) -> Marker:
    """It is locked to its frame, so that RViz needs no transform from the time of its stamp."""
    result = Marker(header=header, ns=name, type=shape, frame_locked=True, color=rgba(colour))
    result.points = [Point(x=x, y=y, z=z) for x, y, z in points.tolist()]
    result.scale.x = size
    if shape not in (Marker.LINE_STRIP, Marker.LINE_LIST):
        result.scale.y = result.scale.z = size
    return result


def rgba(colour: tuple[int, int, int]) -> ColorRGBA:
    red, green, blue = colour
    return ColorRGBA(r=red / 255, g=green / 255, b=blue / 255, a=1.0)


def replacing_all(markers: list[Marker], header: Header) -> MarkerArray:
    for number, each in enumerate(markers):
        each.id = number
    return MarkerArray(markers=[Marker(header=header, action=Marker.DELETEALL), *markers])
