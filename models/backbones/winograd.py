"""Winograd's convolution, as a rewrite of an OpenVINO graph.

OpenVINO's float32 convolutions already run at the CPU's peak, so only fewer multiplications make them faster.
Seen as polynomials, a patch and a kernel can be multiplied point by point: a tile of 7×7 outputs then takes
81 products for each pair of channels instead of 441.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from framebank.models.backbones.runtime import ops

# Enough frames to pay for fetching the larger kernels, and few enough to stay in the CPU's cache.
WINOGRAD_BATCH = 5

_TILES = (4, 7)
# Where the polynomials are evaluated, besides infinity. Small points and their reciprocals round least.
_POINTS = (0, 1, -1, 0.5, -2, 2, -0.5, -0.25)
# Measured costs in multiplications: of fetching one weight, and of transforming one value.
_FETCH_COST, _TRANSFORM_COST = 10, 75
# Transformed kernels are up to nine times as large. Early layers gain most for their size, and come first.
_MOST_KERNEL_BYTES = 200 * 2**20
# The orders of axes that move the channels last, and back.
_LAST, _FIRST = [0, 2, 3, 1], [0, 3, 1, 2]
_POINTWISE = {"Add": ops.add, "Relu": ops.relu}


class _Layer(NamedTuple):
    batch: int
    height: int
    width: int
    inputs: int
    outputs: int

    def tiles(self, tile: int) -> tuple[int, int]:
        return -(-self.height // tile), -(-self.width // tile)

    def cost(self, tile: int) -> int:
        down, across = self.tiles(tile)
        count = self.batch * down * across
        products = (count + _FETCH_COST) * self.inputs * self.outputs
        return (tile + 2) ** 2 * (products + count * (self.inputs + self.outputs) * _TRANSFORM_COST)

    def direct_cost(self) -> int:
        return 9 * self.batch * self.height * self.width * self.inputs * self.outputs


def rewrite_convolutions(model: Any) -> None:
    """Rewrite the 3×3 convolutions that gain by it, in a model of fixed shape; RuntimeError if none does."""
    pixels, room = _Pixels(), _MOST_KERNEL_BYTES
    for node in model.get_ordered_ops():
        sources = node.input_values()
        if _is_plain_3x3(node):
            batch, inputs, height, width = sources[0].get_shape()
            layer = _Layer(batch, height, width, inputs, outputs=sources[1].get_shape()[0])
            tile = min(_TILES, key=layer.cost)
            kernel_bytes = 4 * (tile + 2) ** 2 * layer.inputs * layer.outputs
            if layer.cost(tile) < 0.8 * layer.direct_cost() and kernel_bytes <= room:
                pixels.replace(node, _convolve(pixels[sources[0]], sources[1].get_node().data, layer, tile))
                room -= kernel_bytes
        elif node.get_type_name() in _POINTWISE and any(source in pixels for source in sources):
            pixels.replace(node, _POINTWISE[node.get_type_name()](*(pixels[source] for source in sources)))
    if not pixels:
        raise RuntimeError("no convolution gains by the rewrite")


class _Pixels(dict[Any, Any]):
    """For maps [n, channels, height, width] in the graph, their twins [n, height × width, channels].

    OpenVINO keeps channels innermost anyway, so going from one to the other rarely moves data. Biases,
    shortcuts and ReLUs are computed on the twins, which spares going back between rewritten layers.
    """

    def __missing__(self, maps: Any) -> Any:
        batch, channels, _, _ = maps.get_shape()
        return self.setdefault(maps, _reshape(ops.transpose(maps, _LAST), batch, -1, channels))

    def replace(self, node: Any, twin: Any) -> None:
        batch, channels, height, width = node.output(0).get_shape()
        maps = ops.transpose(_reshape(twin, batch, height, width, channels), _FIRST).output(0)
        node.output(0).replace(maps)
        self[maps] = twin


def _is_plain_3x3(node: Any) -> bool:
    return (
        node.get_type_name() == "Convolution"
        and node.input_value(1).get_node().get_type_name() == "Constant"
        and node.input(0).get_partial_shape().is_static
        and list(node.input(1).get_shape())[2:] == [3, 3]
        and all(
            node.get_attributes()[key] == [1, 1] for key in ("strides", "dilations", "pads_begin", "pads_end")
        )
    )


def _convolve(pixels: Any, kernel: NDArray[np.float32], layer: _Layer, tile: int) -> Any:
    side = tile + 2
    to_points, kernel_to_points = np.linalg.inv(_powers(side, side)).T, _powers(side, 3)
    from_points = _powers(side, tile).T
    down, across = layer.tiles(tile)

    # Overlapping patches. Places beyond the border repeat it, and their transforms weigh them with zero.
    rows, columns = (tile * np.arange(count)[:, None] + np.arange(side) - 1 for count in (down, across))
    kept_rows, kept_columns = rows.clip(0, layer.height - 1), columns.clip(0, layer.width - 1)
    places = kept_rows[:, None, :, None] * layer.width + kept_columns[None, :, None, :]
    patches = ops.gather(pixels, places.ravel(), 1)
    vertical = to_points * (rows == kept_rows)[:, None, None, :]
    horizontal = to_points * (columns == kept_columns)[:, None, None, :]
    grid = (layer.batch, down, across)
    points = _multiply(np.broadcast_to(vertical, (*grid, side, side)), patches, side * layer.inputs)
    points = _multiply(np.broadcast_to(horizontal, (*grid, side, side, side)), points, layer.inputs)

    # Each point mixes the channels with a matrix of its own: a grouped 1×1 convolution.
    mixing = np.kron(kernel_to_points, kernel_to_points).astype(np.float32) @ kernel.reshape(-1, 9).T
    mixed = ops.group_convolution(
        ops.transpose(_reshape(points, 1, 1, -1, side**2 * layer.inputs), _FIRST),
        ops.constant(mixing.reshape(side**2, layer.outputs, layer.inputs, 1, 1), shared_memory=True),
        strides=[1, 1],
        pads_begin=[0, 0],
        pads_end=[0, 0],
        dilations=[1, 1],
    )

    tiles = _multiply(from_points, ops.transpose(mixed, _LAST), side * layer.outputs)
    tiles = _multiply(from_points, tiles, layer.outputs)
    lines = ops.transpose(_reshape(tiles, -1, across, tile, tile * layer.outputs), [0, 2, 1, 3])
    whole = _reshape(lines, layer.batch, down * tile, across * tile, layer.outputs)
    cropped = ops.slice(whole, [0, 0], [layer.height, layer.width], [1, 1], [1, 2])
    return _reshape(cropped, layer.batch, -1, layer.outputs)


def _powers(points: int, terms: int) -> NDArray[np.float64]:
    """The matrix that evaluates a polynomial of `terms` coefficients at `points` points, infinity last."""
    return np.vstack([np.vander(_POINTS[: points - 1], terms, increasing=True), np.eye(terms)[-1]])


def _multiply(matrices: NDArray[np.float64], values: Any, run: int) -> Any:
    """Transform `values` along the axis whose steps are `run` values apart, by one matrix or one for each."""
    height, width = matrices.shape[-2:]
    constant = ops.constant(matrices.reshape(-1, height, width).astype(np.float32))
    return ops.matmul(constant, _reshape(values, -1, width, run), False, False)


def _reshape(values: Any, *shape: int) -> Any:
    return ops.reshape(values, np.array(shape), special_zero=False)
