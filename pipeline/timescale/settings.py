"""The entries under `timescale` in the config."""

from typing import Self

from pydantic import model_validator

from pipeline.config.section import Interval, Listed, Section


class Window(Section):
    """A place and time in which to ask how fast a model forgets."""

    model: str
    """A model with a grid of forgetting rates, such as `DC-TP1-CS`."""
    window_s: Interval
    """The times over which evidence is averaged."""
    channels: Listed[str] = []
    """The channels over which evidence is averaged. Give these or `dipole`."""
    dipole: str | None = None
    """The name of a dipole under `sources`."""

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if bool(self.channels) == (self.dipole is not None):
            raise ValueError("give either channels or dipole")
        return self
