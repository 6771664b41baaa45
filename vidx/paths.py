"""The one spelling under which the index knows a file."""

import os
from pathlib import Path


def canonical(path: Path) -> Path:
    """Absolute, with links to folders followed. A link to a file keeps its own name, which is the one people know."""
    return Path(os.path.realpath(path.parent), path.name)
