"""Fixed images on which precisions are checked and int8 is calibrated, so that no user's video decides."""

import importlib.util
import io
import random
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance

from framebank.models.backbones.spec import Features, Frames

# `auto` promises 0.995 on any frame; the probes are few, so they must do a little better.
AUTO_COSINE = 0.996

_PHOTOGRAPHS = (
    ("sklearn", "datasets/images/china.jpg"),
    ("sklearn", "datasets/images/flower.jpg"),
    ("matplotlib", "mpl-data/sample_data/grace_hopper.jpg"),
)


def probe_images(size: int) -> Frames:
    return _crops(size, count=12, seed=0)


def calibration_images(size: int) -> Frames:
    """Three photographs leave most of a network's channels unused, so the crops are made more varied."""
    crops, chance = _crops(size, count=48, seed=1), random.Random(2)
    collages = [_collage(crop, crops, chance) for crop in crops[::2]]
    return np.stack([_degrade(image, chance) for image in [*crops[1::2], *collages]])


def lowest_cosine(features: Features, reference: Features) -> float:
    """The cosine of the pair of rows that agree least; 0 if a value is not finite."""
    ours, theirs = features.astype(np.float64), reference.astype(np.float64)
    with np.errstate(all="ignore"):
        cosines = np.vecdot(ours, theirs) / np.sqrt(np.vecdot(ours, ours) * np.vecdot(theirs, theirs))
    return float(np.nan_to_num(cosines).min())


def _crops(size: int, *, count: int, seed: int) -> Frames:
    photographs = [_photograph(package, name) for package, name in _PHOTOGRAPHS]
    chance = random.Random(seed)
    return np.stack([_crop(photographs[index % len(photographs)], size, chance) for index in range(count)])


def _photograph(package: str, name: str) -> Image.Image:
    found = importlib.util.find_spec(package)  # Importing the package would take a second.
    assert found
    assert found.origin
    with Image.open(Path(found.origin).parent / name) as photograph:
        return photograph.convert("RGB")


def _crop(photograph: Image.Image, size: int, chance: random.Random) -> Frames:
    """A part of the photograph, with the range of sharpness, light and colour that footage has."""
    width, height = (side * chance.uniform(0.4, 1) for side in photograph.size)
    left, top = chance.uniform(0, photograph.width - width), chance.uniform(0, photograph.height - height)
    detail = round(size * chance.uniform(0.5, 1))
    image = photograph.resize((detail, detail), box=(left, top, left + width, top + height))
    for enhancer in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
        image = enhancer(image).enhance(chance.uniform(0.6, 1.3))
    return np.asarray(image.resize((size, size)))


def _collage(background: Frames, crops: Frames, chance: random.Random) -> Frames:
    """Plain and textured shapes that hide each other: many small and few large, as in natural scenes."""
    image, size = Image.fromarray(background), len(background)
    for _ in range(chance.choice([4, 16, 64, 256])):
        x, y, radius = size * chance.random(), size * chance.random(), size / chance.uniform(1.5, 40)
        wide, high = radius * chance.uniform(0.2, 2), radius * chance.uniform(0.2, 2)
        mask = Image.new("1", image.size)
        pen = ImageDraw.Draw(mask)
        chance.choice([pen.ellipse, pen.rectangle])((x - wide, y - high, x + wide, y + high), fill=1)
        texture = Image.fromarray(np.rot90(crops[chance.randrange(len(crops))], chance.randrange(4)))
        image.paste(texture if chance.random() < 0.5 else tuple(chance.randbytes(3)), mask=mask)
    return np.asarray(image)


def _degrade(image: Frames, chance: random.Random) -> Frames:
    """Other colours, bad exposure, black bars and compression, each now and then."""
    image = image[..., chance.sample(range(3), 3) if chance.random() < 0.5 else [0, 1, 2]]
    if chance.random() < 0.4:
        exposed = (image - 128.0) * chance.uniform(0.3, 2) + chance.uniform(60, 220)
        image = exposed.clip(0, 255).astype(np.uint8)
    if chance.random() < 0.3:
        lines, bar = image.swapaxes(0, chance.randrange(2)), round(len(image) * chance.uniform(0.04, 0.18))
        lines[:bar] = lines[len(lines) - bar :] = 0
    compressed = io.BytesIO()
    Image.fromarray(image).save(compressed, "JPEG", quality=chance.randrange(20, 101))
    return np.asarray(Image.open(compressed))
