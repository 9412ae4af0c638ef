"""The `[data]` table of a job file. Every setting but the source overrides a guess."""

import codecs
import re
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

MAX_GENERATED = 1_000_000_000


def _listed(value: object) -> object:
    return tuple(value) if isinstance(value, list | tuple) else (value,)


# A column is given by its name, or by its position counted from 1. One may stand for a list of one.
Columns = Annotated[tuple[int | str, ...], BeforeValidator(_listed)]


class DataSpec(BaseModel):
    """Where the series come from, and how to read them."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    path: str | tuple[str, ...] | None = Field(None, description="A file, folder or glob, or a list of them.")
    generator: Literal["mackey-glass", "lorenz", "nlar"] | None = Field(None, description="A test signal.")
    length: int = Field(5000, gt=0, description="Samples in each generated series.")
    count: int = Field(1, gt=0, description="Generated series, each with the next seed.")
    seed: int = Field(0, ge=0, description="Seed of the first generated series.")
    options: dict[str, Any] = Field({}, description="The generator's own parameters.")

    columns: Columns | None = Field(None, description="The columns to predict, by name or position.")
    covariates: Columns = Field((), description="Columns given to the models as inputs.")
    time: Columns | None = Field(None, description="The columns that make up the time; [] for none.")
    id: Columns | None = Field(None, description="The columns that name a row's series; [] for none.")
    layout: Literal["columns", "rows", "months"] | None = Field(
        None, description="Series run down 'columns', along 'rows', or over a grid of 'months'."
    )
    missing: Annotated[tuple[float | str, ...], BeforeValidator(_listed)] = Field(
        (), description="Numbers or words that mean a missing value."
    )
    date_format: str | None = Field(None, description="A strptime format, such as %d/%m/%Y.")
    timezone: str | None = Field(None, description="The zone of times with no offset, such as Europe/Rome.")
    fill_gaps: bool = Field(True, description="Whether rows absent from a regular series become gaps.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    delimiter: str | None = Field(
        None, min_length=1, max_length=1, description="The character between cells."
    )
    encoding: str | None = Field(None, description="The encoding of text files.")
    header: int | None = Field(None, ge=0, description="The line that names the columns; 0 for none.")
    sheet: str | None = Field(None, description="The worksheet to read.")

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            return encoding and codecs.lookup(encoding).name
        except LookupError:
            raise ValueError(f"{encoding!r} is no text encoding; use a name such as cp1252") from None

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, zone: str | None) -> str | None:
        try:
            return zone and ZoneInfo(zone).key
        except (LookupError, OSError, ValueError):
            raise ValueError(f"{zone!r} is no time zone; use a name such as Europe/Rome") from None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.path is not None and self.generator is not None:
            raise ValueError("give `path` or `generator`, not both")
        if self.length * self.count > MAX_GENERATED:
            raise ValueError(f"at most {MAX_GENERATED:,} samples can be generated")
        return self


def missing_codes(missing: tuple[float | str, ...]) -> list[float]:
    """The markers that are numbers."""
    spelled = (str(marker).replace(",", ".") for marker in missing)
    return [float(marker) for marker in spelled if re.fullmatch(r"[-+]?\d*\.?\d+([eE][-+]?\d+)?", marker)]
