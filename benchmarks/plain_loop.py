"""The baseline that a researcher writes first: `python -m benchmarks.plain_loop VIDEOS OUT`.

cv2.VideoCapture, Farneback at native size, PIL, and float32 PyTorch in batches of 8, with one
single-threaded process for each core.
"""

import argparse
import multiprocessing
import os
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
import timm
import torch
from PIL import Image

FRAMES = 20


@cache
def network(name: str, device: str) -> torch.nn.Module:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    size = {"img_size": 224} if name.startswith("vit") else {}
    return timm.create_model(name, pretrained=True, num_classes=0, **size).eval().to(device)


def pick(path: Path, method: str) -> list[np.ndarray]:
    capture, frames, scores, earlier = cv2.VideoCapture(str(path)), [], [0.0], None
    if method == "uniform":
        count = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
        for segment in range(FRAMES):
            capture.set(cv2.CAP_PROP_POS_FRAMES, (2 * segment + 1) * count // (2 * FRAMES))
            frames.append(capture.read()[1])
        return frames
    while (frame := capture.read()[1]) is not None:
        frames.append(frame)
        if method == "motion":
            grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
            if earlier is not None:
                flow = cv2.calcOpticalFlowFarneback(earlier, grey, None, 0.5, 3, 15, 3, 5, 1.2, 0)
                scores.append(float(cv2.magnitude(flow[..., 0], flow[..., 1]).sum()))
            earlier = grey
    if method == "all":
        return frames
    segments = (segment for segment in np.array_split(np.arange(len(frames)), FRAMES) if len(segment))
    return [frames[max(segment, key=scores.__getitem__)] for segment in segments]


def extract(arguments: argparse.Namespace, path: Path) -> None:
    model = network(arguments.backbone, arguments.device)
    mean, deviation = (torch.tensor(model.pretrained_cfg[key]) for key in ("mean", "std"))
    pictures = (Image.fromarray(cv2.cvtColor(f, cv2.COLOR_BGR2RGB)) for f in pick(path, arguments.method))
    pixels = torch.from_numpy(np.stack([picture.resize((224, 224), Image.BILINEAR) for picture in pictures]))
    with torch.no_grad():
        batches = (((batch / 255 - mean) / deviation).permute(0, 3, 1, 2) for batch in pixels.split(8))
        features = torch.cat([model(batch.contiguous().to(arguments.device)).cpu() for batch in batches])
    np.save(arguments.out / f"{path.stem}.npy", features.numpy())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--backbone", default="resnet18.tv_in1k")
    parser.add_argument("--method", choices=["motion", "uniform", "all"], default="motion")
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True)
    paths = sorted(path for path in arguments.videos.rglob("*") if path.is_file())
    with multiprocessing.Pool(len(os.sched_getaffinity(0))) as pool:
        pool.map(partial(extract, arguments), paths, chunksize=1)
