"""Typed access to params.yaml. Each section's class stands beside the code that uses it, and holds no defaults."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, overload

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, TypeAdapter, ValidationError, model_validator
from ruamel.yaml import YAML, YAMLError

from lapbench.core.errors import UserError, suggest
from lapbench.core.files import read_text

T = TypeVar("T")

FORMAT = 1

Fraction = Annotated[float, Field(ge=0, le=1)]
# These become parts of stage names and paths.
Names = list[Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]]


class Section(BaseModel):
    """A part of params.yaml. It cannot be changed, and refuses keys that it does not know."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def refuse_unknown_keys(cls, values: Any) -> Any:
        if isinstance(values, dict):
            unknown = [str(key) for key in values if key not in cls.model_fields]
            if unknown:
                raise ValueError("; ".join(f"unknown key {key} ({suggest(key, cls.model_fields)})" for key in unknown))
        return values


class RunParams(Section):
    """Where and how precisely the work is done."""

    device: Annotated[str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")]
    precision: Annotated[str, Field(pattern=r"^(auto|fp32|bf16|int8)$")]
    workers: PositiveInt | None
    engine: Literal["local", "ray"]
    cpus_per_task: PositiveInt
    gpus_per_task: Annotated[float, Field(gt=0, le=1)]

    def alone(self, cores: int) -> "RunParams":
        """For one task, which has these cores and hands nothing on."""
        return self.model_copy(update={"workers": cores, "cpus_per_task": cores, "engine": "local"})

    @property
    def cores(self) -> int:
        """How many this task may use."""
        from joblib import cpu_count

        return self.workers or cpu_count()


def load_yaml(path: Path) -> dict[str, Any]:
    """Reads YAML 1.2, as DVC does, so that `1e-05` is a number."""
    try:
        values = YAML(typ="safe", pure=True).load(read_text(path))
    except YAMLError as error:
        raise UserError(f"{path}: is not valid YAML: {' '.join(str(error).split())}") from None
    except RecursionError:
        raise UserError(f"{path}: is nested too deeply to be read") from None
    if not isinstance(values, dict):
        raise UserError(f"{path}: holds no settings")
    return values


@dataclass(frozen=True)
class Params:
    """The values of a params file, which are validated as they are read."""

    path: Path
    values: dict[str, Any]

    @classmethod
    def load(cls, path: Path) -> "Params":
        """Refuses a file from a later format."""
        values = load_yaml(path)
        if values.get("format", FORMAT) != FORMAT:
            raise UserError(f"{path}: is in format {values['format']}, and this lapbench reads {FORMAT}; upgrade it")
        return cls(path, values)

    @overload
    def read(self, key: str, kind: type[T]) -> T: ...
    @overload
    def read(self, key: str, kind: object) -> Any: ...
    def read(self, key: str, kind: Any) -> Any:
        """The value at a dotted key, validated as `kind`."""
        value: Any = self.values
        for part in key.split("."):
            if not isinstance(value, dict) or part not in value:
                raise UserError(f"{self.path}: {key} is missing{self._upgrade_hint()}")
            value = value[part]
        try:
            return TypeAdapter(kind).validate_python(value)
        except ValidationError as error:
            lines = [
                f"{self.path}: {'.'.join([key, *map(str, fault['loc'])])}: {fault['msg'].removeprefix('Value error, ')}"
                for fault in error.errors()
            ]
            lacks_one = any(fault["type"] == "missing" for fault in error.errors())
            raise UserError("\n".join(lines) + (self._upgrade_hint() if lacks_one else "")) from None

    def _upgrade_hint(self) -> str:
        return (
            "\n`lapbench init DIR --upgrade` adds the settings that a study lacks."
            if self.path.name == "params.yaml"
            else ""
        )
