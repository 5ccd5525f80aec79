"""A robot in a 3D world, on a clock of its own. Radians, metres and seconds."""

import bisect
import itertools
import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from look_around_ros.errors import InputError, describe, unknown
from look_around_ros.geometry.neck import Array
from look_around_ros.rig.frame import Frame, Pixels
from look_around_ros.settings.graph import Graph
from look_around_ros.settings.motion import Pose
from look_around_ros.settings.subjects import OBJECT
from look_around_ros.simulation.camera import SimulatedCamera
from look_around_ros.simulation.controller import Controller
from look_around_ros.simulation.physics.base import TIMEOUT, Base
from look_around_ros.simulation.physics.library import mujoco
from look_around_ros.simulation.physics.placement import Box, Placement
from look_around_ros.simulation.physics.rendering import Renderer, Snapshot, metres
from look_around_ros.simulation.physics.robot import BASE_JOINTS, PREFIX, Robot, body_name
from look_around_ros.simulation.physics.scenery import Scenery, check_pose
from look_around_ros.worlds.scene_files import sample_or_file

THE_OBJECT = "object"
_LONGEST_STEP = 0.0025
_STIFFNESS = 100.0
"""Each servo's natural frequency. Critically damped, it lags its setpoint by 2 / this seconds."""
_REMEMBERED = 0.75
_UNSEEN_DIGITS = 5
_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))


def open_world(world: str, **settings: Any) -> "World":
    """Takes the settings of `look-around run`, such as `sim_robot` and `scene`."""
    return World(Graph.build({"world": world, **settings}))


