"""An epoch of training, against the plain float32 PyTorch that a researcher writes first."""

import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from statistics import median

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset

from benchmarks.table import Row
from framebank.models.heads import HeadSettings, HeadSpec
from framebank.models.rbm import RbmSettings, train_rbm
from framebank.models.training import InMemory, Labelled, TrainSettings, train_head

CLASSES = 50


class PlainAttention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(512, 600, 2, batch_first=True, dropout=0.35, bidirectional=True)
        self.attend = nn.MultiheadAttention(1200, 4, 0.35, batch_first=True)
        self.before, self.after = nn.LayerNorm(1200), nn.LayerNorm(1200)
        self.classify = nn.Sequential(nn.Dropout(0.35), nn.Linear(1200, CLASSES))

    def forward(self, clips: Tensor) -> Tensor:
        states = self.before(self.lstm(clips)[0])
        return self.classify(self.after(states + self.attend(states, states, states)[0]).mean(1))


class PlainConvLstm(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(
            nn.Conv2d(before + after, 4 * after, 3, padding=2, dilation=2)
            for before, after in pairwise((3, 4, 8, 14, 16))
        )
        self.classify = nn.Sequential(
            nn.Linear(5120, 128), nn.ReLU(), nn.Dropout(0.3), nn.BatchNorm1d(128), nn.Linear(128, CLASSES)
        )

    def forward(self, clips: Tensor) -> Tensor:
        frames = list((clips / 255).permute(1, 0, 4, 2, 3))
        for convolution in self.convolutions:
            h = c = torch.zeros(len(clips), convolution.out_channels // 4, *frames[0].shape[2:])
            mask = functional.dropout(torch.ones_like(h), 0.2)
            for step, frame in enumerate(frames):
                i, f, g, o = convolution(torch.cat([frame, h * mask], 1)).chunk(4, 1)
                c = f.sigmoid() * c + i.sigmoid() * g.tanh()
                h = o.sigmoid() * c.tanh()
                frames[step] = functional.dropout(functional.max_pool2d(h, 2), 0.2)
        return self.classify(torch.stack(frames, 1).flatten(1))


class PtFiles(Dataset):
    def __init__(self, folder: Path, clips: np.ndarray) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.paths = [folder / f"{number}.pt" for number in range(len(clips))]
        for path, clip in zip(self.paths, clips, strict=True):
            torch.save(torch.tensor(clip), path)

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        return torch.load(self.paths[index], weights_only=True), index % CLASSES


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def compare(work: str, plain: float, ours: float) -> Row:
    return Row(work, f"plain PyTorch: {plain:.2f} s", f"{ours:.2f} s", f"{plain / ours:.1f}×")


def measure_head(
    work: str, plain: nn.Module, head: HeadSettings, train: TrainSettings, clips: np.ndarray, folder: Path
) -> Row:
    """The first epoch of each side warms up, and is left out."""
    loader = DataLoader(PtFiles(folder, clips), train.batch, shuffle=True)
    optimizer_class = {"adamw": torch.optim.AdamW, "adam": torch.optim.Adam}[train.optimizer]
    optimizer = optimizer_class(plain.parameters(), train.learning_rate, weight_decay=train.weight_decay)

    def plain_epoch() -> None:
        for batch, labels in loader:
            optimizer.zero_grad()
            functional.cross_entropy(plain(batch), labels).backward()
            optimizer.step()

    plain_seconds = [timed(plain_epoch) for _ in range(train.epochs)]
    spec = HeadSpec(head, clips.shape[1:], clips.shape[-1:], CLASSES)
    training = Labelled(InMemory(clips), np.arange(len(clips)) % CLASSES)
    history = train_head(spec, train, training=training, validation=None).history
    return compare(work, median(plain_seconds[1:]), median(epoch.seconds for epoch in history[1:]))


def plain_rbm_epoch(frames: Tensor) -> None:
    filters, filter_bias, pixel_bias = (
        0.01 * torch.randn(64, 1, 3, 3),
        torch.zeros(64),
        torch.zeros(1, 64, 64),
    )
    optimizer = torch.optim.Adam([filters, filter_bias, pixel_bias], 1e-3, maximize=True)
    for batch in frames[torch.randperm(len(frames))].split(32):
        visible = batch / 255
        hidden = functional.conv2d(visible, filters, filter_bias, padding=1).sigmoid()
        again = (functional.conv_transpose2d(hidden.bernoulli(), filters, padding=1) + pixel_bias).sigmoid()
        hidden_again = functional.conv2d(again, filters, filter_bias, padding=1).sigmoid()
        positive = nn.grad.conv2d_weight(visible, filters.shape, hidden, padding=1)
        negative = nn.grad.conv2d_weight(again, filters.shape, hidden_again, padding=1)
        filters.grad = (positive - negative) / visible.numel()
        filter_bias.grad = (hidden - hidden_again).mean((0, 2, 3))
        pixel_bias.grad = (visible - again).mean(0)
        optimizer.step()


def measure_rbm(clips: np.ndarray) -> Row:
    frames = torch.tensor(clips).flatten(0, 1).movedim(-1, 1)
    plain = min(timed(lambda: plain_rbm_epoch(frames)) for _ in range(2))
    ours = min(timed(lambda: train_rbm(RbmSettings(epochs=1), InMemory(clips), seed=0)) for _ in range(2))
    return compare(f"An epoch of the Conv-RBM, {len(frames):,} frames", plain, ours)


def measure(scratch: Path, *, full: bool) -> list[Row]:
    count, epochs = (192, 4) if full else (24, 3)
    random = np.random.default_rng(0)
    return [
        measure_head(
            f"An epoch of the BiLSTM with attention, {count} clips",
            PlainAttention(),
            HeadSettings("bilstm-mha"),
            TrainSettings(epochs),
            random.random((count, 20, 512), np.float32),
            scratch / "embeddings",
        ),
        measure_head(
            f"An epoch of the dilated ConvLSTM, {count} clips",
            PlainConvLstm(),
            HeadSettings("convlstm", ("pixels",)),
            TrainSettings(epochs, optimizer="adam", learning_rate=1e-3, weight_decay=0),
            random.integers(256, size=(count, 20, 64, 64, 3), dtype=np.uint8),
            scratch / "pixels",
        ),
        measure_rbm(random.integers(256, size=(count // 4, 32, 64, 64, 1), dtype=np.uint8)),
    ]
