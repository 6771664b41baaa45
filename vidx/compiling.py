"""How inner loops are compiled."""

import functools
import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

log = logging.getLogger(__name__)

Loop = TypeVar("Loop", bound=Callable[..., object])


def compiled(**options: Any) -> Callable[[Loop], Loop]:
    """Compile a loop on first use, with these options of numba's, and cache it on disk if there is a place for it.

    numba tries $NUMBA_CACHE_DIR, the package's folder and the user's cache folder. The temporary folder is no
    substitute, because the cache holds code, which other users could replace there.
    """

    def decorate(loop: Loop) -> Loop:
        dispatcher = numba.njit(nogil=True, **options)(loop)
        try:
            dispatcher.enable_caching()
        except RuntimeError:
            _say_uncached()
        except AttributeError:  # NUMBA_DISABLE_JIT leaves the plain function
            pass
        return cast(Loop, dispatcher)

    return decorate


@functools.cache
def _say_uncached() -> None:
    log.info("Compiled code cannot be cached, so each run is slow to start. Set NUMBA_CACHE_DIR to a folder of yours.")
