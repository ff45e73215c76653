"""Join the pieces into which Kubernetes and Docker cut a line of over 16 KiB."""

import polars as pl

from .lines import Lines, Numbers

_KUBERNETES = r"^[^ ]+ std(?:out|err) P(?: |$)"
# Docker leaves out the line end. So do shippers that write the same keys, but for short lines too.
_DOCKER, _DOCKER_END = r'^\{"log":".*","stream":"std(?:out|err)",', r'\n","stream":"std'
_DOCKER_PIECE_BYTES = 16_384
_FROM_STDERR = r'^[^ ]+ stderr |","stream":"stderr",'


def is_partial(text: pl.Series) -> pl.Series:
    """Whether each line, still wrapped, goes on in a later one."""
    partial = text.str.contains(_KUBERNETES)
    if (long := text.str.len_bytes() > _DOCKER_PIECE_BYTES).any():
        partial |= long & text.str.contains(_DOCKER) & ~text.str.contains(_DOCKER_END, literal=True)
    return partial


def join(
    text: pl.Series, inner: pl.Series, lines: Lines, rows: Numbers
) -> tuple[pl.Series, Numbers]:
    """For each wrapped line: the whole of which it is a piece, and the row of the first piece."""
    partial = is_partial(text)
    if not partial.any():
        return inner, rows
    pieces = pl.DataFrame(
        {
            "row": rows,
            "inner": inner,
            "partial": partial,
            "file": lines.run_numbers.take(rows),
            # The pieces of a container's two outputs may alternate.
            "stderr": text.str.contains(_FROM_STDERR),
        }
    )
    starts = pl.when(~pl.col("partial").shift(fill_value=False)).then("row")
    joined = pieces.with_columns(first=starts.forward_fill().over("file", "stderr")).select(
        pl.col("inner").str.join("").over("first"), "first"
    )
    return joined["inner"], joined["first"].to_numpy()
