"""A new head over a warm bank, and frames held in memory."""

import time
from pathlib import Path

import cv2
import numpy as np
import torch

import framebank as api
from benchmarks.commands import framebank, timed
from benchmarks.footage import ucf11
from benchmarks.table import Row
from framebank.features.bank import Bank
from framebank.features.select import select_frames
from framebank.features.tracks import Segment, Sighting, VideoFacts
from framebank.features.video.timeline import TIME_TRACK
from framebank.models.heads import HeadSpec
from framebank.models.training import InMemory, Labelled, TrainSettings, train_head
from framebank.orchestration.model import Feed, Learnt, Member, Model, save_model

CLASSES, FRAMES = 50, 160
FACTS = VideoFacts(FRAMES, FRAMES / 25, 320, 240)
# As a researcher would write it: one file a clip, a DataLoader, float32.
PLAIN = """
import pathlib, sys, torch
from benchmarks.training import PlainAttention
head, paths = PlainAttention().eval(), sorted(pathlib.Path(sys.argv[1]).iterdir())
with torch.no_grad():
    for batch in torch.utils.data.DataLoader(paths, 8, collate_fn=list):
        head(torch.stack([torch.load(path) for path in batch])).softmax(1).max(1)
"""


def made_up_model(folder: Path, kind: str) -> Model:
    """Trained for a moment on noise: what a head has learnt does not change its speed."""
    feed = Feed.of(api.load_recipe(overrides={"head.kind": kind}))
    clips = Labelled(InMemory(np.random.default_rng(0).random((16, 20, 512), np.float32)), np.arange(16))
    spec = HeadSpec(feed.recipe.head, (20, 512), (512,), CLASSES)
    head = train_head(spec, TrainSettings(epochs=1), training=clips, validation=None)
    save_model(model := Model(tuple(map(str, range(CLASSES))), (Member(feed, head),), Learnt()), folder)
    return model


def made_up_bank(folder: Path, feed: Feed, count: int) -> Path:
    bank, random, every = Bank(folder, create=True), np.random.default_rng(0), np.arange(FRAMES)
    times = np.stack([every / 25, every, np.zeros(FRAMES)], axis=1)
    for first in range(0, count, 200):
        records = []
        for number in range(first, first + 200):
            video, motion = random.bytes(16).hex(), random.random(FRAMES, np.float32)
            picks = select_frames(feed.recipe.select, motion, video=video)
            records += [
                Sighting(f"/archive/{number}.mp4", "gone", video),
                Segment(video, FACTS, TIME_TRACK, every, times),
                Segment(video, FACTS, feed.want.scores_track, every, motion),
                Segment(video, FACTS, feed.tracks[0], picks, random.random((20, 512), np.float32)),
            ]
        bank.write(records)
    return folder


def score(scratch: Path, kind: str, count: int) -> tuple[Model, float]:
    model = made_up_model(scratch / kind, kind)
    bank = made_up_bank(scratch / f"{kind}-bank", model.feeds[0], count)
    run = framebank("score", "--bank", bank, "--model", scratch / kind, "--out", scratch / f"{kind}.parquet")
    return model, run.result["rows"] / run.seconds


def live(scratch: Path, model: Model) -> Row:
    clips = []
    for path in ucf11(scratch, every=28).iterdir():
        capture, frames = cv2.VideoCapture(str(path)), []
        while (frame := capture.read()[1]) is not None:
            frames.append(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB))
        clips.append(frames)
    api.classify(model, clips[0])
    started = time.perf_counter()
    for frames in clips:
        api.classify(model, frames)
    rate = sum(map(len, clips)) / (time.perf_counter() - started)
    return Row(
        "`classify`, 320×240 clips in memory, default recipe",
        "published: 222 frames/s",
        f"{rate:.0f} frames/s",
        "–",
    )


def measure(scratch: Path, *, full: bool) -> list[Row]:
    many, few = (100_000, 4000) if full else (20_000, 1000)
    _, pooled = score(scratch, "pooled", many)
    model, recurrent = score(scratch, "bilstm-mha", few)
    (files := scratch / "clips").mkdir()
    for number in range(few):
        torch.save(torch.rand(20, 512), files / f"{number}.pt")
    plain = few / timed("-c", PLAIN, files).seconds
    return [
        Row(f"`score`, {many:,} videos from the bank, pooled head", "–", f"{pooled:,.0f} videos/s", "–"),
        Row(
            f"`score`, {few:,} videos from the bank, BiLSTM with attention",
            f"plain PyTorch: {plain:.0f} videos/s",
            f"{recurrent:.0f} videos/s",
            f"{recurrent / plain:.1f}×",
        ),
        live(scratch, model),
    ]
