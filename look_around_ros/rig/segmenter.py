"""An object's mask from a pretrained Segment Anything model. It needs the extra `segment`."""

from typing import Any

import numpy as np

from look_around_ros.errors import InputError, describe, needs_extra
from look_around_ros.rig import masks
from look_around_ros.rig.differences import as_alpha, reduced
from look_around_ros.rig.frame import Pixels

_LEEWAY = 0.12
"""How much less sure of a whole the model may be than of its parts."""


class Segmenter:
    def __init__(self, name: str) -> None:
        with needs_extra("segment"):
            from transformers import SamModel, SamProcessor
        try:
            self._processor = SamProcessor.from_pretrained(name)
            loaded: Any = SamModel.from_pretrained(name, output_loading_info=True)
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(f"cannot load the segmenter {name}: {describe(error)}") from error
        self._model, report = loaded
        if report["missing_keys"]:
            raise InputError(f"the segmenter {name} is not a Segment Anything model")

    def __call__(self, picture: Pixels, place: tuple[float, float] = (0.5, 0.5)) -> Pixels:
        """The largest thing at a `place`, in shares of the picture. Raises NoObjectError."""
        import torch

        small = np.ascontiguousarray(reduced(picture))
        point = [place[0] * small.shape[1], place[1] * small.shape[0]]
        given = self._processor(small, input_points=[[point]], return_tensors="pt")
        with torch.no_grad():
            answer = self._model(given["pixel_values"], given["input_points"].float())
        sizes = given["original_sizes"], given["reshaped_input_sizes"]
        found = self._processor.post_process_masks(answer.pred_masks, *sizes)[0][0].numpy()
        scores = answer.iou_scores.flatten().numpy().copy()
        edges = np.hstack([found[:, 0], found[:, -1], found[:, :, 0], found[:, :, -1]])
        things = (edges.mean(1) < 0.15) & found.any((1, 2))
        if not things.any():
            raise masks.NoObjectError("no object found")
        things &= scores >= scores[things].max() - _LEEWAY
        chosen = np.ascontiguousarray(found[(found.sum((1, 2)) * things).argmax()])
        return as_alpha(masks.main_parts(chosen), picture.shape)
