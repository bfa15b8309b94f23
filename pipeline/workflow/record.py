"""The job that stores the whole config beside the results."""

import json
from pathlib import Path
from typing import Any

from pipeline import __version__
from pipeline.storage import FORMAT_VERSION


def record_settings(*, study: dict[str, Any], record: Path) -> None:
    """Write `settings.json`, from which results are opened."""
    content = {"format_version": FORMAT_VERSION, "package_version": __version__, "settings": study}
    record.write_text(json.dumps(content, indent=2, ensure_ascii=False), encoding="utf-8")
