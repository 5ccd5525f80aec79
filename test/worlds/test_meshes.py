"""Compressed glTF, and rendering without Embree."""

import base64
import json
import struct
import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh

from look_around_ros.files import shipped
from look_around_ros.worlds.meshes import Mesh

from helpers import refusal

MUG = shipped("sim", "objects", "mug.off")
MESHOPT = "EXT_meshopt_compression"


def pictures(path):
    mesh = Mesh(Path(path), "z")
    return np.stack([mesh.render(turn, turn / 4 - 0.5, 64) for turn in range(6)])


def two_mugs(name, packing=None, required=(), normalized=True):
    """Side by side and in 16 bits, so that a wrong scale shows. `plain.stl` gets the same."""
    mug = trimesh.load(MUG)
    corners = np.int16(mug.vertices / np.abs(mug.vertices).max() * 32767)
    one = trimesh.Trimesh(corners / 32767, mug.faces)
    (one + one.copy().apply_translation([2, 0, 0])).export("plain.stl")
    arrays = {"ATTRIBUTES": np.pad(corners, [(0, 0), (0, 1)]), "TRIANGLES": np.uint32(mug.faces)}
    data, views = b"", []
    for (mode, array), stride in zip(arrays.items(), (8, 4), strict=True):
        content = array.tobytes()
        view = {"buffer": 0, "byteOffset": len(data), "byteLength": len(content)}
        if packing:
            meshopt = pytest.importorskip("meshopt", reason="needs Python 3.11")
            content = meshopt.encode_gltf_buffer(array if stride == 8 else array.ravel(), mode)
            layout = {"mode": mode, "count": array.nbytes // stride, "byteStride": stride}
            packed = view | layout | {"byteLength": len(content)}
            view |= {"buffer": 1, "extensions": {packing: packed}}
        views.append(view | ({"byteStride": 8} if stride == 8 else {}))
        data += content + bytes(-len(content) % 4)
    positions = {"componentType": 5122, "type": "VEC3", "count": len(corners)}
    node = {"mesh": 0, "scale": [1 if normalized else 1 / 32767] * 3}
    tree = {
        "asset": {"version": "2.0"},
        "extensionsRequired": ["KHR_mesh_quantization", *filter(None, [packing]), *required],
        "buffers": [{"byteLength": len(data)}],
        "bufferViews": views,
        "accessors": [
            positions | {"bufferView": 0, "normalized": normalized},
            {"bufferView": 1, "componentType": 5125, "type": "SCALAR", "count": mug.faces.size},
        ],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
        "nodes": [node, node | {"translation": [2, 0, 0]}],
        "scenes": [{"nodes": [0, 1]}],
    }
    if packing:
        tree["buffers"].append({"extensions": {packing: {"fallback": True}}})
    if name.endswith(".gltf"):
        Path("the data.bin").write_bytes(data)
        inline = f"data:application/octet-stream;base64,{base64.b64encode(data).decode()}"
        tree["buffers"][0]["uri"] = inline if "inline" in name else "the%20data.bin"
        Path(name).write_text(json.dumps(tree))
    else:
        text = (text := json.dumps(tree).encode()) + b" " * (-len(text) % 4)
        head = struct.pack("<4s3I4s", b"glTF", 2, 28 + len(text + data), len(text), b"JSON")
        Path(name).write_bytes(head + text + struct.pack("<I4s", len(data), b"BIN") + data)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.glb", {}),
        ("a.glb", {"packing": MESHOPT, "normalized": False}),
        ("a.gltf", {"packing": MESHOPT}),
        ("inline.gltf", {"packing": "KHR_meshopt_compression"}),
        ("a.glb", {"required": ["KHR_texture_basisu", "KHR_materials_unlit"]}),
    ],
)
def test_a_quantised_or_compressed_gltf_has_the_plain_shape(name, options):
    two_mugs(name, **options)
    assert np.abs(pictures(name) - pictures("plain.stl")).mean() < 1e-4


@pytest.mark.parametrize(
    "extension", ["KHR_draco_mesh_compression", "EXT_mesh_gpu_instancing", "ACME_voxels"]
)
def test_an_extension_that_cannot_be_read_is_named_with_a_remedy(extension, capsys):
    two_mugs("a.glb", required=[extension])
    line = refusal(capsys, "explore", "a.glb")
    assert f"extension {extension}," in line and "export the mesh again" in line


def test_without_the_decoder_a_compressed_gltf_says_what_to_install(monkeypatch, capsys):
    two_mugs("a.glb", required=[MESHOPT])
    monkeypatch.setitem(sys.modules, "meshopt", None)
    remedy = "pip install '.[meshes]'" if sys.version_info >= (3, 11) else "gltfpack"
    assert remedy in refusal(capsys, "explore", "a.glb")


def test_a_mesh_looks_the_same_without_embree(monkeypatch):
    pytest.importorskip("embreex", reason="needs Embree to compare with")
    with_embree = pictures(MUG)
    monkeypatch.setitem(sys.modules, "embreex", None)
    monkeypatch.setattr("look_around_ros.worlds.raster._BATCH", 999)
    assert with_embree.mean() > 0.1 and np.mean(pictures(MUG) != with_embree) < 1e-3
