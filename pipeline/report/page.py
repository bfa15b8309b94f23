"""One HTML file that works offline. Everything given to it is written as text, never as markup."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
import pandas as pd

from pipeline import __version__
from pipeline.figures.plate import Skipped
from pipeline.report.saving import SavedPlate


class Table(NamedTuple):
    """A headed table, shown without its index, or a sentence in its place."""

    title: str
    rows: pd.DataFrame | str


class Chapter(NamedTuple):
    """A titled run of plates, tables, skipped figures and paragraphs. One inside another starts folded."""

    title: str
    items: "Sequence[SavedPlate | Table | Skipped | str | Chapter]"


def _cell(value: object) -> str:
    if isinstance(value, float | np.floating):
        text = f"{value:.0f}" if abs(float(value)) >= 1000 else f"{value:.4g}"
        return "" if np.isnan(value) else text.replace("-", "−")
    return "" if value is None else str(value)


def write_page(
    path: Path,
    *,
    title: str,
    subtitle: str = "",
    notices: Sequence[str] = (),
    findings: Sequence[str] | Mapping[str, Sequence[str]] = (),
    chapters: Sequence[Chapter] = (),
    methods: Sequence[str] = (),
    references: Sequence[str] = (),
    figure_folder: str = "figures",
    explorer: Mapping[str, Any] | None = None,
) -> None:
    """Write the page.

    `notices` are warnings that stand above the `findings`, which are sentences, or sentences by heading;
    what follows a line break in one is set as small print.
    `methods` are paragraphs. `figure_folder` is where the plates' files are, from the page's own folder.
    `explorer` is the data of the interactive scalp map.
    """
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        cell=_cell, base64=lambda data: b64encode(data).decode(), kind=lambda item: type(item).__name__
    )
    environment.tests["numeric"] = pd.api.types.is_any_real_numeric_dtype
    headed = findings if isinstance(findings, Mapping) else {"": findings}
    page = environment.get_template("page.html").stream(
        title=title,
        subtitle=subtitle,
        notices=notices,
        findings={heading: sentences for heading, sentences in headed.items() if sentences},
        chapters=[chapter for chapter in chapters if chapter.items],
        methods=[paragraph for paragraph in methods if paragraph],
        references=references,
        figure_folder=figure_folder,
        explorer=explorer,
        version=__version__,
    )
    page.dump(str(path), encoding="utf-8")
