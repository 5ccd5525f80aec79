"""The viewgrid: a table of views at even elevations and azimuths."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from look_around_ros.geometry import object_views, sphere
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.projection import Glimpse, project
from look_around_ros.settings.subjects import OBJECT, SCENE, Subject

_ON_ROW = math.radians(5)


@dataclass(frozen=True)
class Viewgrid:
    """Rows run from straight up to straight down, and columns to the right from the origin.

    Views are held as [B, rows x columns, C, size, size]; a cell is an index into the second axis.
    """

    rows: int = 5
    columns: int = 8
    size: int = 32
    fov_deg: float = 45.0
    reach: tuple[int, int] = (1, 2)
    """The most rows and columns that one move crosses."""

    @property
    def lens(self) -> Lens:
        return Lens.from_fov(self.fov_deg, self.fov_deg)

    @property
    def cells(self) -> int:
        return self.rows * self.columns

    @property
    def moves(self) -> list[tuple[int, int]]:
        """Every move, as rows down and columns right. Staying put is one."""
        down, right = self.reach
        return [(r, c) for r in range(-down, down + 1) for c in range(-right, right + 1)]

    @property
    def spacing(self) -> tuple[float, float]:
        """Radians between rows and between columns."""
        return math.pi / (self.rows - 1), math.tau / self.columns

    def poses(self, device: torch.device | None = None) -> Tensor:
        """[cells, 2] with the origin at pan 0."""
        cells = torch.arange(self.cells, device=device)
        tilt = math.pi / 2 - cells // self.columns * self.spacing[0]
        return torch.stack([cells % self.columns * -self.spacing[1], tilt], -1)

    def nearest(self, poses: Tensor, origin: Tensor | float = 0.0) -> Tensor:
        """The cell nearest each of `poses` [..., 2], with column 0 at the pan `origin`."""
        rows = ((math.pi / 2 - poses[..., 1]) / self.spacing[0]).round().clamp(0, self.rows - 1)
        columns = ((origin - poses[..., 0]) / self.spacing[1]).round() % self.columns
        return (rows * self.columns + columns).long()

    def shown(self, poses: Tensor, origin: Tensor | float = 0.0) -> Tensor:
        """[..., cells] the cell whose view a glimpse at each of `poses` is; none between rows."""
        cells = self.nearest(poses, origin)
        tilts = math.pi / 2 - cells // self.columns * self.spacing[0]
        on_row = (poses[..., 1] - tilts).abs() < _ON_ROW
        every = torch.arange(self.cells, device=poses.device)
        return (cells[..., None] == every) & on_row[..., None]

    def targets(self, cells: Tensor) -> Tensor:
        """[B, moves] where each move leads from `cells` [B]. Azimuth wraps; elevation stops."""
        down, right = (torch.arange(-n, n + 1, device=cells.device) for n in self.reach)
        rows = (cells[:, None] // self.columns + down).clamp(0, self.rows - 1)
        columns = (cells[:, None] + right) % self.columns
        return (rows[:, :, None] * self.columns + columns[:, None]).flatten(1)

    def rolled(self, views: Tensor, first_column: Tensor) -> Tensor:
        """The same `views` with column `first_column` [B] as the origin."""
        cells = torch.arange(self.cells, device=views.device)
        source = cells - cells % self.columns + (cells + first_column[:, None]) % self.columns
        source = source + self.cells * torch.arange(len(views), device=views.device)[:, None]
        return views.flatten(0, 1).index_select(0, source.flatten()).view_as(views)

    def montage(self, views: Tensor) -> Tensor:
        """[B, C, rows x h, columns x w], the views side by side."""
        table = views.unflatten(1, (self.rows, self.columns))
        return table.permute(0, 3, 1, 4, 2, 5).flatten(4).flatten(2, 3)

    def panorama(self, views: Tensor, origin: Tensor, height: int) -> Tensor:
        """[B, C, H, 2H], the views blended on the sphere with column 0 at the pan `origin` [B]."""
        poses = self.poses(views.device) + torch.stack([origin, origin * 0], -1)[:, None]
        panoramas = []
        for scene, scene_poses in zip(views, poses, strict=True):
            colours, margins = project(Glimpse(scene, scene_poses, self.lens), height)
            panoramas.append((colours * (margins * 20).softmax(0)).sum(0))
        return sphere.blur(torch.stack(panoramas))


GRIDS: dict[Subject, Viewgrid] = {
    SCENE: Viewgrid(),
    OBJECT: Viewgrid(rows=7, columns=12, fov_deg=object_views.FOV_DEG, reach=(2, 2)),
}
"""The paper's, by subject."""
