"""A batch of objects that turn before a camera."""

import torch
from torch import Tensor

from look_around_ros.geometry import object_views
from look_around_ros.geometry.projection import Glimpse
from look_around_ros.geometry.viewgrid import Viewgrid

KEPT = Viewgrid(object_views.ROWS, object_views.COLUMNS, fov_deg=object_views.FOV_DEG)


class ObjectWorld:
    """A pose is the object's turn and the camera's elevation over it."""

    def __init__(self, pixels: Tensor, coverage: Tensor) -> None:
        self.pixels = pixels
        """[B, 156, 1, 32, 32] in [0, 1], on the grid `KEPT`."""
        self.coverage = coverage
        """[B, 156] 1 for a view that is known, else 0."""

    @classmethod
    def from_bytes(cls, layers: Tensor) -> "ObjectWorld":
        """From [B, *object_views.SHAPE]."""
        floats = layers / 255
        return cls(floats[..., :-1].unflatten(-1, (1, KEPT.size, KEPT.size)), floats[..., -1])

    def glimpse(self, poses: Tensor) -> Glimpse:
        """The nearest kept views at `poses` [B, R, 2], as B x R rows."""
        objects = torch.arange(len(poses), device=poses.device)[:, None]
        cells = KEPT.nearest(poses)
        keys = (objects * KEPT.cells + cells).flatten()
        return Glimpse(
            self.pixels[objects, cells].flatten(0, 1), poses.flatten(0, 1), KEPT.lens, keys
        )

    def viewgrid(self, grid: Viewgrid) -> tuple[Tensor, Tensor]:
        """The views [B, cells, 1, 32, 32] of a coarser `grid`, and their coverage."""
        cells = KEPT.nearest(grid.poses(self.pixels.device))
        views = self.pixels[:, cells]
        return views, self.coverage[:, cells, None, None, None].expand_as(views)
