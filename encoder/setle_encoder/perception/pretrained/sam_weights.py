"""SAM's weights, from Hugging Face or from a checkpoint, in the `segment-anything` package's model."""

import pickle
import re
from pathlib import Path

import huggingface_hub
import safetensors.torch
import segment_anything
import torch
from torch import Tensor

from setle.errors import InvalidInput

_HUB_FILE = "model.safetensors"
_POSITIONS = "image_encoder.pos_embed"
_SIZES = {768: "vit_b", 1024: "vit_l", 1280: "vit_h"}

# From the Hub's names to the package's, applied in order.
_RENAMES = (
    (r"^vision_encoder\.layers", "vision_encoder.blocks"),
    (r"^vision_encoder", "image_encoder"),
    (r"patch_embed\.projection", "patch_embed.proj"),
    (r"neck\.conv1", "neck.0"),
    (r"neck\.layer_norm1", "neck.1"),
    (r"neck\.conv2", "neck.2"),
    (r"neck\.layer_norm2", "neck.3"),
    (r"mask_embed\.conv1", "mask_downscaling.0"),
    (r"mask_embed\.layer_norm1", "mask_downscaling.1"),
    (r"mask_embed\.conv2", "mask_downscaling.3"),
    (r"mask_embed\.layer_norm2", "mask_downscaling.4"),
    (r"mask_embed\.conv3", "mask_downscaling.6"),
    (r"upscale_conv1", "output_upscaling.0"),
    (r"upscale_layer_norm", "output_upscaling.1"),
    (r"upscale_conv2", "output_upscaling.3"),
    (r"layer_norm", "norm"),
    (r"\.point_embed\.", ".point_embeddings."),
    (r".*\.positional_embedding$", "prompt_encoder.pe_layer.positional_encoding_gaussian_matrix"),
    (r"(head|mlps\.\d)\.layers\.0", r"\1.layers.1"),
    (r"(head|mlps\.\d)\.proj_in", r"\1.layers.0"),
    (r"(head|mlps\.\d)\.proj_out", r"\1.layers.2"),
)


def load_sam(source: str) -> torch.nn.Module:
    """`source` is a Hub name, a folder copied from the Hub, or a `.safetensors` or `.pth` file."""
    weights = _read(source)
    if any(name.startswith("vision_encoder.") for name in weights):
        weights = {_renamed(name): tensor for name, tensor in weights.items()}
    if _POSITIONS not in weights or (size := _SIZES.get(weights[_POSITIONS].shape[-1])) is None:
        raise InvalidInput(f"{source} does not hold SAM's weights, of size ViT-B, ViT-L or ViT-H")
    with torch.random.fork_rng(devices=[]):  # the initial values are replaced, so leave the stream alone
        model: torch.nn.Module = segment_anything.sam_model_registry[size]()
    try:
        model.load_state_dict(weights, strict=True)
    except RuntimeError as error:
        raise InvalidInput(f"{source} does not fit SAM {size}: {str(error)[:400]}") from None
    return model


def _read(source: str) -> dict[str, Tensor]:
    path = Path(source)
    try:
        if path.is_dir():
            path /= _HUB_FILE
        elif not path.exists() and path.suffix not in (".pth", ".pt", ".safetensors"):
            path = Path(huggingface_hub.hf_hub_download(source, _HUB_FILE))
        if path.suffix == ".safetensors":
            return safetensors.torch.load_file(path)
        # Meta's checkpoints are torch files. `weights_only` admits tensors, and runs nothing in them.
        return dict(torch.load(path, "cpu", weights_only=True))
    except pickle.UnpicklingError:
        raise InvalidInput(f"{source} is not a checkpoint that holds only tensors") from None
    except Exception as error:  # the Hub, torch and safetensors share no narrower class
        raise InvalidInput(f"Cannot read SAM's weights from {source}: {error}") from None


def _renamed(name: str) -> str:
    for pattern, replacement in _RENAMES:
        name = re.sub(pattern, replacement, name)
    return name
