"""Embeddings of crops from a CLIP-style model: any that `transformers` loads and that pools an image."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image
from skimage import exposure

from setle.checks import Array
from setle.errors import InvalidInput
from setle_encoder.compiling import Frame
from setle_encoder.perception.pretrained.fingerprint import fingerprint

_SIDE = 224
_BATCH = 16
_EQUALISED_SHARE = 0.5  # in full, it turns a flat colour on white to black


class ImageModel:
    """`source` is a Hub name or a folder. Only safetensors weights are read, and no code from either is run."""

    def __init__(self, source: str, device: str = "cpu") -> None:
        self._device = device
        try:
            self._prepare = transformers.AutoImageProcessor.from_pretrained(source, trust_remote_code=False)
            with torch.random.fork_rng(devices=[]):
                torch.manual_seed(0)  # for a layer that the checkpoint lacks, such as ViT's pooler
                model = transformers.AutoModel.from_pretrained(
                    source, use_safetensors=True, trust_remote_code=False
                )
            self._forward = getattr(model.float().to(device), "get_image_features", model)
            self.embed([np.zeros((1, 1, 3), np.uint8)])
        except (OSError, ValueError, TypeError, AttributeError) as error:
            raise InvalidInput(f"Cannot embed images with {source}: {error}") from None
        self.id = f"{model.config.model_type}-1:{fingerprint(model)}"

    @torch.inference_mode()
    def embed(self, crops: Sequence[Frame]) -> Array:
        pooled = [self._pooled(crops[start : start + _BATCH]) for start in range(0, len(crops), _BATCH)]
        embedded: Array = torch.nn.functional.normalize(torch.cat(pooled).flatten(1)).cpu().numpy()
        return embedded

    def _pooled(self, crops: Sequence[Frame]) -> Any:
        inputs = self._prepare(images=[enhanced(crop) for crop in crops], return_tensors="pt")
        output = self._forward(**inputs.to(self._device))
        return output if isinstance(output, torch.Tensor) else output.pooler_output  # by release


def enhanced(crop: Frame) -> Image.Image:
    """The paper's contrast equalisation and upscaling. Only brightness is equalised, so hues stay."""
    brightness, *chroma = Image.fromarray(crop).convert("YCbCr").split()
    ranks = exposure.equalize_hist(np.asarray(brightness))
    equalised = Image.fromarray(exposure.rescale_intensity(ranks, out_range=np.uint8))
    joined = Image.merge("YCbCr", [Image.blend(brightness, equalised, _EQUALISED_SHARE), *chroma])
    return joined.convert("RGB").resize((_SIDE, _SIDE), Image.Resampling.BICUBIC)
