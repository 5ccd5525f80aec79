"""A batch of objects that turn before a camera."""

import torch
from torch import Tensor

from look_around_ros.geometry import object_views
from look_around_ros.geometry.projection import Glimpse
from look_around_ros.geometry.viewgrid import Viewgrid
from look_around_ros.settings.motion import wrap

KEPT = Viewgrid(object_views.ROWS, object_views.COLUMNS, fov_deg=object_views.FOV_DEG)


class ObjectWorld:
    """A pose is the object's turn and the camera's elevation over it."""

    def __init__(self, pixels: Tensor, coverage: Tensor) -> None:
        self.pixels = pixels
        """[B, 156, 1, 32, 32] in [0, 1], on the grid `KEPT`."""
        self.coverage = coverage
        """[B, 156] 1 for a view that is known, else 0."""
        self.solids: Tensor | None = None
        """[B, 32, 32, 32] bytes, as `worlds.solids` makes them."""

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

    def known_views(self, poses: Tensor) -> tuple[Tensor, Tensor]:
        """The known views [B, N, 32, 32] nearest to `poses` [B, N, 2], and their own poses."""
        kept = KEPT.poses(poses.device)
        apart = wrap(poses[:, :, None] - kept).norm(dim=-1) + 100 * (self.coverage[:, None] < 0.5)
        cells, objects = apart.argmin(2), torch.arange(len(poses), device=poses.device)[:, None]
        return self.pixels[objects, cells, 0], kept[cells]

    def distances(self) -> Tensor:
        """[B, 32, 32, 32] to each object's surface, negative inside. NaN where it is unknown."""
        if self.solids is None:
            return self.pixels.new_full((len(self.pixels), *object_views.SOLID), torch.nan)
        distances = (self.solids - 128.0) * (object_views.REACH / 127)
        return distances.masked_fill(self.solids == 0, torch.nan)

    def viewgrid(self, grid: Viewgrid) -> tuple[Tensor, Tensor]:
        """The views [B, cells, 1, 32, 32] of a coarser `grid`, and their coverage."""
        cells = KEPT.nearest(grid.poses(self.pixels.device))
        views = self.pixels[:, cells]
        return views, self.coverage[:, cells, None, None, None].expand_as(views)
