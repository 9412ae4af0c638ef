"""One run at a time holds an output folder, and replaces its files only when all the new ones are written."""

import errno
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from garbf.errors import InputError, SetupError
from garbf.files import holding
from garbf_jobs.results.journal import Journal

JOURNAL = "journal.sqlite"
_TABLES = ("metrics", "baselines", "ranking", "windows", "forecasts", "facts", "curves", "excerpts")
FILES = (*(f"{table}.parquet" for table in _TABLES), "winner.toml", "report.html", "run.json")
_RESUME = "Finished results are kept: make room, and the same command goes on from there."


@contextmanager
def claim(out: Path) -> Iterator[Journal]:
    """Hold the folder. The system releases it if this process is killed."""
    if not (out / JOURNAL).exists() and not _has_results(out):
        for name in FILES:
            if (out / name).exists():
                raise InputError(
                    f"{out / name} is not from a garbf run and would be lost: use another folder"
                )
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file, and results need a folder")
    try:
        out.mkdir(parents=True, exist_ok=True)
        with holding(out, "use another folder"), closing(Journal(out / JOURNAL)) as journal:
            yield journal
    except sqlite3.OperationalError as error:
        raise SetupError(f"Cannot write {out / JOURNAL}: {error}. {_RESUME}") from None
    except sqlite3.DatabaseError as error:
        raise InputError(f"{out / JOURNAL} is damaged ({error}): remove it to start again") from None
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise SetupError(f"The disk is full. {_RESUME}") from None


@contextmanager
def publishing(out: Path) -> Iterator[Path]:
    """Gives a folder to write the files in. They then replace the last run's, and its others are removed."""
    draft = out / ".draft"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    try:
        yield draft
        for name in FILES:
            if (draft / name).exists():
                (draft / name).replace(out / name)
            else:
                (out / name).unlink(missing_ok=True)
    finally:
        shutil.rmtree(draft)


def _has_results(out: Path) -> bool:
    return (out / "run.json").exists() and (out / "ranking.parquet").exists()
