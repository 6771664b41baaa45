"""Starting numba ahead of need. The first compiled call in a process takes half a second, whatever it does."""

from vidx.compiling import compiled


@compiled()
def warm_up() -> None:
    pass
