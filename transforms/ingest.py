"""Add logs to a store."""

from beamlogs.api.ingesting import IngestStep

from .flow import StepTransform


class Ingest(IngestStep, StepTransform):
    """Files, folders and globs in; out, the run's summary as one dict, in the global window.

    It adds the lines that the Delta tables in `store` do not hold yet, and removes the records that
    are older than `keep`. The other arguments are those of `ReadLogs`, and the flags of the same
    names. The summary is that of `summary.json`, with the added rows in `tables`, and with `store`.

    The files are compared with the store when the transform is applied. The workers parse what is
    new and write the Parquet files, and a last step commits them. If another run has committed by
    then, that step fails and adds nothing. Inside `with ingest.held():` runs take turns instead.
    """
