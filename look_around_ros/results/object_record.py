"""What an episode's folder holds of an object: its mesh, and the table of its views."""

from typing import Any

from look_around_ros.memory.base import Memory
from look_around_ros.memory.volume import VolumeMemory
from look_around_ros.results.object_mesh import mesh_facts, mesh_files
from look_around_ros.rig.frame import Frame
from look_around_ros.settings.file_kinds import VIEWS_TABLE


class ObjectRecord:
    def __init__(self) -> None:
        self._lines = ["path,turn_deg,elevation_deg\n"]
        self.index: dict[str, Any] = {}
        """For episode.json, as of the latest `contents`."""

    def add(self, frame: Frame, name: str) -> None:
        turn, elevation = frame.pose.degrees()
        self._lines.append(f"{name},{turn:.3f},{elevation:.3f}\n")

    def contents(self, memory: Memory) -> dict[str, bytes]:
        """The files, by name. The table makes the folder a recording of the object."""
        files = {VIEWS_TABLE: "".join(self._lines).encode()}
        if isinstance(memory, VolumeMemory):
            surface = memory.surface()
            self.index = {"object": surface and mesh_facts(surface, memory.base_frame)}
            files |= mesh_files(surface) if surface else {}
        return files
