"""A MaxMind DB. NumPy searches its tree for many addresses at once, so that the reader under geoip2
decodes each record once, and not for each address: benchmarks/mmdb.py measures the gain. The format
is at https://maxmind.github.io/MaxMind-DB/."""

import contextlib
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any

import maxminddb
import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..ranges import END, START
from . import addresses
from .addresses import FIRST_IPV4, LAST_IPV4, wide
from .files import BadDatabase
from .subjects import Subject, recognise

# A piece of the file: its offset, and its bytes.
Chunk = tuple[int, bytes]

_RANGES_PER_BATCH = 200_000
_SAMPLED_RECORDS = 2000
_recognise = lru_cache(recognise)


class Mmdb:
    def __init__(self, name: str, chunks: Iterable[Chunk], subject: Subject) -> None:
        self._name, self._subject = name, subject
        # The fast reader, which is written in C, takes nothing but a path.
        folder = tempfile.mkdtemp(prefix="beamlogs-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self._path = os.path.join(folder, "database.mmdb")
        with open(self._path, "wb") as file:
            for offset, data in chunks:
                file.seek(offset)
                file.write(data)
        with self._reading():
            self._reader = maxminddb.open_database(self._path)
            self._metadata = self._reader.metadata()
        # A node from this number on is a leaf: this one is empty, and those above it are records.
        self._empty = self._metadata.node_count
        self._rows: dict[int, tuple[Any, ...]] = {self._empty: (None,) * len(subject.schema)}

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (maxminddb.InvalidDatabaseError, ValueError):
            raise BadDatabase(
                f"{self._name} is no MaxMind DB, or it is cut short or damaged"
            ) from None

    def tells_subject(self) -> bool:
        with self._reading():
            sample = islice(self._reader, _SAMPLED_RECORDS)
            return any(self._row(record)[0] is not None for _, record in sample)

    @cached_property
    def _children(self) -> NDArray[np.uint32]:
        """Each node's two children."""
        bits, count = self._metadata.record_size, self._empty
        tree = np.fromfile(self._path, np.uint8, count * bits // 4).data
        # A node's first four bytes, and its last four.
        left, right = (
            np.ndarray(count, ">u4", tree, offset, (bits // 4,)) for offset in (0, bits // 4 - 4)
        )
        children = np.empty((count, 2), np.uint32)
        children[:, 0] = left if bits == 32 else left >> 8
        if bits == 28:
            children[:, 0] |= (left & 0xF0) << 20
        children[:, 1] = right & ((1 << bits) - 1)
        return children

    @cached_property
    def _roots(self) -> tuple[int, int]:
        """The nodes at which IPv4 and IPv6 addresses start."""
        if self._metadata.ip_version == 4:
            return 0, self._empty
        node = 0
        for _ in range(96):
            node = int(self._children[node, 0]) if node < self._empty else node
        return node, 0

    def _step(self, nodes: NDArray[Any], bits: Any) -> NDArray[Any]:
        children = self._children[nodes, bits]
        # Links from IPv6 into the IPv4 tree are not followed: `AddressScale` unwraps those keys.
        if self._roots[0] < self._empty:
            children[children == self._roots[0]] = self._empty
        return children

    def find(self, keys: pl.Series) -> pl.DataFrame:
        halves = keys.to_frame().select(addresses.to_halves(pl.first().fill_null(0))).to_series()
        words = halves.struct.unnest().to_numpy()
        is_ipv4 = (words[:, 0] == 0) & (words[:, 1] >> 32 == FIRST_IPV4 >> 32)
        nodes = np.where(is_ipv4, *self._roots)
        nodes[keys.is_null().to_numpy()] = self._empty
        for family, first_bit in ((is_ipv4, 96), (~is_ipv4, 0)):
            rows = np.flatnonzero(family)
            for bit in range(first_bit, 128):
                if not len(rows := rows[nodes[rows] < self._empty]):
                    break
                turn = (words[rows, bit // 64] >> (63 - bit % 64)) & 1
                nodes[rows] = self._step(nodes[rows], turn)
        return self._values(np.maximum(nodes, self._empty), keys)

    def ranges(self) -> Iterator[pl.DataFrame]:
        """Every network of which the database knows something."""
        ipv4, ipv6 = self._roots
        within_ipv4 = (pl.col(START) >= wide(FIRST_IPV4)) & (pl.col(END) <= wide(LAST_IPV4))
        for leaves in self._leaves(ipv4, FIRST_IPV4, 32):
            yield self._known(leaves)
        for leaves in self._leaves(ipv6, 0, 128):
            yield self._known(addresses.around_ipv4(leaves.filter(~within_ipv4)))

    def _leaves(self, root: int, first: int, host_bits: int) -> Iterator[pl.DataFrame]:
        level = pl.select(wide(first).alias(START), node=pl.lit(root, pl.UInt32))
        for bits in range(host_bits, -1, -1):
            last = pl.col(START) + wide((1 << bits) - 1)
            leaves = level.filter(pl.col("node") > self._empty).with_columns(last.alias(END))
            yield from leaves.iter_slices(_RANGES_PER_BATCH)
            inner = level.filter(pl.col("node") < self._empty)
            if inner.is_empty():
                return
            if not bits or inner.height > self._empty:
                raise BadDatabase(f"{self._name} is damaged: its search tree has a cycle")
            level = pl.concat(
                inner.select(
                    pl.col(START) + wide(turn << (bits - 1)),
                    node=self._step(inner["node"].to_numpy(), turn),
                )
                for turn in (0, 1)
            )

    def _known(self, leaves: pl.DataFrame) -> pl.DataFrame:
        values = self._values(leaves["node"].to_numpy(), leaves[START])
        ranges = leaves.select(START, END).hstack(values).drop_nulls(self._subject.key)
        return addresses.for_travel(ranges)

    def _values(self, leaves: NDArray[Any], keys: pl.Series) -> pl.DataFrame:
        distinct, first, back = np.unique(leaves, return_index=True, return_inverse=True)
        with self._reading():
            for leaf, key in zip(distinct.tolist(), keys.gather(first).to_list(), strict=True):
                if leaf not in self._rows:
                    self._rows[leaf] = self._row(self._reader.get(addresses.to_text(key)))
        rows = [self._rows[leaf] for leaf in distinct.tolist()]
        return pl.DataFrame(rows, dict(self._subject.schema), orient="row")[back]

    def _row(self, record: Any) -> tuple[Any, ...]:
        values = _flatten(record) if isinstance(record, dict) else {}
        if not values.get(self._subject.key):
            return self._rows[self._empty]
        return tuple(
            None if (value := values.get(name)) == "" else value for name in self._subject.schema
        )


def _flatten(record: dict[str, Any]) -> dict[str, Any]:
    """A record in MaxMind's nested shape, which DB-IP follows, or in a flat one."""
    if not isinstance(country := record.get("country"), dict):
        given = list(record.values())
        flat = {name: given[at] for name, at in _recognise(tuple(record)).items()}
        if isinstance(asn := flat.get("asn"), str):
            flat["asn"] = int(asn.upper().removeprefix("AS") or 0)
        return flat
    location, traits = record.get("location", {}), record.get("traits", {})
    return {
        "country_code": country.get("iso_code"),
        "region": _english((record.get("subdivisions") or [{}])[0]),
        "city": _english(record.get("city", {})),
        "latitude": location.get("latitude"),
        "longitude": location.get("longitude"),
        "asn": traits.get("autonomous_system_number"),
        "as_owner": traits.get("autonomous_system_organization"),
    }


def _english(place: dict[str, Any]) -> str | None:
    return place.get("names", {}).get("en")
