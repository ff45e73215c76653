"""A stream's output folder. Every name follows from the data, so a repeat replaces its original."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping

import polars as pl

from ..engine.news import count_metrics
from ..io.folder import STREAM_MANIFEST, SUMMARY, OutputFolder
from ..io.parts import stage_parts
from ..model.errors import UsageError
from ..model.tables import REJECTS, Table
from .journal import Journal
from .late import LATE, split_late
from .ledger import Written
from .migrations import concat_held, like_earlier_parts, like_earlier_settings
from .windows import stamp


def write_part(
    folder: OutputFolder, table: Table, batch: pl.DataFrame, name: str, format: str
) -> None:
    staged = stage_parts(folder, table, table.conform(batch), format)
    folder.storage.move([(s.path, folder.path(f"{s.target}/part-{name}.{format}")) for s in staged])


def write_window(
    folder: OutputFolder, table: Table, batches: Iterable[pl.DataFrame], end: int, format: str
) -> Written:
    whole = concat_held([table.empty(), *batches])
    count_metrics(rows_written=whole.height)
    if whole.height:
        write_part(folder, like_earlier_parts(folder, table), whole, stamp(end), format)
    return Written(table.name, whole.height, end)


def write_rejects(
    folder: OutputFolder, rejects: pl.DataFrame, time: int, format: str
) -> Iterator[Written]:
    for table, rows in zip((REJECTS, LATE), split_late(rejects), strict=True):
        if rows.height:
            write_part(folder, table, rows, f"{stamp(time)}-{digest(rows)}", format)
            yield Written(table.name, rows.height)


def digest(batch: pl.DataFrame) -> str:
    """A name for a part that belongs to no window."""
    return hashlib.blake2s(batch.sort(pl.all()).write_csv().encode(), digest_size=8).hexdigest()


def claim(
    folder: OutputFolder, settings: Mapping[str, str], formats: list[str], resumes: bool = True
) -> None:
    """Take the folder for a stream, unless its parts would mix with others."""
    earlier = folder.stream_manifest()
    if earlier and (has_results(folder) or Journal(folder).read(0)):
        began = earlier["settings"]
        settings = like_earlier_settings(settings, began)
        changed = sorted(name for name, value in settings.items() if value != began.get(name))
        if changed:
            what = "command" if "command" in changed else f"--{changed[0]}"
            raise UsageError(
                f"{folder.root} holds a stream that was started with another {what}. "
                "Choose another --output, or delete that folder."
            )
    elif has_results(folder):
        raise UsageError(
            f"{folder.root} holds other results, which a stream's would mix with. "
            "Choose another --output, or delete that folder."
        )
    if has_results(folder) and not (resumes or Journal(folder).read(0)):
        raise UsageError(
            f"{folder.root} holds a stream's results, and no checkpoint to go on from. "
            "Pass one with --savepoint_path, or choose another --output."
        )
    folder.hold()
    manifest = json.dumps({"settings": settings, "formats": formats}, indent=2)
    try:
        folder.storage.write(folder.path(STREAM_MANIFEST), manifest.encode())
    except OSError as error:
        raise UsageError(f"cannot write to {folder.root}: {error.strerror or error}") from None


def has_results(folder: OutputFolder) -> bool:
    return folder.storage.exists(folder.path(SUMMARY))
