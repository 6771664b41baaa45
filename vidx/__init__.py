"""An embedded video index: shots, keyframes and learned concepts, ranked through SQL."""

from vidx.errors import VidxError

__all__ = ["VidxError"]
