import os

import numpy as np
import pytest
import safetensors.torch
import torch
from minigrid.core.world_object import Ball, Key

from setle import InvalidInput
from setle_cli.processes import server_process, setle_command
from setle_encoder.perception.pretrained.fingerprint import fingerprint
from setle_encoder.perception.pretrained.sam import ink_of, objects_among, prompts
from setle_encoder.perception.pretrained.sam_weights import load_sam
from setle_encoder.perception.registry import make_perceiver
from setle_encoder.perception.segments import Look
from tests.support.sightings import random_frames, score_components
from tests.support.vision import cosines, grid_with, keys_of_every_colour

SAM = "facebook/sam-vit-base"


def mask(*where):
    marked = np.zeros((64, 64), bool)
    marked[where] = True
    return marked


def test_prompts_lie_on_ink_and_miss_no_thin_line():
    ink = mask(7, slice(0, 64))
    points = prompts(ink)
    assert len(points) == 32
    assert ink[*(points[:, ::-1] * 64).astype(int).T].all()


def test_the_crossings_of_a_grid_are_not_ink():
    assert not ink_of(grid_with(None), ground=0).any()
    assert ink_of(grid_with(Ball("blue")), ground=0)[8:16, 8:16].sum() >= 20


def test_masks_become_disjoint_objects_without_the_ground():
    one, other = mask(slice(4, 10), slice(4, 10)), mask(slice(30, 34), slice(30, 34))
    everything, loose, part = (
        mask(slice(None)),
        mask(slice(3, 11), slice(3, 11)),
        mask(slice(4, 7), slice(4, 7)),
    )
    frame = np.zeros((64, 64, 3), np.uint8)
    found = objects_among([everything, loose, part, other], frame, one | other)
    assert np.array_equal(found.masks(frame.shape), [one, other])


class RunsCode:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_a_checkpoint_cannot_run_code(tmp_path):
    torch.save({"weights": RunsCode(tmp_path / "ran")}, tmp_path / "sam.pth")
    with pytest.raises(InvalidInput, match="only tensors"):
        load_sam(str(tmp_path / "sam.pth"))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent.pth", "Cannot read"),
        ("text.safetensors", "Cannot read"),
        ("other.safetensors", "does not hold SAM"),
        ("", "Cannot read"),
    ],
)
def test_refuses_files_that_are_not_sam(tmp_path, name, message):
    (tmp_path / "text.safetensors").write_text("not weights")
    safetensors.torch.save_file({"weight": torch.zeros(2)}, tmp_path / "other.safetensors")
    with pytest.raises(InvalidInput, match=message):
        load_sam(str(tmp_path / name))


@pytest.mark.slow
def test_a_local_checkpoint_loads_strictly_and_has_the_hubs_id(tmp_path):
    model, path = load_sam(SAM), tmp_path / "sam_vit_b.pth"
    weights = model.state_dict()
    torch.save(weights, path)
    assert fingerprint(load_sam(str(path))) == fingerprint(model)
    del weights["mask_decoder.iou_token.weight"]
    torch.save(weights, path)
    with pytest.raises(InvalidInput, match="iou_token"):
        load_sam(str(path))


@pytest.mark.slow
@torch.no_grad()
def test_the_renamed_decoder_agrees_with_the_hubs_own():
    """A strict load cannot see two layers of one shape swapped."""
    import transformers

    ours, theirs = load_sam(SAM), transformers.SamModel.from_pretrained(SAM)
    image = torch.randn(1, 256, 64, 64, generator=torch.Generator().manual_seed(0))
    point, label = torch.tensor([[[300.0, 600.0]]]), torch.ones(1, 1, dtype=torch.int64)
    prompt = ours.prompt_encoder((point, label), None, None)
    masks, quality = ours.mask_decoder(image, ours.prompt_encoder.get_dense_pe(), *prompt, True)
    expected = theirs(image_embeddings=image, input_points=point[None], input_labels=label[None])
    torch.testing.assert_close(masks, expected.pred_masks[0], atol=0.01, rtol=0.01)
    torch.testing.assert_close(quality, expected.iou_scores[0], atol=0.01, rtol=0.01)


@pytest.mark.slow
def test_a_real_worker_runs_sam_and_an_image_model():
    hosting = ("--sam", SAM, "--crops", "facebook/dinov2-small")
    with server_process(setle_command("worker", "--port", 0, "--json", *hosting)) as url:
        perceiver = make_perceiver("sam", weights=url, crops=url)
        objects = perceiver.perceive(grid_with(Key("red"), Ball("blue"))).objects
    assert objects.features.shape == (2, 384 + 16)
    by_colour = {int(np.argmax(Look.of(item.features).colour)): item.position for item in objects}
    np.testing.assert_allclose([by_colour[0], by_colour[2]], [(-0.4, 0), (0.4, 0)], atol=0.06)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["facebook/dinov2-small", "google/siglip-base-patch16-224"])
def test_real_image_models_part_keys_and_keep_a_moving_ball_whole(model):
    perceiver = make_perceiver("components", crops=model)
    keys = perceiver.perceive(keys_of_every_colour()).objects.features
    assert len(keys) == 6
    assert cosines(keys).max() < perceiver.spec.object_threshold

    frames = [frame for frame in random_frames("Push", 4, seed=0) if not frame[0]]
    red = next(item for item in score_components(frames)[0] if item.seen.thing.kind == "target").features
    seen = (item.features for _, image, _ in frames for item in perceiver.perceive(image).objects)
    balls = np.array([features for features in seen if Look.of(features).colour == Look.of(red).colour])
    assert len(balls) == 4
    assert cosines(balls).min() >= perceiver.spec.object_threshold


@pytest.mark.slow
def test_a_folder_without_a_model_is_refused(tmp_path):
    with pytest.raises(InvalidInput, match="Cannot embed images"):
        make_perceiver("components", crops=tmp_path)
