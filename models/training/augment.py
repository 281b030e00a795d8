"""Random crops, mirroring and rotations, drawn once for a whole clip."""

import torch
from torch import Tensor
from torchvision.transforms import v2


def augment(clip: Tensor, *, mirror: bool) -> Tensor:
    """`clip` and the result are bytes, [frames, height, width, 3]."""
    frames = clip.movedim(-1, 1)
    size = list(frames.shape[2:])
    kept = [round(side * float(torch.empty(()).uniform_(0.8, 1))) for side in size]
    frames = v2.functional.resize(v2.RandomCrop(kept)(frames), size)
    if mirror:
        frames = v2.RandomHorizontalFlip()(frames)
    # Black corners would be the strongest edges in the picture, and no test clip has them.
    colour = frames[0].float().mean((1, 2)).tolist()
    rotate = v2.RandomRotation(10, interpolation=v2.InterpolationMode.BILINEAR, fill=colour)
    # Mixed precision would round the sampling grid to a fraction of a pixel.
    with torch.autocast(clip.device.type, enabled=False):
        rotated: Tensor = rotate(frames)
    return rotated.movedim(1, -1)
