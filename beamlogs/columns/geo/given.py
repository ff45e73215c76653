"""The databases that a command or a query was given."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ...model.values import Names
from .subjects import NETWORKS, PLACES

if TYPE_CHECKING:
    from .lookup import GeoLookupStep


@dataclass(frozen=True, kw_only=True)
class Databases:
    """The flags of these names. A database is opened only if one of its columns is asked for."""

    geo_db: Names = ()
    asn_db: Names = ()
    geo_join: str = "side_input"
    geo_block_bits: int = 16
    output: str | None = None
    _opened: dict[tuple[bool, ...], "GeoLookupStep"] = field(default_factory=dict, compare=False)

    @property
    def added(self) -> dict[str, Any]:
        return {
            **(PLACES.schema if self.geo_db else {}),
            **(NETWORKS.schema if self.asn_db else {}),
        }

    def lookup(self, columns: Collection[str] | None = None) -> "GeoLookupStep | None":
        wanted = self.added.keys() if columns is None else self.added.keys() & set(columns)
        places, networks = used = tuple(bool(wanted & set(s.schema)) for s in (PLACES, NETWORKS))
        if any(used) and used not in self._opened:
            # Every command comes here, and few need the readers of databases.
            from .lookup import GeoLookupStep

            self._opened[used] = GeoLookupStep(
                self.geo_db if places else None,
                asn_db=self.asn_db if networks else None,
                join=self.geo_join,
                block_bits=self.geo_block_bits,
                directory=self.output,
            )
        return self._opened.get(used)
