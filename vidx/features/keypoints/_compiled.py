"""How this package's inner loops are compiled."""

import numpy as np
from numpy.typing import NDArray

from vidx import compiling
from vidx.compiling import Loop

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]


def compiled(loop: Loop) -> Loop:
    """Compile a loop on first use.

    The loops take their output and scratch arrays as arguments, because numba takes longer to compile an allocation
    than a loop. They call only loops of their own file, because its cache does not notice changes in another.
    Indices that are not plain counters are unsigned, which spares the test for negative ones that stops SIMD.
    """
    return compiling.compiled(fastmath=True, error_model="numpy")(loop)
