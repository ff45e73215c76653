"""A batch as the bytes of a part file, and back."""

import io

import polars as pl

_ISO_8601 = "%Y-%m-%dT%H:%M:%S%.f%:z"
_SEPARATORS = {"csv": ",", "tsv": "\t"}
# What a spreadsheet runs as a formula, also after the white space that it trims. East Asian
# editions take the full-width signs too.
_FORMULA = r"^(?:[\t\r]|\s*[=+@\uff1d\uff0b\uff20\uff0d-])"


def encode_part(batch: pl.DataFrame, format: str) -> bytes:
    file = io.BytesIO()
    if format == "parquet":
        # Snappy is the one codec that every reader of Parquet has.
        batch.write_parquet(file, compression="snappy")
    elif format == "jsonl":
        with_text_times(batch).write_ndjson(file)
    else:
        flat = with_text_times(batch)
        cells = flat.select(map(_cells, flat))
        cells.write_csv(file, separator=_SEPARATORS[format], float_scientific=False)
    return file.getvalue()


def with_text_times(batch: pl.DataFrame) -> pl.DataFrame:
    return batch.with_columns(
        pl.col(name).dt.to_string(_ISO_8601)
        if dtype == pl.Datetime
        else pl.col(name).list.eval(pl.element().dt.to_string(_ISO_8601))
        for name, dtype in batch.schema.items()
        if dtype == pl.Datetime or (isinstance(dtype, pl.List) and dtype.inner == pl.Datetime)
    )


def _cells(values: pl.Series) -> pl.Expr:
    name, dtype, column = values.name, values.dtype, pl.col(values.name)
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        column, is_formula = column.cast(pl.String), values.cast(pl.String).str.contains(_FORMULA)
        guarded = pl.when(is_formula).then("'" + column).otherwise(column)
        return (guarded if is_formula.any() else column).alias(name)
    if dtype.is_nested():
        member = pl.struct(v=column).struct.json_encode()
        value = member.str.strip_prefix('{"v":').str.strip_suffix("}")
        return pl.when(column.is_not_null()).then(value).alias(name)
    return column


def decode_part(data: bytes, format: str, rows: int | None = None) -> pl.DataFrame:
    """A part, for showing to a person: the columns of CSV and TSV stay text."""
    if format == "parquet":
        return with_text_times(pl.read_parquet(data, n_rows=rows))
    if format == "jsonl":
        lines = data if rows is None else b"\n".join(data.split(b"\n", rows)[:rows])
        return pl.read_ndjson(lines, infer_schema_length=None) if data else pl.DataFrame()
    return pl.read_csv(data, separator=_SEPARATORS[format], infer_schema=False, n_rows=rows)
