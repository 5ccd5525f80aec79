"""A pretrained model that marks the object. Here it is a miniature with random weights."""

import pytest
import torch

from look_around_ros.errors import InputError
from look_around_ros.rig.segmenter import Segmenter

from staged import camera_at, overlap, shot


@pytest.fixture
def transformers():
    return pytest.importorskip("transformers")


def test_of_the_models_masks_the_largest_that_is_no_backdrop_is_taken(tmp_path, transformers):
    small = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 1, "mlp_dim": 32}
    config = transformers.SamConfig(
        vision_config=small | {"image_size": 64, "output_channels": 32, "num_pos_feats": 16},
        prompt_encoder_config={"hidden_size": 32, "image_size": 64},
        mask_decoder_config=small | {"iou_head_hidden_dim": 32},
    )
    transformers.SamModel(config).save_pretrained(tmp_path)
    sizes = {"size": {"longest_edge": 64}, "pad_size": {"height": 64, "width": 64}}
    transformers.SamProcessor(transformers.SamImageProcessor(**sizes)).save_pretrained(tmp_path)
    pixels, _, true = shot(camera_at(0))
    offered = torch.zeros(3, 240, 240)
    offered[0], offered[1, :180], offered[2, 80:100, 110:130] = 1, torch.from_numpy(true), 1

    def answer(model, given, output):
        output.pred_masks, output.iou_scores = offered[None, None] - 0.5, torch.ones(1, 1, 3)

    segmenter = Segmenter(str(tmp_path))
    segmenter._model.register_forward_hook(answer)
    assert overlap(segmenter(pixels), true) > 0.85


def test_a_folder_without_a_model_is_refused(tmp_path, transformers):
    with pytest.raises(InputError, match="cannot load the segmenter"):
        Segmenter(str(tmp_path))
