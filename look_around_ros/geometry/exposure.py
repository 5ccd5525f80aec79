"""Undoes a camera's automatic exposure and white balance where a frame overlaps earlier ones."""

import dataclasses

import torch
from torch import Tensor

from look_around_ros.geometry.projection import Glimpse, project

_HEIGHT = 64
_LEAST_OVERLAP = 8
"""Pixels of the coarse panorama."""
_LEAST_GAIN, _LEAST_TINT = 0.02, 0.005
"""Smaller differences can come from resampling alone."""


class Exposure:
    """A frame that overlaps nothing, or that already agrees, is left alone."""

    def __init__(self, device: torch.device) -> None:
        self._colours = torch.full((3, _HEIGHT, 2 * _HEIGHT), torch.nan, device=device)
        self.gains: Tensor | None = None
        """[3, 1, 1] by which the latest glimpse was multiplied, if it was."""

    def match(self, glimpse: Glimpse) -> Glimpse:
        """Take in a new glimpse, and return it at the exposure and balance of those before it."""
        thinning = max(1, min(glimpse.image.shape[-2:]) // 100)
        thin = dataclasses.replace(glimpse, image=glimpse.image[..., ::thinning, ::thinning])
        colours, margins = (part[0] for part in project(thin, _HEIGHT))
        usable = (margins[0] > 0.02) & (colours.amax(0) < 0.95) & (colours.mean(0) > 0.05)
        known = self._colours[0].isfinite()
        overlap = usable & known
        self.gains = _gains(self._colours[:, overlap], colours[:, overlap])
        if self.gains is not None:
            colours = colours * self.gains
        self._colours = torch.where(usable & ~known, colours, self._colours)
        return corrected(glimpse, self.gains)


def corrected(glimpse: Glimpse, gains: Tensor | None) -> Glimpse:
    """A glimpse under the `gains` that `Exposure` found for its frame."""
    if gains is None:
        return glimpse
    return dataclasses.replace(glimpse, image=(glimpse.image * gains).clamp_(max=1))


def _gains(earlier: Tensor, later: Tensor) -> Tensor | None:
    """What takes the colours `later` [3, N] to `earlier`, as [3, 1, 1], if they plainly differ."""
    if later.shape[1] < _LEAST_OVERLAP:
        return None
    brightness = earlier.mean(0) / later.mean(0)
    # Edges and shadows change the brightness far more than the tint, so the two are judged apart.
    tints = torch.where(
        torch.minimum(earlier, later) > 0.02, earlier / later / brightness, torch.nan
    )
    measured = tints.isfinite().sum(1) >= _LEAST_OVERLAP
    if (measured & _plain(tints, _LEAST_TINT)).any():
        gains = torch.where(measured, (tints * brightness).nanmedian(1).values, brightness.median())
        return gains.view(3, 1, 1)
    return brightness.median().expand(3, 1, 1) if _plain(brightness, _LEAST_GAIN) else None


def _plain(ratios: Tensor, least: float) -> Tensor:
    """Whether `ratios` [..., N] differ from 1 all alike. What moved changes only some of them."""
    typical = ratios.nanmedian(-1, keepdim=True).values
    spread = (ratios - typical).abs().nanmedian(-1).values
    return (typical[..., 0] - 1).abs() > least + 2 * spread
