import ast
import gc
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from vidx.arrays import pack, read_arrays


def test_threads_can_read_arrays_while_garbage_is_collected(tmp_path):
    path = tmp_path / "model.npz"
    path.write_bytes(pack({"weights": np.arange(12.0).reshape(1, 12)}))

    def read(depth):
        return read(depth - 1) if depth else read_arrays(path)["weights"].sum()

    def change_threads(phase, info):
        if sys._getframe(1).f_code is ast.parse.__code__:
            time.sleep(1e-4)

    thresholds = gc.get_threshold()
    gc.callbacks.append(change_threads)
    gc.set_threshold(1, 10**6, 10**6)
    try:
        with ThreadPoolExecutor(4) as threads:
            sums = list(threads.map(read, range(24)))
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.remove(change_threads)
    assert sums == [66] * 24
