"""sim_node: stands in for a rig's hardware, behind the hardware's own topics."""

import random
from collections import deque
from pathlib import Path
from typing import Any

from std_srvs.srv import SetBool

from look_around_ros.nodes.hardware import HardwareNode
from look_around_ros.rig.frame import Pixels
from look_around_ros.settings.graph import Graph
from look_around_ros.settings.subjects import SCENE
from look_around_ros.simulation.camera import SimulatedCamera, panorama_renderer
from look_around_ros.simulation.description import describe_rig
from look_around_ros.simulation.head import SimulatedHead
from look_around_ros.simulation.objects import ObjectRenderer
from look_around_ros.worlds.meshes import Mesh
from look_around_ros.worlds.scene_files import sample_or_file


class SimNode(HardwareNode):
    """A head in a panorama or with a mesh, unless `world` asks for a 3D one."""

    def __init__(self, graph: Graph | None = None, **options: Any) -> None:
        super().__init__(graph, **options)
        if self.graph.world:
            from look_around_ros.nodes.world import WorldTopics

            self.in_3d = WorldTopics(self)
            return
        rig = self.rig
        subject = rig.looks_at
        path = sample_or_file(self.settings.scene or subject.sample, subject)
        renderer = panorama_renderer(path) if subject.camera_turns else self._object_renderer(path)
        self.head = SimulatedHead(rig, self.settings)
        self.camera = SimulatedCamera(rig, self.settings, renderer, self.head.pose_before)
        self._random = random.Random(self.settings.sim_seed)
        self._in_flight: deque[tuple[float, int, Pixels]] = deque()
        self._advanced = self._exposed = self.rig_time()
        self.stand_in(describe_rig(rig, self.head), self._obey, self._tick)
        self.every(1 / self.settings.sim_rate, self._expose)

    def close(self) -> None:
        super().close()
        if self.graph.world:
            self.in_3d.close()

    def _object_renderer(self, path: Path) -> ObjectRenderer:
        """`object_present` stands in for the hand that takes the object away and puts it back."""
        name = self.settings.sim_backdrop
        backdrop = sample_or_file(name, SCENE) if name else None
        renderers = [
            ObjectRenderer(mesh, backdrop) for mesh in (None, Mesh(path, self.settings.up))
        ]

        def place(request: Any, response: Any) -> Any:
            self.camera.render, response.success = renderers[request.data], True
            return response

        self.create_service(SetBool, self.topic("object_present"), place)
        return renderers[True]

    def _obey(self, message: Any, joint: str) -> None:
        self._advance()
        self.head.obey(message, joint, self.now_ns())

    def _advance(self) -> None:
        now = self.rig_time()
        self.head.advance(now - self._advanced)
        self._advanced = now

    def _tick(self) -> None:
        while (
            self._in_flight and self._in_flight[0][0] + self.settings.sim_latency <= self.rig_time()
        ):
            _, exposed_ns, pixels = self._in_flight.popleft()
            self.publish_frame(pixels, self.camera.calibration, exposed_ns, self.now_ns())
        # After the frames, which would overwrite it in shared memory before a busy reader wakes.
        self._advance()
        self.publish_joints(self._advanced, self.head.angles, self.now_ns())

    def _expose(self) -> None:
        """The last row's exposure ends now. The frame's time is that of its middle."""
        if self.watched:
            self._advance()
            since, self._exposed = self._advanced - self._exposed, self._advanced
            half = (self.settings.sim_exposure + self.settings.sim_readout) / 2
            stamp = self.now_ns() - round(half * 1e9)
            pixels = self.camera.expose(self.head.pose, since)
            if self._random.random() >= self.settings.sim_drop:
                self._in_flight.append((self._exposed - half, stamp, pixels))
