"""The shipped room and table, and the things and lights in them."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from look_around_ros.errors import InputError, unknown
from look_around_ros.files import shipped
from look_around_ros.simulation.physics.library import mujoco
from look_around_ros.simulation.physics.parts import read_parts

SHAPES = ("box", "sphere", "cylinder")
SAMPLE = "bottle"
_SAMPLE_HEIGHT = 0.17
_SHOWN, HIDDEN = 0, 4
"""Groups of geoms. MuJoCo draws those up to 2."""
_MOST_THINGS = 200


class Scenery:
    """Edits MuJoCo's description of a world, which must then be compiled anew."""

    def __init__(self, name: str) -> None:
        self.spec = mujoco.MjSpec.from_file(str(shipped("sim", "worlds", f"{name}.xml")))
        self.things = {body.name: body for body in self.spec.worldbody.bodies}
        self._lights = {
            light.name: (light.diffuse.copy(), light.ambient.copy()) for light in self.spec.lights
        }
        self._assets = 0
        for material in {SAMPLE, *(geom.material for geom in self.spec.geoms)}:
            if (path := shipped("sim", "textures", f"{material}.jpg")).is_file():
                with Image.open(path) as picture:
                    self._paint(material, np.asarray(picture))

    @property
    def lights(self) -> list[str]:
        return list(self._lights)

    @property
    def present(self) -> list[str]:
        return [name for name, body in self.things.items() if body.geoms[0].group != HIDDEN]

    def set_light(self, name: str, gains: Sequence[float]) -> None:
        if name not in self._lights:
            raise unknown("light", name, self._lights)
        if not all(0 <= gain <= 10 for gain in gains):
            raise InputError("a light's red, green and blue must be between 0 and 10 times its own")
        light = self.spec.light(name)
        light.diffuse, light.ambient = (part * gains for part in self._lights[name])

    def show(self, name: str, present: bool) -> None:
        for geom in self._thing(name).geoms:
            geom.group = _SHOWN if present else HIDDEN
            geom.conaffinity = int(present and geom.classname.name == "solid")

    def move(
        self, name: str, position: Sequence[float], quaternion: Sequence[float] | None
    ) -> None:
        """`quaternion` is x, y, z, w. Without one, the thing stays turned as it is."""
        check_pose(position, (0, 0, 0, 1) if quaternion is None else quaternion)
        body = self._thing(name)
        body.pos = position
        if quaternion is not None:
            body.quat, body.alt.type = (
                np.roll(quaternion, 1),
                mujoco.mjtOrientation.mjORIENTATION_QUAT,
            )
        self.show(name, True)

    def add_shape(
        self,
        name: str,
        shape: str,
        position: Sequence[float],
        size: Sequence[float],
        colour: Sequence[float],
    ) -> None:
        if shape not in SHAPES:
            raise unknown("shape", shape, SHAPES)
        if len(size) != 3 or not all(1e-3 <= side <= 10 for side in size):
            raise InputError(f"the size of {name} must be three lengths from 0.001 to 10 metres")
        if len(colour) != 3 or not all(0 <= part <= 1 for part in colour):
            raise InputError(f"the colour of {name} must be red, green and blue from 0 to 1")
        kinds, (x, y, z) = mujoco.mjtGeom, np.divide(size, 2)
        kind, halves = {
            "box": (kinds.mjGEOM_BOX, (x, y, z)),
            "sphere": (kinds.mjGEOM_ELLIPSOID, (x, y, z)),
            "cylinder": (kinds.mjGEOM_CYLINDER, (x, z, 0)),
        }[shape]
        self._new_body(name, position).add_geom(type=kind, size=halves, rgba=(*colour, 1))

    def add_mesh(
        self,
        name: str,
        path: Path | None,
        position: Sequence[float],
        up: str | None = None,
        carrier: str = "world",
        hangs: bool = False,
    ) -> None:
        """Without a `path`, the sample. The middle of its foot, or of its top, is at `position`."""
        parts = read_parts(path, up) if path else []
        body = self._new_body(name, position, carrier)
        assets, height = ([], 0.0) if parts else ([SAMPLE], _SAMPLE_HEIGHT)
        for part in parts:
            self._assets += 1
            assets.append(asset := f"part {self._assets}")
            height = max(height, part.vertices[:, 2].max())
            self._paint(asset, part.picture)
            self.spec.add_mesh(
                name=asset,
                uservert=part.vertices.ravel(),
                userface=part.faces.ravel(),
                usertexcoord=part.texels.ravel(),
                userfacetexcoord=part.texel_faces.ravel(),
                inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL,
            )
        for asset in assets:
            body.add_geom(
                type=mujoco.mjtGeom.mjGEOM_MESH,
                meshname=asset,
                material=asset,
                pos=(0, 0, -height if hangs else 0),
            )

    def _thing(self, name: str) -> Any:
        if name not in self.things:
            raise unknown("thing", name, self.things)
        return self.things[name]

    def _new_body(self, name: str, position: Sequence[float], carrier: str = "world") -> Any:
        if not name or name in self.things:
            raise InputError(f"a new thing needs a new name, not {name!r}")
        if len(self.things) >= _MOST_THINGS:
            raise InputError(f"a world holds at most {_MOST_THINGS} things: move one instead")
        self.things[name] = self.spec.body(carrier).add_body(name=f"thing/{name}", pos=position)
        return self.things[name]

    def _paint(self, name: str, picture: NDArray[np.uint8]) -> None:
        height, width = picture.shape[:2]
        texture = self.spec.add_texture(
            name=name, type=mujoco.mjtTexture.mjTEXTURE_2D, height=height, width=width
        )
        texture.data = picture.tobytes()
        material = self.spec.material(name) or self.spec.add_material(name=name)
        material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name


def check_pose(position: Sequence[float], quaternion: Sequence[float]) -> None:
    if len(position) != 3 or not all(abs(part) < 100 for part in position):
        raise InputError("a thing's position must be x, y and z, within 100 metres")
    if len(quaternion) != 4 or not 0.5 < math.hypot(*quaternion) < 2:
        raise InputError("a thing's orientation must be a unit quaternion")
