"""OWL-ViT as a detector, for words or an example picture."""

import functools
import os
from typing import Any

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from look_around_ros.agents.checkpoint import pick_device
from look_around_ros.errors import InputError, describe, needs_extra
from look_around_ros.precision import fast_dtype
from look_around_ros.rig.frame import Pixels

with needs_extra("find"):
    from transformers import AutoProcessor, OwlViTForObjectDetection
    from transformers.image_transforms import center_to_corners_format
    from transformers.utils import logging

MODEL = "google/owlvit-base-patch32"
FOLDER_VARIABLE = "LOOK_AROUND_OWLVIT"
"""Names a folder that is read instead."""
LEAST_SCORE, LEAST_LIKENESS = 0.08, 0.62
"""For words, the model's own score. For an example, the cosine between the embeddings."""
_CANVAS, _EXAMPLE_SIDES = (480, 640), (80, 160)
"""An example is shown to the model as things appear in a frame: small, and not stretched alone."""
_MARGIN = 1 / 6
"""Of an example's sides, round a thing that is not cut close."""


class Owl:
    def __init__(self, wanted: str | Pixels, device: str) -> None:
        name = os.environ.get(FOLDER_VARIABLE) or MODEL
        self._model, self._processor = _load(name, pick_device(device))
        self._by_words = isinstance(wanted, str)
        with torch.inference_mode():
            self._queries = (
                self._of_words(wanted) if isinstance(wanted, str) else self._like(wanted)
            )

    @torch.inference_mode()
    def __call__(self, pixels: Pixels) -> Tensor:
        features, boxes = self.look(pixels)
        scores = self.scores(features)
        is_hit = scores >= (LEAST_SCORE if self._by_words else LEAST_LIKENESS)
        return torch.cat([boxes, scores[:, None]], 1)[is_hit]

    def look(self, pixels: Pixels) -> tuple[Tensor, Tensor]:
        """Each patch's features [N, D], and its box [N, 4] in pixels."""
        model, (height, width) = self._model, pixels.shape[:2]
        given = self._processor.image_processor(
            pixels, return_tensors="pt", input_data_format="channels_last"
        )
        grid = model.image_embedder(given["pixel_values"].to(model.device, model.dtype))[0].float()
        features = grid.flatten(1, 2)
        corners: Any = center_to_corners_format(model.box_predictor(features, grid)[0])
        return features[0], corners * corners.new_tensor([width, height, width, height])

    def scores(self, features: Tensor) -> Tensor:
        logits, embeddings = self._model.class_predictor(features, self._queries)
        return (logits.sigmoid() if self._by_words else embeddings @ self._queries.T).amax(1)

    def _of_words(self, words: str) -> Tensor:
        owlvit = self._model.owlvit
        article = "" if words.lower().split()[0] in ("a", "an", "the") else "a "
        prompt = f"a photo of {article}{words}"
        tokens = self._processor.tokenizer([prompt], return_tensors="pt").to(owlvit.device)
        most = owlvit.config.text_config.max_position_embeddings
        if (count := tokens["input_ids"].shape[1]) > most:
            raise InputError(f"find is too long for OWL-ViT: {count} tokens, and it reads {most}")
        pooled = owlvit.text_model(tokens["input_ids"])[1]
        return F.normalize(owlvit.text_projection(pooled).float())

    def _like(self, example: Pixels) -> Tensor:
        """The embeddings of the boxes that best fit the example, and its middle."""
        rim = np.concatenate([example[0], example[-1], example[:, 0], example[:, -1]])
        embeddings = []
        for side in _EXAMPLE_SIDES:
            size = np.ceil(np.array(example.shape[1::-1]) * side / max(example.shape[:2]))
            (width, height), canvas = size.astype(int), np.empty((*_CANVAS, 3), np.uint8)
            left, top = (_CANVAS[1] - width) // 2, (_CANVAS[0] - height) // 2
            canvas[:] = np.median(rim, 0)
            small = cv2.resize(example, (width, height), interpolation=cv2.INTER_AREA)
            canvas[top : top + height, left : left + width] = small
            features, boxes = self.look(canvas)
            whole = boxes.new_tensor([left, top, left + width, top + height])
            middle = whole + boxes.new_tensor([width, height, -width, -height]) * _MARGIN
            best = features[torch.cdist(torch.stack([whole, middle]), boxes, p=1).argmin(1)]
            embeddings.append(F.normalize(self._model.class_head.dense0(best)))
        return F.normalize(torch.stack(embeddings).mean(0))


@functools.lru_cache(maxsize=1)
def _load(name: str, device: torch.device) -> tuple[Any, Any]:
    """What is at hand is used without asking the network, which a robot may not have."""
    logging.disable_progress_bar()
    try:
        try:
            model, processor = _read(name, local_files_only=True)
        except OSError:
            model, processor = _read(name)
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot load {name}: {describe(error)[:200]}. Without a network, put its files in a "
            f"folder and name that in {FOLDER_VARIABLE}"
        ) from error
    for slow in (model.owlvit, model.layer_norm):
        slow.to(fast_dtype(device))
    return model.to(device).eval(), processor


def _read(name: str, **options: Any) -> tuple[Any, Any]:
    model = OwlViTForObjectDetection.from_pretrained(name, use_safetensors=True, **options)
    return model, AutoProcessor.from_pretrained(name, **options)
