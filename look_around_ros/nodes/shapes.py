"""Points, lines and meshes as messages for RViz."""

from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import Point
from numpy.typing import ArrayLike, NDArray
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from look_around_ros.memory.surface import Surface
from look_around_ros.nodes import messages
from look_around_ros.results import cloud
from look_around_ros.results.gaze import CASING, COLOURS, Lines
from look_around_ros.results.viewpoints import box_edges

_LINE_RADIUS, _LAYER = 1.962, 0.004
_LINE_WIDTH, _CASING_WIDTH = 0.014, 0.032
_FINE_LINE, _LETTERS = 0.003, 0.035
_BOX = (80, 230, 120)
_GUESSED = (255, 190, 130)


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


def viewpoint_markers(lines: Lines, header: Header) -> list[Marker]:
    return [
        marker(Marker.LINE_STRIP, kind, header, line, colour, _FINE_LINE)
        for kind, colour in COLOURS.items()
        for line in lines[kind]
    ]


def surface_markers(surface: Surface, scale: float, header: Header) -> list[Marker]:
    """The mesh, whose guessed parts are pale orange, with its box and its size."""
    # RViz lights no mesh that has colours of its own.
    light = 0.75 + 0.25 * surface.normals @ np.array([0.48, 0.36, 0.8])
    shades = np.where(surface.seen[:, None], surface.colours, _GUESSED) * light[:, None]
    mesh = marker(Marker.TRIANGLE_LIST, "mesh", header, surface.vertices * scale, (255,) * 3, 1.0)
    corners = surface.faces.ravel().tolist()
    points, colours = mesh.points, [*map(rgba, shades.tolist())]
    mesh.points, mesh.colors = [points[n] for n in corners], [colours[n] for n in corners]

    box = surface.box
    edges = marker(Marker.LINE_LIST, "box", header, box_edges(box) * scale, _BOX, _FINE_LINE)
    size = marker(Marker.TEXT_VIEW_FACING, "size", header, np.zeros((0, 3)), _BOX, _LETTERS)
    x, y, z = np.multiply(box.centre, scale).tolist()
    size.pose.position = Point(x=x, y=y, z=z + box.size[2] * scale / 2 + 2 * _LETTERS)
    size.scale.x = _LETTERS / 3  # Of a space.
    millimetres = " x ".join(f"{1000 * side:.0f}" for side in box.size)
    size.text = f"{millimetres} mm" if surface.in_metres else "size unknown"
    return [mesh, edges, size]


def marker(
    shape: int,
    name: str,
    header: Header,
    points: NDArray[np.floating],
    colour: Sequence[float],
    size: float,
) -> Marker:
    """It is locked to its frame, so that RViz needs no transform from the time of its stamp."""
    result = Marker(header=header, ns=name, type=shape, frame_locked=True, color=rgba(colour))
    result.points = [Point(x=x, y=y, z=z) for x, y, z in points.tolist()]
    result.scale.x = size
    if shape not in (Marker.LINE_STRIP, Marker.LINE_LIST):
        result.scale.y = result.scale.z = size
    return result


def rgba(colour: Sequence[float]) -> ColorRGBA:
    red, green, blue = colour
    return ColorRGBA(r=red / 255, g=green / 255, b=blue / 255, a=1.0)


def replacing_all(markers: list[Marker], header: Header) -> MarkerArray:
    for number, each in enumerate(markers):
        each.id = number
    return MarkerArray(markers=[Marker(header=header, action=Marker.DELETEALL), *markers])
