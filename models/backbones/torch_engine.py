"""The engine for CUDA, and for the networks that OpenVINO cannot run."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from framebank.errors import FramebankError
from framebank.models.backbones.batching import Batcher
from framebank.models.backbones.network import build_network
from framebank.models.backbones.samples import AUTO_COSINE, lowest_cosine, probe_images
from framebank.models.backbones.spec import Backbone, BackboneSpec, Features, Frames

_NAMES = {torch.float16: "fp16", torch.bfloat16: "bf16", torch.float32: "fp32"}
# While one lane computes, a second uploads and a third fills its buffer.
_GPU_LANES = 3
_GPU_BATCH_PIXELS = 256 * 224 * 224
_CPU_BATCH_PIXELS = 8 * 224 * 224
# cuDNN plans afresh for every shape, so batches on a GPU are padded to a multiple of this.
_GPU_BATCH_STEP = 16


def load_torch(spec: BackboneSpec, *, device: str, cores: int) -> Backbone:
    if device == "cpu":
        torch.set_num_threads(cores)
    halves = (torch.float16, torch.bfloat16) if device != "cpu" and spec.precision == "auto" else ()
    try:
        return start_torch(build_network(spec), spec, device=torch.device(device), halves=halves)
    except torch.OutOfMemoryError as error:
        raise _too_large(torch.device(device)) from error


def start_torch(
    network: nn.Module, spec: BackboneSpec, *, device: torch.device, halves: Sequence[torch.dtype]
) -> Backbone:
    """Run `network` in the first of `halves` that agrees with float32 on the probe images, or in float32."""
    on_gpu = device.type == "cuda"
    network.to(device)
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            layer.weight.data = layer.weight.data.contiguous(memory_format=torch.channels_last)
    if on_gpu:
        torch.cuda.synchronize(device)  # The lanes' streams do not wait for the one that moved the weights.

    def lane(floats: torch.dtype, batch: int) -> _Lane:
        return _Lane(network, device=device, floats=floats, shape=(batch, spec.size, spec.size, 3))

    floats = torch.float32
    if halves:
        probes = probe_images(spec.size)
        reference = lane(floats, len(probes))([probes])
        cosines = ((half, lowest_cosine(lane(half, len(probes))([probes]), reference)) for half in halves)
        floats = next((half for half, cosine in cosines if cosine >= AUTO_COSINE), floats)
    batch = max(1, (_GPU_BATCH_PIXELS if on_gpu else _CPU_BATCH_PIXELS) // max(spec.size, 224) ** 2)
    lanes = [lane(floats, batch) for _ in range(_GPU_LANES if on_gpu else 1)]
    return Batcher(lanes, batch=batch, spec=spec, engine=f"torch-{device.type}-{_NAMES[floats]}")


class _Lane:
    """A pinned buffer and a stream of its own, so that its copies overlap the other lanes' work."""

    def __init__(
        self, network: nn.Module, *, device: torch.device, floats: torch.dtype, shape: tuple[int, ...]
    ) -> None:
        on_gpu = device.type == "cuda"
        self._network, self._device, self._floats = network, device, floats
        self._frames = torch.zeros(shape, dtype=torch.uint8, pin_memory=on_gpu)
        self._stream = torch.cuda.Stream(device) if on_gpu else None  # type: ignore[no-untyped-call]
        self._step = _GPU_BATCH_STEP if on_gpu else 1
        self._most_frames = len(self._frames)

    def __call__(self, pieces: list[Frames]) -> Features:
        count = sum(map(len, pieces))
        np.concatenate(pieces, out=self._frames.numpy()[:count])
        frames = self._frames[: count + -count % self._step]
        while True:
            try:
                features = torch.cat([self._run(part) for part in torch.split(frames, self._most_frames)])
                return features[:count].numpy()
            except torch.OutOfMemoryError as error:
                if min(self._most_frames, len(frames)) == 1:
                    raise _too_large(self._device) from error
                self._most_frames = min(self._most_frames, len(frames)) // 2

    @torch.inference_mode()
    def _run(self, frames: Tensor) -> Tensor:
        half = torch.autocast(self._device.type, self._floats, enabled=self._floats != torch.float32)
        with torch.cuda.stream(self._stream), half:
            features: Tensor = self._network(frames.to(self._device, non_blocking=True))
            return features.float().cpu()  # This waits for the stream, so the buffer is free again.


def _too_large(device: torch.device) -> FramebankError:
    return FramebankError(f"{device} has too little free memory for the backbone; use --device cpu")
