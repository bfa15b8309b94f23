"""Save a document's figures, and write its page."""

from pathlib import Path
from typing import NamedTuple

from joblib import Parallel, delayed
from tqdm import tqdm

from pipeline.figures.settings import Report
from pipeline.io.tsv import write_tsv
from pipeline.report.page import write_page
from pipeline.report.saving import SavedFigure, save_figure
from pipeline.report.section import Document, NamedFigure, Table, flattened

_HEAD_START = 7
"""Another process takes as long to start as this many figures do to draw."""


class ReportFiles(NamedTuple):
    """Where a report goes. The page links to the figures as `figures/`."""

    page: Path
    findings: Path
    figures: Path


def files_in(folder: Path) -> ReportFiles:
    return ReportFiles(folder / "report.html", folder / "findings.txt", folder / "figures")


def write_report(document: Document, files: ReportFiles, settings: Report, *, threads: int = 1) -> Path:
    """Draw and write everything; gives the page's path."""
    (figures := files.figures.absolute()).mkdir(parents=True, exist_ok=True)
    wanted = [each for each in document.figures.values() if settings.figures == "all" or not each.is_detail]
    saved = _save_all(wanted, figures, settings, threads)
    for item in flattened(document.sections):
        if isinstance(item, Table) and item.name and not isinstance(item.rows, str):
            write_tsv(figures / f"{item.name}.tsv", item.rows)
    files.findings.write_text("".join(f"{line}\n" for line in document.summary()), "utf-8")
    write_page(files.page, document, saved)
    return files.page


def _save_all(
    figures: list[NamedFigure], folder: Path, settings: Report, threads: int
) -> dict[str, SavedFigure]:
    """This process draws while the others start, and then shares the rest with them."""
    first, rest = figures[:_HEAD_START], figures[_HEAD_START:]
    n = max(1, min(threads, len(rest) // 3))
    others = Parallel(n, return_as="generator")(
        delayed(_save)(rest[start::n], folder, settings) for start in range(1, n)
    )
    saved = _save(first + rest[::n], folder, settings)
    return saved | {name: each for share in others for name, each in share.items()}


def _save(figures: list[NamedFigure], folder: Path, settings: Report) -> dict[str, SavedFigure]:
    progress = tqdm(figures, "figures", delay=10, mininterval=10)
    return {each.name: save_figure(each, folder, settings) for each in progress}
