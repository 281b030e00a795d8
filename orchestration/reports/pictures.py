"""Frames, flow and heat as JPEG pictures."""

import io
import math

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import hsv_to_rgb
from matplotlib.figure import Figure
from PIL import Image

from framebank.features.tracks import Values
from framebank.features.views import Pixels
from framebank.orchestration.reports.page import embedded

_ARROWS_ALONG = 20
_FAINTEST_ARROW = 0.1  # of the longest


def photo(pixels: Pixels) -> str:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=82)
    return embedded(file.getvalue(), "image/jpeg")


def heat_over(pixels: Pixels, heat: Values) -> Pixels:
    """Lay a coarse map, from 0 to 1, over a greyed frame."""
    height, width, _ = pixels.shape
    fine = np.asarray(Image.fromarray(heat).resize((width, height), Image.Resampling.BICUBIC)).clip(0, 1)
    grey, cover = 0.8 * pixels.mean(2, keepdims=True), 0.7 * np.sqrt(fine)[..., None]
    blend: Values = (1 - cover) * grey + cover * 255 * colormaps["inferno"](0.15 + 0.8 * fine)[..., :3]
    return blend.astype(np.uint8)


def flow_colours(flow: Values) -> Pixels:
    """Hue for direction, and white for stillness. A vector of length 1 has the full colour."""
    right, down = np.moveaxis(flow, -1, 0)
    hue, strength = np.arctan2(down, right) / math.tau % 1, np.hypot(right, down).clip(0, 1)
    return np.asarray(255 * hsv_to_rgb(np.dstack([hue, strength, np.ones_like(hue)])), np.uint8)


def flow_key() -> Pixels:
    steps = np.linspace(-1, 1, 96)
    return flow_colours(np.dstack(np.meshgrid(steps, steps)))


def flow_arrows(pixels: Pixels, flow: Values) -> str:
    """Arrows on a dimmed frame. A vector of length 1 reaches a little past the next arrow."""
    height, width, _ = pixels.shape
    step = max(height, width) // _ARROWS_ALONG
    rows, columns = np.mgrid[step // 2 : height : step, step // 2 : width : step].reshape(2, -1)
    right, down = flow[rows, columns].T
    lengths = np.hypot(right, down)
    moves = lengths > _FAINTEST_ARROW
    arrows = (1.4 * step * np.stack([right, down]) / lengths.clip(1))[:, moves]
    figure, file = Figure(figsize=(width / 64, height / 64)), io.BytesIO()
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    axes.imshow((0.6 * pixels).astype(np.uint8), origin="upper")
    style = {"color": "#ffe14d", "angles": "xy", "units": "xy", "scale": 1, "width": step / 9, "headwidth": 4}
    axes.set_autoscale_on(False)
    axes.quiver(columns[moves], rows[moves], *arrows, **style)
    figure.savefig(file, format="jpeg", dpi=96, pil_kwargs={"quality": 85})
    return embedded(file.getvalue(), "image/jpeg")
