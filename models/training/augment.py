"""Random crops, mirroring and rotations, drawn once for a whole clip."""

import torch
from torch import Tensor
from torchvision.transforms import v2

_ROTATE = v2.RandomRotation(10, interpolation=v2.InterpolationMode.BILINEAR)
_MIRROR = v2.RandomHorizontalFlip()


def augment(clip: Tensor, *, mirror: bool) -> Tensor:
    """`clip` and the result are bytes, [frames, height, width, 3]."""
    frames = clip.movedim(-1, 1)
    size = list(frames.shape[2:])
    kept = [round(side * float(torch.empty(()).uniform_(0.8, 1))) for side in size]
    frames = v2.functional.resize(v2.RandomCrop(kept)(frames), size)
    if mirror:
        frames = _MIRROR(frames)
    # Mixed precision would round the sampling grid to a fraction of a pixel.
    with torch.autocast(clip.device.type, enabled=False):
        rotated: Tensor = _ROTATE(frames)
    return rotated.movedim(1, -1)
