"""The trial of the SimGlim protocol, with the four metrics that the literature mixes."""

import torch
from torch import Tensor

from look_around_ros.agents.base import Prediction
from look_around_ros.geometry import patches
from look_around_ros.geometry.projection import Glimpse
from look_around_ros.learning.trials import Trial


class PatchTrial(Trial):
    def metrics(self, prediction: Prediction) -> dict[str, Tensor]:
        """With d on 0 to 255: A is the mean of a pixel's RGB distance, B the root mean of d²."""
        truth, known = (maps[:, None] for maps in self.truth)
        squared = (255 * (self._by_scene(prediction.pixels) - truth)).square().sum(2, keepdim=True)
        pasted = squared * ~self._by_scene(self._seen())

        def mean(maps: Tensor) -> Tensor:
            return ((maps * known).sum((2, 3, 4)) / known.sum((2, 3, 4)).clamp(min=1)).flatten()

        return {
            "A": mean(squared.sqrt()),
            "A pasted": mean(pasted.sqrt()),
            "B": mean(squared / 3).sqrt(),
            "B pasted": mean(pasted / 3).sqrt(),
        }

    def belief(self, prediction: Prediction) -> tuple[Tensor, Tensor]:
        return self._pasted(prediction.pixels, self._seen())

    def flat(self, maps: Tensor) -> Tensor:
        return maps

    def pool(self, pictures: Tensor) -> Tensor:
        return patches.cut(pictures).mean((2, 3, 4))

    def _seen(self) -> Tensor:
        places = patches.patch_at(torch.stack([glimpse.pose for glimpse in self._looked], 1))
        seen = places.new_zeros(len(places), patches.COUNT, dtype=torch.bool)
        return patches.spread_over_pixels(seen.scatter(1, places, True))

    def _recorded(self) -> Tensor:
        return self.world.recorded()

    def _glimpse(self, poses: Tensor) -> Glimpse:
        return self.world.glimpse(self._by_scene(poses))

    def _truth(self) -> tuple[Tensor, Tensor]:
        return self.world.pixels, (self.world.coverage > 0.5).float()

    def _mean(self, maps: Tensor) -> Tensor:
        return maps.flatten(1).mean(1)
