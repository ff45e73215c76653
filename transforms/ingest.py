"""Add logs to a store."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Any

import apache_beam as beam
from apache_beam.pvalue import AsList, AsSingleton, PBegin, PCollection, TaggedOutput
from apache_beam.transforms.window import GlobalWindows

from beamlogs.ingesting import Ingestion
from beamlogs.io.store.commit import TRY_AGAIN, Commit
from beamlogs.io.store.ledger import DataFile
from beamlogs.io.store.writer import Writer, WritingRules
from beamlogs.io.tasks import Task
from beamlogs.model.errors import unseal
from beamlogs.model.options import ParseOptions
from beamlogs.model.totals import Totals, add_up
from beamlogs.model.values import Names

from .internals import declare
from .logs import as_totals
from .progress import announce, count_metrics
from .read import spread
from .typed import Transform


class Ingest(Transform):
    """Files, folders and globs in; out, the run's summary as one dict, in the global window.

    It adds the lines that the Delta tables in `store` do not hold yet, and removes the records that
    are older than `keep`. The other arguments are those of `ReadLogs`, and the flags of the same
    names. The summary is that of `summary.json`, with the added rows in `tables`, and with `store`.

    The files are compared with the store when the transform is applied. The workers parse what is
    new and write the Parquet files, and a last step commits them. If another run has committed by
    then, that step fails and adds nothing. Inside `with ingest.held():` runs take turns instead.
    """

    def __init__(
        self,
        paths: Names,
        store: str | os.PathLike[str],
        options: ParseOptions | None = None,
        *,
        keep: str | timedelta | None = None,
        anonymize_ip: bool = False,
        exclude: Sequence[str] = (),
        max_bad_records: int | None = None,
        split_bytes: int | None = None,
    ) -> None:
        super().__init__()
        self._ingestion = Ingestion(
            paths,
            store,
            options,
            keep=keep,
            anonymize_ip=anonymize_ip,
            exclude=exclude,
            max_bad_records=max_bad_records,
            split_bytes=split_bytes,
        )

    def held(
        self, on_wait: Callable[[str], object] = str
    ) -> contextlib.AbstractContextManager[None]:
        """Wait for other runs, and keep them waiting. Apply it and run the pipeline within.

        `on_wait` is told, in a sentence, if there is a run to wait for.
        """
        return self._ingestion.held(on_wait)

    def discard(self) -> None:
        """Remove what a run that has failed or was stopped had written so far."""
        self._ingestion.discard()

    @staticmethod
    def may_be_repeated(error: Exception) -> bool:
        """Whether a run failed only because it met a rotation, or another run."""
        return TRY_AGAIN in (unseal(str(error)) or str(error))

    @property
    def stored_bytes(self) -> int:
        """How much of the files is new, once the transform has been applied."""
        return self._work.stored_bytes

    def summary(self) -> dict[str, Any]:
        """The summary again, for a program that has run the pipeline and still holds the store."""
        return self._ingestion.summary(self._work)

    def expand(self, begin: PBegin) -> PCollection:
        if not isinstance(begin, PBegin):
            raise TypeError("Ingest starts a pipeline, since it must know the lines' files.")
        self._work = work = self._ingestion.plan()
        # Some engines cannot group an empty collection.
        tasks = spread(begin, work.tasks or [()])
        write = beam.ParDo(_WriteFiles(work.rules)).with_outputs("files", main="totals")
        written = tasks | "WriteFiles" >> write
        files = declare(written.files, DataFile)
        totals = as_totals(written.totals) | "AddUp" >> beam.CombineGlobally(add_up)
        commit = beam.Map(_commit, work.commit, AsList(files), AsSingleton(totals))
        return begin | "Once" >> beam.Impulse() | "Commit" >> commit


class _WriteFiles(beam.DoFn):
    """One step, so that no runner has to carry the records anywhere."""

    def __init__(self, rules: WritingRules) -> None:
        self._rules = rules

    def setup(self) -> None:
        self._parser = self._rules.reading.new_parser()

    def start_bundle(self) -> None:
        self._writer = Writer(self._rules, self._parser, announce)

    def process(self, group: tuple[int, Iterable[Task]]) -> None:
        (task,) = group[1]
        self._writer.feed(task)

    def finish_bundle(self) -> Iterator[Any]:
        files, totals = self._writer.finish()
        count_metrics(
            lines=totals.lines,
            records=totals.records,
            rejects=totals.rejected,
            bytes=totals.bytes,
            rows_written=sum(file.rows for file in files),
        )
        yield GlobalWindows.windowed_value(totals)
        yield from (TaggedOutput("files", GlobalWindows.windowed_value(file)) for file in files)


def _commit(_: Any, commit: Commit, files: list[DataFile], totals: Totals) -> dict[str, Any]:
    return commit.make(list(files), add_up([totals]))
