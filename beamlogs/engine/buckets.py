"""The shuffle within one process. Rows wait packed, and come back in buckets of a bounded size."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from .batches import BatchBuffer, bucket_of
from .flow import Grouping
from .packing import QUICK, decode, detach, encode_split
from .spill import Kept, Shelf, Spill

# The most that a worker gathers before it packs, and that it gets back at once. A text that repeats
# counts each time, but is held once. Merging takes several times the size of its rows, and most
# for narrow ones: counts by interval.
_BYTES, _BYTES_TO_MERGE, _BYTES_BY_INTERVAL = 96 << 20, 48 << 20, 12 << 20
# Up to this, rows are not worth packing, nor dealing to several workers.
_LOOSE_BYTES = 4 << 20
# Each heap costs a packing whenever a worker's buffer is full. Too large a heap is dealt again.
_INPUT_PER_HEAP, _FEWEST_HEAPS, _MOST_HEAPS = 96 << 20, 8, 256

# A batch of each side, if it has rows there.
Bucket = tuple[pl.DataFrame | None, ...]


class _Packet(NamedTuple):
    side: int
    # Of its rows, unpacked.
    size: int
    data: Kept


def gathered_bytes(grouping: Grouping) -> int:
    return (
        _BYTES_BY_INTERVAL if grouping.interval else _BYTES_TO_MERGE if grouping.merge else _BYTES
    )


class Buckets:
    """Takes the rows of one or more sides. Equal keys come back in one bucket, on every side."""

    def __init__(self, sides: Sequence[Grouping], spill: Spill, size: int, depth: int = 0) -> None:
        """`size` is a guess, in bytes of log. It decides only how often rows are packed."""
        self._sides, self._spill, self._shelf, self._depth = sides, spill, Shelf(spill), depth
        self._count = min(max(size // _INPUT_PER_HEAP, _FEWEST_HEAPS), _MOST_HEAPS)
        self._limit = _BYTES_TO_MERGE if any(each.merge for each in sides) else _BYTES
        self._heaps: defaultdict[int, list[_Packet]] = defaultdict(list)
        self._loose: list[tuple[int, pl.DataFrame]] = []

    def inlet(self, side: int) -> "BucketInlet":
        """For one worker."""
        return BucketInlet(self, side, self._sides[side])

    def put(self, side: int, batch: pl.DataFrame) -> None:
        if batch.estimated_size() < _LOOSE_BYTES:
            self._loose.append((side, detach(batch)))
        else:
            self._pack(side, batch)

    def _pack(self, side: int, batch: pl.DataFrame) -> None:
        heap = bucket_of(self._sides[side].by, self._count, seed=self._depth)
        packed = list(encode_split(batch, heap, how=QUICK))
        swelling = batch.estimated_size() / max(sum(len(data) for _, data in packed), 1)
        for (number,), data in packed:
            packet = _Packet(side, int(len(data) * swelling), self._shelf.keep(data))
            self._heaps[number].append(packet)

    def tasks(self, workers: int) -> list[Iterator[Bucket]]:
        """Once all rows are in: shares of work, each of which gives some buckets."""
        loose, self._loose = [each for each in self._loose if each[1].height], []
        if not self._heaps:
            return [self._unpacked(loose)] if loose else []
        for side, batch in loose:
            self._pack(side, batch)
        heaps, self._heaps = [heap for _, heap in sorted(self._heaps.items())], defaultdict(list)
        # As many for each worker, and about as large, so that none waits long for the others.
        rounds = sum(map(_size, heaps)) // (self._limit * workers) + 1
        shares: list[list[_Packet]] = []
        for heap in sorted(heaps, key=_size, reverse=True):
            least = min(shares, key=_size, default=[])
            if len(shares) < rounds * workers or _size(least) + _size(heap) > self._limit * 1.2:
                shares.append(heap)
            else:
                least += heap
        return [
            self._buckets(share, may_deal=len(heaps) > 1 or not self._depth) for share in shares
        ]

    def clear(self) -> None:
        self._shelf.clear()

    def _unpacked(self, loose: list[tuple[int, pl.DataFrame]]) -> Iterator[Bucket]:
        sides = ([batch for at, batch in loose if at == side] for side in range(len(self._sides)))
        yield self._merged([pl.concat(each, rechunk=True) if each else None for each in sides])

    def _buckets(self, packets: list[_Packet], may_deal: bool) -> Iterator[Bucket]:
        # The rows of a single key stay in one heap, however often they are dealt.
        if _size(packets) <= self._limit * 1.5 or not (may_deal and self._sides[0].by):
            sides = ([p.data() for p in packets if p.side == n] for n in range(len(self._sides)))
            yield self._merged([decode(*each) if each else None for each in sides])
            return
        smaller = Buckets(self._sides, self._spill, 4 * _size(packets), self._depth + 1)
        inlets = [smaller.inlet(side) for side in range(len(self._sides))]
        for packet in packets:
            inlets[packet.side].add(decode(packet.data()))
        for inlet in inlets:
            inlet.finish()
        for task in smaller.tasks(1):
            yield from task
        smaller.clear()

    def _merged(self, sides: list[pl.DataFrame | None]) -> Bucket:
        return tuple(
            grouping.merge(rows) if grouping.merge and rows is not None else rows
            for grouping, rows in zip(self._sides, sides, strict=True)
        )


class BucketInlet:
    def __init__(self, buckets: Buckets, side: int, grouping: Grouping) -> None:
        self._buckets, self._side = buckets, side
        self._buffer = BatchBuffer(gathered_bytes(grouping), grouping.merge)

    def add(self, batch: pl.DataFrame) -> None:
        if self._buffer.add(batch):
            self.finish()

    def finish(self) -> None:
        if self._buffer:
            self._buckets.put(self._side, self._buffer.take())


def _size(packets: list[_Packet]) -> int:
    return sum(packet.size for packet in packets)
