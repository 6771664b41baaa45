"""Settings as users write them in TOML, checked whole before any work starts."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from vidx.errors import UsageError, suggest

S = TypeVar("S", bound=BaseModel)


class SettingError(UsageError):
    """A setting is mistyped or impossible."""


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def checked(model: type[S], settings: Mapping[str, Any], prefix: str = "", others: Iterable[str] = ()) -> S:
    """Settings as a model, or an error that names the first wrong one. `others` are valid names in the same table."""
    try:
        return model.model_validate(settings)
    except ValidationError as errors:
        error = errors.errors()[0]
        key = ".".join(part for part in error["loc"] if isinstance(part, str))
        if error["type"] == "extra_forbidden":
            problem = f"no such setting. {suggest(key, [*model.model_fields, *others])}"
        elif error["type"] == "value_error":
            problem = f"{error['ctx']['error']}."
        elif error["type"] == "missing":
            problem = "is missing."
        elif error["type"] == "too_short":
            problem = "is empty. Give at least one."
        else:
            problem = f"{error['msg'].removeprefix('Input ')}, not {error['input']!r}."
        raise SettingError(f"{(prefix + key).rstrip('.')}: {problem}") from None
