"""Undoes a camera's automatic exposure where a frame overlaps earlier ones."""

import dataclasses

import torch

from look_around_ros.geometry.projection import Glimpse, project

_HEIGHT = 64
_LEAST_OVERLAP = 8
"""Pixels of the coarse panorama."""


class Exposure:
    """For one episode. A frame that overlaps nothing, or that already agrees, is left alone."""

    def __init__(self, device: torch.device) -> None:
        self._brightness = torch.full((_HEIGHT, 2 * _HEIGHT), torch.nan, device=device)
        self._gain = 1.0

    def match(self, glimpse: Glimpse) -> Glimpse:
        """Take in a new glimpse, and return it at the exposure of those before it."""
        self._gain = 1.0
        thinning = max(1, min(glimpse.image.shape[-2:]) // 100)
        thin = dataclasses.replace(glimpse, image=glimpse.image[..., ::thinning, ::thinning])
        colours, margins = project(thin, _HEIGHT)
        usable = (margins[0, 0] > 0.02) & (colours[0].amax(0) < 0.95) & (colours[0].mean(0) > 0.05)
        brightness = torch.where(usable, colours[0].mean(0), torch.nan)
        ratios = self._brightness / brightness
        ratios = ratios[ratios.isfinite()]
        if len(ratios) >= _LEAST_OVERLAP:
            gain = ratios.median()
            # Something that moved changes some of the ratios; exposure changes them all alike.
            if (gain - 1).abs() > 0.02 + 2 * (ratios - gain).abs().median():
                self._gain, brightness = gain.item(), brightness * gain
        self._brightness = torch.where(self._brightness.isnan(), brightness, self._brightness)
        return self.alike(glimpse)

    def alike(self, glimpse: Glimpse) -> Glimpse:
        """Another copy of the latest glimpse, changed as that was."""
        if self._gain == 1:
            return glimpse
        return dataclasses.replace(glimpse, image=(glimpse.image * self._gain).clamp_(max=1))
