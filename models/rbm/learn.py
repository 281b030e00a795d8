"""Training the Conv-RBM by one-step contrastive divergence."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from framebank.models.rbm import RbmSettings
from framebank.models.rbm.machine import ConvRbm
from framebank.models.training.examples import Array, Examples, read_ahead
from framebank.models.training.runtime import seeded, weights_of

Noise = Callable[[tuple[int, ...]], Tensor]

_SHUFFLED_CLIPS = 256  # Frames are shuffled among this many clips, so memory stays bounded.


def learn(
    settings: RbmSettings, clips: Examples, *, seed: int, device: str
) -> tuple[dict[str, Array], list[float]]:
    with seeded(seed):
        rbm = ConvRbm(settings.filters, *clips.read([0])[0].shape[1:3]).to(device)
    optimizer = torch.optim.Adam(rbm.parameters(), settings.learning_rate, maximize=True, fused=True)
    random = np.random.default_rng(seed)
    noise = uniform_noise(random, device)
    errors: list[float] = []
    while len(errors) < settings.epochs and not _has_settled(errors, settings.patience):
        total, count = torch.zeros((), device=device), 0
        for frames in _shuffled_frames(clips, settings.batch, random):
            total += set_gradients(rbm, frames.to(device) / 255, noise)
            count += len(frames)
            optimizer.step()
        errors.append(float(total) / count)
    return weights_of(rbm), errors


def _has_settled(errors: list[float], patience: int) -> bool:
    return 0 < patience < len(errors) and min(errors[-patience:]) > 0.95 * min(errors[:-patience])


def _shuffled_frames(clips: Examples, batch: int, random: np.random.Generator) -> Iterator[Tensor]:
    order = random.permutation(len(clips)).tolist()
    parts = [order[start : start + _SHUFFLED_CLIPS] for start in range(0, len(order), _SHUFFLED_CLIPS)]
    for part in read_ahead(clips, parts):
        yield from torch.split(torch.from_numpy(random.permutation(np.concatenate(part)[..., 0])), batch)


def set_gradients(rbm: ConvRbm, visible: Tensor, noise: Noise) -> Tensor:
    """Set the gradients to ascend for one batch, and return its summed reconstruction error."""
    filters, pixels = len(rbm.filters), visible[0].numel()
    # On a CPU, a frame for each thread keeps the hidden maps in the cache.
    step = torch.get_num_threads() if visible.is_cpu else len(visible)
    parts = [rbm.contrast(few, noise((len(few), filters, pixels))) for few in torch.split(visible, step)]
    statistics = torch.stack([part[0] for part in parts]).sum(0) / (len(visible) * pixels)
    residual = torch.cat([part[1] for part in parts])
    rbm.filters.grad = statistics[:, :9].reshape(rbm.filters.shape).contiguous()
    rbm.filter_bias.grad = statistics[:, 9].contiguous()
    rbm.pixel_bias.grad = residual.mean(0)
    return residual.square().sum()


def uniform_noise(random: np.random.Generator, device: str) -> Noise:
    if device != "cpu":
        generator = torch.Generator(device).manual_seed(int(random.integers(2**63)))
        return lambda shape: torch.rand(shape, generator=generator, device=device)

    def draw(shape: tuple[int, ...]) -> Tensor:
        # Drawing is much of a plain step's cost. Sixteen bits a unit are enough, and one draw gives four.
        count = math.prod(shape)
        bits = random.bit_generator.random_raw(math.ceil(count / 4)).view(np.uint16)[:count]
        return torch.from_numpy(bits).view(shape).float().mul_(2**-16)

    return draw
