"""A shot's moving blocks as one string of bits, which is the same for an action and its mirror image.

The blocks are pooled by the logarithm of their second moments (Carreira, Caseiro, Batista and Sminchisescu, "Semantic
Segmentation with Second-Order Pooling", 2012). That needs no vocabulary from the user's footage, so no video is ever
decoded again for one. `python -m benchmarks.motion.basis` writes the few constants.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np

from vidx.arrays import read_arrays
from vidx.media.footage import SIGNATURE_BITS
from vidx.media.motion.blocks import Blocks

BASIS = Path(__file__).with_name("basis.npz")
EVEN, ODD = 54, 42
"""How many principal axes a mirror leaves as they are, and how many it reverses."""
LENGTH = 2560
"""Of the pooled vector, padded to suit a Fourier transform."""

Basis = Mapping[str, np.ndarray]

_PLACE_SPREAD, _CONSTANT = 6, 3  # beside a descriptor's coordinates, whose spread is 1
_FLOOR = 0.03  # under the eigenvalues, so that a short shot's missing directions do not decide its logarithm


def signature(sums: np.ndarray | None) -> bytes:
    """From a shot's `moments`, if anything moves. The bits in which two signatures differ measure their angle."""
    if sums is None:
        return b"\xff" * (SIGNATURE_BITS // 8)
    vector = pooled(sums) - basis()["usual"]
    # Signs of random projections (Charikar, 2002). Random signs and a Fourier transform stand in for the matrix.
    projections = np.fft.rfft(basis()["signs"] * np.sign(vector) * np.sqrt(np.abs(vector)))[:, 1:]
    return np.packbits(np.stack([projections.real, projections.imag]).ravel()[:SIGNATURE_BITS] > 0).tobytes()


def moments(blocks: Blocks, constants: Basis) -> np.ndarray:
    """The sums of products of the blocks' coordinates: a constant, the even ones, and then the odd ones."""
    coordinates = blocks.descriptors.reshape(len(blocks.weights), -1) @ constants["axes"] - constants["centre"]
    down, across = _PLACE_SPREAD * blocks.places.T
    points = np.column_stack([np.full_like(down, _CONSTANT), down, coordinates, across])
    return np.asarray((points.T * blocks.weights) @ points, float)


def pooled(sums: np.ndarray) -> np.ndarray:
    """Products of an even and an odd coordinate are left out, since a mirror reverses them."""
    means, parts = sums * _CONSTANT**2 / sums[0, 0], []
    for kind in (slice(EVEN + 2), slice(EVEN + 2, None)):
        values, vectors = np.linalg.eigh(means[kind, kind])
        parts.append(((vectors * np.log(values + _FLOOR)) @ vectors.T)[np.tri(len(values), dtype=bool)])
    return np.concatenate([*parts, np.zeros(LENGTH - sum(map(len, parts)))])


@cache
def basis() -> Basis:
    return {name: array.astype(np.float32) for name, array in read_arrays(BASIS).items()}
