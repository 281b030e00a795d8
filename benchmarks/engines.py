"""Each built-in backbone and precision against float32 PyTorch on real frames."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.commands import DATA
from benchmarks.table import Row
from framebank.errors import UsageError
from framebank.machine import usable_cores
from framebank.models.backbones import BackboneSettings, describe_backbone, load_backbone
from framebank.models.backbones.network import build_network
from framebank.models.backbones.samples import lowest_cosine

BACKBONES = {
    "ResNet-18": "resnet18.tv_in1k",
    "MobileNetV2": "mobilenetv2_100.ra_in1k",
    "EfficientNet-B0": "efficientnet_b0.ra_in1k",
    "DINOv2-S": "vit_small_patch14_dinov2.lvd142m",
}
SIZE = 224


def measure(scratch: Path, *, full: bool) -> list[Row]:
    """The short form times `auto` alone. The full form adds the other precisions, and their accuracy."""
    clips = sorted((DATA / "ucf11").glob("*/*/*"))[:: 1 if full else 28]
    frames = np.stack([third_frame(clip) for clip in clips])
    return [row for title in BACKBONES for row in cpu_rows(title, frames, clips, full=full)]


def cpu_rows(title: str, frames: np.ndarray, clips: list[Path], *, full: bool) -> Iterator[Row]:
    network = build_network(describe_backbone(BackboneSettings(name=BACKBONES[title], size=SIZE)))
    with threadpool_limits(1):
        expected, plain_ms = cpu_timed(lambda frames: in_eights(network, frames), frames)
    plain = f"torch fp32: {plain_ms:.0f} ms" + (f", {accuracy(expected, clips):.1%}" if full else "")
    for precision in ("auto", "fp32", "int8") if full else ("auto",):
        work = f"{title}, `{precision}`: a frame on one core"
        try:
            spec = describe_backbone(BackboneSettings(name=BACKBONES[title], precision=precision, size=SIZE))
        except UsageError as refusal:
            yield Row(work, plain, str(refusal), "")
            continue
        backbone = load_backbone(spec, device="cpu", cores=usable_cores())
        features, ms = cpu_timed(backbone.embed, frames)
        ours = f"{backbone.engine}: {ms:.1f} ms" + (f", {accuracy(features, clips):.1%}" if full else "")
        yield Row(
            work, plain, f"{ours}, cosine {lowest_cosine(features, expected):.4f}", f"{plain_ms / ms:.1f}×"
        )


def third_frame(clip: Path) -> np.ndarray:
    video = cv2.VideoCapture(str(clip))
    for _ in range(2):
        video.grab()
    return cv2.resize(video.read()[1], (SIZE, SIZE), interpolation=cv2.INTER_AREA)[..., ::-1]


def in_eights(network: torch.nn.Module, frames: np.ndarray, device: str = "cpu") -> np.ndarray:
    """As the plain loop does it, whose batches have their channels first."""
    planes = torch.from_numpy(frames).permute(0, 3, 1, 2)
    batches = (batch.contiguous().to(device).permute(0, 2, 3, 1) for batch in planes.split(8))
    return torch.cat([network(batch).cpu() for batch in batches]).numpy()


def cpu_timed(embed: Callable, frames: np.ndarray) -> tuple[np.ndarray, float]:
    embed(frames[:10])
    started = time.process_time()
    return embed(frames), 1000 * (time.process_time() - started) / len(frames)


def accuracy(features: np.ndarray, clips: list[Path]) -> float:
    """Of a linear probe on one frame a clip, over five folds that hold groups out."""
    folds = np.unique([str(clip.parent) for clip in clips], return_inverse=True)[1] % 5
    labels = np.array([clip.parents[1].name for clip in clips])
    probe = make_pipeline(StandardScaler(), RidgeClassifier(alpha=300))
    return np.mean(cross_val_predict(probe, features, labels, groups=folds, cv=LeaveOneGroupOut()) == labels)
