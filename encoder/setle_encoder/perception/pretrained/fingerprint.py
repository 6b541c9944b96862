"""Names for weights that do not depend on where they came from."""

import torch
import xxhash


def fingerprint(model: torch.nn.Module) -> str:
    digest = xxhash.xxh3_64()
    for tensor in model.parameters():
        digest.update(tensor.detach().cpu().contiguous().numpy().data)
    return digest.hexdigest()[:8]
