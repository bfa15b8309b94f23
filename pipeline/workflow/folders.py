"""Replacing results without losing what a user saved among them."""

import json
import shutil
import tempfile
from pathlib import Path

CONTENTS = ".contents.json"
RESCUED = Path("rescued")


def remove(path: Path) -> None:
    """Delete a result, be it a file or a folder."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _sizes(folder: Path) -> dict[str, int]:
    files = [path for path in folder.rglob("[!.]*") if not path.is_dir()]
    return {path.relative_to(folder).as_posix(): path.lstat().st_size for path in files}


def record_contents(folder: Path) -> None:
    """Note what a job wrote into a folder."""
    (folder / CONTENTS).write_text(json.dumps(_sizes(folder)), encoding="utf-8")


def rescue_foreign_files(folder: Path) -> list[Path]:
    """Move files that were added to a results folder or edited in it, and give their new paths."""
    record = folder / CONTENTS
    ours = json.loads(record.read_text(encoding="utf-8")) if record.is_file() else {}
    foreign = [name for name, size in _sizes(folder).items() if ours.get(name) != size]
    if not foreign:
        return []
    RESCUED.mkdir(exist_ok=True)
    shelter = RESCUED / Path(tempfile.mkdtemp(prefix=f"{folder.name}-", dir=RESCUED)).name
    for name in foreign:
        (shelter / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(folder / name, shelter / name)
    return [shelter / name for name in foreign]
