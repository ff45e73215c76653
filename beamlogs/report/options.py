"""What a report counts, and how."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from ..columns.sites import to_sites
from ..model.options import ASSET_EXTENSIONS, Selection
from ..model.values import to_names, to_zone


@dataclass(frozen=True, kw_only=True)
class ReportOptions:
    """What a report counts, and how. Each field is the `report` flag of the same name."""

    timezone: str = "UTC"
    site: Sequence[str] = ()
    # Where these two are None, each part counts as its own command does by default.
    requests: str | None = None
    bots: str | None = None
    asset_extensions: Sequence[str] = ASSET_EXTENSIONS
    routes: Sequence[str] = ()
    keep_query: Sequence[str] = ()
    visitor: str = "ip_ua"
    gap: str | timedelta | None = "30m"
    session_method: str | None = None
    max_session_pages: int = 200
    min_count: int = 1
    top: int = 10
    step: Sequence[str] = ()
    pattern: str | None = None
    anonymize_ip: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "timezone", to_zone(self.timezone))
        object.__setattr__(self, "site", to_sites(to_names(self.site)))

    @property
    def traffic(self) -> Selection:
        return self._selection("all", "include")

    @property
    def journeys(self) -> Selection:
        return self._selection("pages", "exclude")

    def _selection(self, requests: str, bots: str) -> Selection:
        return Selection(
            timezone=self.timezone,
            requests=self.requests or requests,
            bots=self.bots or bots,
            asset_extensions=self.asset_extensions,
        )
