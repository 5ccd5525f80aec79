"""The extensions of glTF that bear on a shape: undone for trimesh, or else named."""

import base64
import io
import json
import struct
import sys
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from look_around_ros.errors import InputError, needs_extra

SUFFIXES = (".glb", ".gltf")
_MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")
_READ = (*_MESHOPT, "KHR_mesh_quantization")
_LOOKS = ("materials", "texture", "lights")
"""Extensions of these families change only how a surface looks."""
_INSTANCING = "EXT_mesh_gpu_instancing"
"""A file may call it optional, but without it parts are missing."""
_FULL_SCALE = {5120: 127, 5121: 255, 5122: 32767, 5123: 65535}
"""Of a normalised integer, by its `componentType`."""


def plain_source(path: Path) -> dict[str, Any]:
    """The arguments with which `trimesh.load` gives this file's true shape."""
    with path.open("rb") as file:
        binary = path.suffix.lower() == ".glb"
        if binary:
            magic, _, _, length, _ = struct.unpack("<4s4I", file.read(20).ljust(20))
            if magic != b"glTF":
                raise ValueError("it does not begin as a GLB file does")
        tree = json.loads(file.read(length if binary else -1))
        required = set(tree.get("extensionsRequired", ()))
        used = required.union(tree.get("extensionsUsed", ()))
        _refuse_unread(path, required | (used & {_INSTANCING}))
        if required.isdisjoint(_READ):
            return {"file_obj": path}
        buffers = [_content(path, buffer, file) for buffer in tree["buffers"]]
    for name in used.intersection(_MESHOPT):
        _decompress(path, name, tree["bufferViews"], buffers)
    _scale_normalised(tree)
    tree["buffers"] = [{"uri": str(number)} for number in range(len(buffers))]
    return {
        "file_obj": io.BytesIO(json.dumps(tree).encode()),
        "file_type": "gltf",
        "resolver": {str(number): content for number, content in enumerate(buffers)},
    }


def _refuse_unread(path: Path, needed: set[str]) -> None:
    others = needed.difference(_READ)
    if unread := sorted(n for n in others if not n.partition("_")[2].startswith(_LOOKS)):
        raise InputError(
            f"{path} needs the glTF extension {', '.join(unread)}, which cannot be read: export "
            "the mesh again without it, from Blender for one, as plain glTF, OBJ, PLY or STL"
        )


def _content(path: Path, buffer: dict[str, Any], rest: io.BufferedReader) -> bytes:
    """`rest` is what follows the JSON: in a GLB file, the first buffer that has no address."""
    if any(buffer.get("extensions", {}).get(name, {}).get("fallback") for name in _MESHOPT):
        return b""
    if "uri" not in buffer:
        rest.read(8)
        return rest.read()
    if buffer["uri"].startswith("data:"):
        return base64.b64decode(buffer["uri"].partition(",")[2])
    from trimesh.resolvers import FilePathResolver

    return bytes(FilePathResolver(str(path)).get(unquote(buffer["uri"])))


def _decompress(path: Path, name: str, views: list[dict[str, Any]], buffers: list[bytes]) -> None:
    """Give each compressed view a plain buffer of its own."""
    if sys.version_info < (3, 11):  # meshopt has no release for it.
        raise InputError(
            f"{path} needs the glTF extension {name}: use Python 3.11 or later, "
            "or unpack it with `gltfpack -noq -i IN.glb -o OUT.glb`"
        )
    with needs_extra("meshes"):
        import meshopt

    for view in views:
        if packed := view.get("extensions", {}).get(name):
            start = packed.get("byteOffset", 0)
            data = buffers[packed["buffer"]][start : start + packed["byteLength"]]
            layout = packed["count"], packed["byteStride"], packed["mode"], packed.get("filter")
            view.update(buffer=len(buffers), byteOffset=0)
            buffers.append(meshopt.decode_gltf_buffer(data, *layout).tobytes())


def _scale_normalised(tree: dict[str, Any]) -> None:
    """trimesh leaves normalised positions as integers, so a node is added that scales them."""
    nodes = tree.get("nodes", [])
    for node in [node for node in nodes if "mesh" in node]:
        first = tree["meshes"][node["mesh"]]["primitives"][0]
        positions = tree["accessors"][first["attributes"]["POSITION"]]
        if positions.get("normalized"):
            scale = [1 / _FULL_SCALE[positions["componentType"]]] * 3
            node.setdefault("children", []).append(len(nodes))
            nodes.append({"mesh": node.pop("mesh"), "scale": scale})
