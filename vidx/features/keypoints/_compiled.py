"""How this package's inner loops are compiled."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]

Loop = TypeVar("Loop", bound=Callable[..., object])


def compiled(loop: Loop) -> Loop:
    """Compile a loop on first use and cache it on disk.

    The loops take their output and scratch arrays as arguments, because numba takes longer to compile an allocation
    than a loop. They call only loops of their own file, because its cache does not notice changes in another.
    Indices that are not plain counters are unsigned, which spares the test for negative ones that stops SIMD.
    """
    return cast(Loop, numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")(loop))