class World:
    """All that it says is the truth, in the frame `odom`: where the robot's root link began."""

    def __init__(self, graph: Graph) -> None:
        if not (graph.world and graph.simulation):
            raise InputError("a 3D world needs the setting world")
        self.rig, self.settings, setup = graph.rig, graph.simulation, graph.world.setup
        renderer: Any = Renderer()  # It takes snapshots for poses.
        self._renderer: Renderer = renderer
        calibration = SimulatedCamera(self.rig, self.settings, renderer).calibration
        self.lens, self._size = calibration.lens, calibration.size
        self.robot, self.scenery = Robot(self.rig, graph.world), Scenery(setup.scenery)
        spec, scene = self.scenery.spec, self.settings.scene
        spec.attach(self.robot.spec(), prefix=PREFIX, frame=spec.worldbody.add_frame())
        path = sample_or_file(scene, OBJECT) if scene else None
        self.carrier = setup.carrier
        """The link that carries the object, if any."""
        carrier = body_name(setup.carrier) if setup.carrier else "world"
        self.scenery.add_mesh(THE_OBJECT, path, setup.spot, self.settings.up, carrier, setup.hangs)
        self.time, self._base = 0.0, Base()
        self._held = {s.joint: s.clamp(setup.start.get(s.joint, 0.0)) for s in self.robot.servos}
        self._past: deque[tuple[float, Array]] = deque()
        self._data: Any = None
        self._compile()
        self.controller = Controller(self.rig, self.angles)

    @property
    def angles(self) -> dict[str, float]:
        return dict(zip(self._held, self._data.qpos[self._joints].tolist(), strict=True))

    @property
    def base_velocity(self) -> Array:
        """Forward, left and turning."""
        x, y, turn = self._data.qvel[self._wheels]
        return np.append(((x, y, 0) @ self.link(self.robot.root).rotation)[:2], turn)

    def link(self, name: str) -> Placement:
        body = self._data.body(body_name(name))
        return Placement(body.xpos.copy(), body.xmat.reshape(3, 3).copy())

    @property
    def camera(self) -> Placement:
        """Its optical frame."""
        return self.link(self.rig.camera_frame)

    def box(self, name: str = THE_OBJECT) -> Box:
        if name not in self.scenery.present:
            raise unknown("thing", name, self.scenery.present)
        model, body = self._model, self._data.body(self.scenery.things[name].name)
        axes, points = body.xmat.reshape(3, 3).copy(), []
        for index in np.flatnonzero(model.geom_bodyid == body.id):
            geom, mesh = self._data.geom(index), model.geom_dataid[index]
            own = model.geom_aabb[index, :3] + _CORNERS * model.geom_aabb[index, 3:]
            if model.geom_type[index] == mujoco.mjtGeom.mjGEOM_PLANE:
                own = _CORNERS * (*model.geom_size[index, :2], 0)
            elif model.geom_type[index] == mujoco.mjtGeom.mjGEOM_MESH:
                own = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
            points.append((own @ geom.xmat.reshape(3, 3).T + geom.xpos) @ axes)
        low, high = np.vstack(points).min(0), np.vstack(points).max(0)
        return Box(Placement(axes @ (low + high) / 2, axes), high - low)

    def frame(self) -> Frame:
        """What a perfect camera sees now, with its depth and its true pose."""
        snapshot = self.past()(0.0)
        pixels, depth = self._renderer.view(snapshot, self.lens, self._size)
        (pan, tilt, roll), (x, y, z) = snapshot, snapshot.state[:3]
        return Frame(
            pixels.copy(),
            Pose(pan, tilt),
            self.lens,
            self.time,
            base_frame="odom",
            roll=roll,
            position=(x, y, z),
            depth=metres(depth),
        )

    def panorama(self, height: int = 512, point: Sequence[float] | None = None) -> Pixels:
        """All round `point`, or round the camera, without the robot."""
        centre = self.camera.position.tolist() if point is None else point
        return self._renderer.panorama(self.past()(0.0), centre, height)

    def past(self) -> Callable[[float], Snapshot]:
        """Gives the world as it was so many seconds before this call, also on another thread."""
        model, now, (times, states) = self._model, self.time, zip(*self._past, strict=True)

        def before(seconds: float) -> Snapshot:
            after = min(bisect.bisect_left(times, now - seconds), len(times) - 1)
            state = states[after]
            if after:
                share = (times[after] - now + seconds) / (times[after] - times[after - 1])
                state = state + share * (states[after - 1] - state)
            return Snapshot(model, tuple(state.round(_UNSEEN_DIGITS).tolist()))

        return before

    def go(self, angles: Mapping[str, float], seconds: float = 1.0) -> None:
        """Turn the joints to `angles` in `seconds`, and let them come to rest."""
        for name in angles.keys() - self.rig.joints:
            raise unknown("joint", name, self.rig.joints)
        self.controller.go(angles, self.angles, seconds)
        self.advance(seconds + 0.3)

    def drive(self, forward: float, turn: float, seconds: float = TIMEOUT, left: float = 0) -> None:
        """Command the base's velocities for the next `seconds` that the world advances."""
        if not self.robot.drives:
            raise InputError("only the room's robot can drive")
        self._base.command(forward, left, turn, seconds)

    def advance(self, seconds: float) -> None:
        if seconds < 1e-9:
            return
        model, data, steps = self._model, self._data, math.ceil(seconds / _LONGEST_STEP - 1e-9)
        model.opt.timestep = step = seconds / steps
        for _ in range(steps):
            self.controller.advance(step)
            wanted, held = self.controller.setpoints, self._held
            for servo in self.robot.servos:
                if servo.joint in wanted:
                    goal, reach = servo.clamp(wanted[servo.joint].angle), servo.speed * step
                    held[servo.joint] += min(max(goal - held[servo.joint], -reach), reach)
            data.ctrl[: len(held)] = list(held.values())
            if self.robot.drives:
                self._base.advance(step, data.qpos[self._wheels])
                data.ctrl[len(held) :] = self._base.setpoints
            mujoco.mj_step2(model, data)
            self.time += step
            self._take_stock()

    def set_light(self, name: str, gain: float | Sequence[float]) -> None:
        """So many times as bright as it was made: one number, or red, green and blue."""
        self.scenery.set_light(name, np.broadcast_to(gain, 3).tolist())
        self._compile()

    def add(
        self,
        name: str,
        shape: str | Path,
        position: Sequence[float],
        size: Sequence[float] = (0.1, 0.1, 0.1),
        colour: Sequence[float] = (0.8, 0.1, 0.1),
        quaternion: Sequence[float] = (0, 0, 0, 1),
    ) -> None:
        """A box, sphere or cylinder centred on `position`, or a mesh's Path that stands there."""
        check_pose(position, quaternion)
        if isinstance(shape, Path):
            self.scenery.add_mesh(name, shape, position)
        else:
            self.scenery.add_shape(name, shape, position, size, colour)
        self.move(name, position, quaternion)

    def move(
        self, name: str, position: Sequence[float], quaternion: Sequence[float] | None = None
    ) -> None:
        """Put the thing's own origin there, within the link that carries it if one does."""
        self.scenery.move(name, position, quaternion)
        self._compile()

    def set_present(self, name: str, present: bool) -> None:
        """Take a thing away, or put it back."""
        self.scenery.show(name, present)
        self._compile()

    def _compile(self) -> None:
        """A model is never changed, so that a snapshot of it stays true."""
        try:
            model = self.scenery.spec.compile()
        except ValueError as error:
            raise InputError(f"MuJoCo cannot build this world: {describe(error)}") from error
        inertias = model.dof_M0[model.jnt_dofadr[model.actuator_trnid[:, 0]]]
        model.actuator_gainprm[:, 0] = inertias * _STIFFNESS**2
        model.actuator_biasprm[:, 1:3] = -np.outer(inertias, (_STIFFNESS**2, 2 * _STIFFNESS))
        self._joints, self._wheels = (
            [model.joint(PREFIX + name).qposadr[0] for name in names]
            for names in (self._held, BASE_JOINTS if self.robot.drives else ())
        )
        data = mujoco.MjData(model)
        data.qpos[self._joints] = list(self._held.values())
        if self._data:
            data.qpos, data.qvel = self._data.qpos, self._data.qvel
            self._past.pop()
        self._model, self._data, self._eye = (
            model,
            data,
            data.body(body_name(self.rig.camera_frame)),
        )
        self._take_stock()

    def _take_stock(self) -> None:
        mujoco.mj_step1(self._model, self._data)
        state = np.concatenate([self._eye.xpos, self._eye.xmat, self._data.qpos])
        self._past.append((self.time, state))
        while self._past[0][0] < self.time - _REMEMBERED:
            self._past.popleft()
