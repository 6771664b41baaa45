"""An embedded video index: shots, keyframes and learned concepts, ranked through SQL."""

from vidx.api import Index, eval, open, shots
from vidx.errors import VidxError

__all__ = ["Index", "VidxError", "eval", "open", "shots"]
