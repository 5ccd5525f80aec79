"""How much error would remain after views that have not been taken yet."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from look_around_ros.agents.sphere.network import CELLS
from look_around_ros.geometry import sphere

PARTS = 3


class Forecast(nn.Module):
    """A view removes all error inside it, and a learned share of the error elsewhere.

    The network splits each cell's error into parts, from texture that only a direct look removes
    to colour that any view of the same elevation reveals. Each part has its own influence, which
    falls with distance on the sphere and with distance in elevation. Views multiply, so a whole
    route is judged without running the network again.
    """

    distances: Tensor

    def __init__(self) -> None:
        super().__init__()
        strength = torch.tensor([[1.0, 0.05], [20.0, 1.0], [20.0, 20.0]]).log()
        self.log_strength = nn.Parameter(strength.flatten() / 10)
        self.log_row_strength = nn.Parameter(torch.zeros(PARTS * 2 * CELLS))
        reach = torch.tensor([[0.1, 0.3], [0.25, 0.3], [0.5, 0.3]]).log()
        self.log_reach = nn.Parameter(reach.flatten() / 10)
        pan, tilt = sphere.pixel_angles(CELLS)
        cells = sphere.directions(pan, tilt)
        apart = torch.einsum("ak,bck->abc", cells[:, 0], cells).clamp(-1, 1).acos()
        rows_apart = (tilt - tilt.T).abs()[..., None].expand_as(apart)
        self.register_buffer("distances", torch.stack([apart, rows_apart]), persistent=False)

    def forward(self, footprints: Tensor) -> Tensor:
        """[N, parts, H, W] the share of each part that views with `footprints` [N, H, W] leave."""
        return self.frozen()(footprints) * (1 - footprints.clamp(max=1))[:, None]

    def frozen(self) -> Callable[[Tensor], Tensor]:
        """The same for what the views do not hold, as a quick function of the present weights."""
        # The factors let these few parameters move as fast as the network's many.
        strength = 10 * self.log_strength.view(PARTS, 2, 1)
        strength = (strength + 3 * self.log_row_strength.view(PARTS, 2, CELLS)).exp()
        reach = (10 * self.log_reach).exp().view(PARTS, 2, 1, 1, 1)
        kernels = (strength[..., None, None] * (-self.distances / reach).exp()).sum(1)
        kernels = kernels * sphere.solid_angles(CELLS, kernels.device)
        spectrum = -torch.fft.rfft(kernels).real.flatten(0, 1).permute(2, 0, 1).contiguous()

        def spared(footprints: Tensor) -> Tensor:
            waves = torch.view_as_real(torch.fft.rfft(footprints)).permute(2, 1, 0, 3).flatten(2)
            mixed = (spectrum @ waves).unflatten(2, (-1, 2)).permute(2, 1, 0, 3).contiguous()
            return torch.fft.irfft(torch.view_as_complex(mixed)).exp().unflatten(1, (PARTS, -1))

        return spared


def deviance(expected: Tensor, actual: Tensor) -> Tensor:
    """Poisson deviance, which is least when `expected` is the mean of `actual`."""
    expected, actual = expected + 1e-4, actual + 1e-4
    return expected - actual + actual * (actual / expected).log()
