"""A depth buffer in NumPy, for machines on which Embree cannot be installed."""

import numpy as np
from numpy.typing import NDArray

_BATCH = 500_000
"""Pairs of a face and a pixel that are in memory at once."""


def nearest_faces(corners: NDArray[np.float32], half_width: float, size: int) -> NDArray[np.int64]:
    """[size, size] the number of the face that each pixel shows, or -1.

    `corners` [faces, 3, 3] are right of, below and ahead of a pinhole whose picture spans
    `half_width` each way at a distance of 1.
    """
    nearness = 1 / corners[..., 2].astype(np.float64)
    places = (corners[..., :2] * nearness[..., None] / half_width + 1) * (size / 2) - 0.5
    first = np.ceil(places.min(1)).clip(0, size).astype(int)
    spans = (np.floor(places.max(1)).clip(-1, size - 1).astype(int) + 1 - first).clip(0)
    counts = spans.prod(1)
    faces, nearest = np.full(size * size, -1), np.zeros(size * size)
    cuts = np.flatnonzero(np.diff(counts.cumsum() // _BATCH)) + 1
    for batch in np.split(np.arange(len(counts)), cuts):
        # Every pixel in each face's bounding box.
        face, starts = batch.repeat(counts[batch]), counts[batch].cumsum() - counts[batch]
        down, across = np.divmod(
            np.arange(len(face)) - starts.repeat(counts[batch]), spans[face, 0]
        )
        column, row = first[face, 0] + across, first[face, 1] + down
        x, y = places[face, :, 0].T - column, places[face, :, 1].T - row
        weights = x[[1, 2, 0]] * y[[2, 0, 1]] - x[[2, 0, 1]] * y[[1, 2, 0]]
        area = weights.sum(0)
        hit = (weights * area >= 0).all(0) & (area != 0)
        face, pixel = face[hit], (row * size + column)[hit]
        near = (weights[:, hit] * nearness[face].T).sum(0) / area[hit]
        np.maximum.at(nearest, pixel, near)
        front = near == nearest[pixel]
        faces[pixel[front]] = face[front]
    return faces.reshape(size, size)
