"""A shuffle within one process, for a question that is answered with no pipeline."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

import polars as pl

from .batches import BatchBuffer, Merge, bucket_of
from .packing import decode, detach, encode_split

# Merging takes several times the size of its rows.
_GATHERED_BYTES = 48 << 20
# Each thread holds one of them unpacked.
_BUCKETS, _THREADS = 32, 2


class Regrouped:
    """Merged rows, with equal values of `by` in one bucket. They are held packed."""

    def __init__(self, batches: Iterable[pl.DataFrame], by: Sequence[str], merge: Merge) -> None:
        self._by, self._merge = by, merge
        self._packed: defaultdict[int, list[bytes]] = defaultdict(list)
        buffer = BatchBuffer(_GATHERED_BYTES, merge)
        for batch in batches:
            if buffer.add(batch):
                self._pack(buffer.take(), _BUCKETS)
        if len(buffer):
            self._pack(buffer.take(), _BUCKETS if self._packed else 1)

    def _pack(self, batch: pl.DataFrame, buckets: int) -> None:
        for (bucket,), packed in encode_split(batch, bucket_of(self._by, buckets)):
            self._packed[bucket].append(packed)

    def map(self, function: Callable[[pl.DataFrame], pl.DataFrame]) -> list[pl.DataFrame]:
        """What the function makes of each bucket."""

        def applied(packed: list[bytes]) -> pl.DataFrame:
            return detach(function(self._merge(decode(*packed))))

        with ThreadPoolExecutor(_THREADS) as pool:
            return list(pool.map(applied, self._packed.values()))
