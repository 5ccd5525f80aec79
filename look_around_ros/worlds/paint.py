"""The colours of a mesh: its textures, or those of its vertices, faces or materials."""

import contextlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

PLAIN = np.array([90, 170, 255], np.float32)
"""Of a mesh that has no colours."""
_LARGEST_TEXTURE = (2048, 2048)


class Paint:
    """For the faces of trimesh's `parts`, counted through all of them."""

    def __init__(self, parts: list[Any]) -> None:
        self._ends = np.cumsum([len(part.faces) for part in parts])
        self._parts = [_of_part(part) for part in parts]

    def colours(
        self, faces: NDArray[np.int64], weights: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        """[N, 3] from 0 to 255, at the points of `faces` whose corners have `weights` [N, 3]."""
        colours = np.zeros((len(faces), 3), np.float32)
        owners = np.searchsorted(self._ends, faces, "right")
        for owner in np.unique(owners):
            (corners, texture), own = self._parts[owner], owners == owner
            values = np.einsum("nc,nck->nk", weights[own], corners[faces[own] - self._ends[owner]])
            if texture is not None:
                across, up = (np.nan_to_num(values) % 1 * texture.shape[1::-1]).astype(int).T
                values = texture[-1 - up % len(texture), across % texture.shape[1]]
            colours[own] = values
        return colours


def _of_part(part: Any) -> tuple[NDArray[np.float32], NDArray[np.uint8] | None]:
    """Each corner's colour [faces, 3, 3], or its place [faces, 3, 2] in a texture."""
    visual, colour = part.visual, PLAIN
    if visual.kind == "vertex":
        return np.asarray(visual.vertex_colors[part.faces, :3], np.float32), None
    if visual.kind == "face":
        colour = visual.face_colors[:, None, :3]
    elif visual.kind == "texture":
        material = visual.material
        image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
        # trimesh gives a file with places in a texture, but without one, a grey one of 2 x 2.
        if image and image.size != (2, 2) and visual.uv is not None:
            with contextlib.suppress(OSError):  # It is only decoded now, and may be cut short.
                image = image.convert("RGB")
                image.thumbnail(_LARGEST_TEXTURE)
                return np.asarray(visual.uv[part.faces], np.float32), np.asarray(image)
        if (colours := visual.vertex_attributes.get("color")) is not None:
            scale = 255 / np.iinfo(colours.dtype).max if colours.dtype.kind == "u" else 255
            return np.asarray(colours[part.faces, :3] * scale, np.float32), None
        colour = material.main_color[:3]
    return np.broadcast_to(np.asarray(colour, np.float32), (len(part.faces), 3, 3)), None
