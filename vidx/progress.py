"""Progress bars with the time left, on standard error when that is a terminal."""

from typing import NoReturn, TypeAlias

from tqdm import tqdm

Bar: TypeAlias = "tqdm[NoReturn]"


def progress_bar(what: str, total: float) -> Bar:
    layout = "{desc} {percentage:3.0f}% |{bar}| {elapsed}, {remaining} left{postfix}"
    return tqdm(desc=what, total=total, bar_format=layout, disable=None, leave=False, smoothing=0.05, delay=0.5)
