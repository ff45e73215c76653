"""The flags that look addresses up or mask them, and their wiring. It is quick to import."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from beamlogs import Totals, UsageError

from .flags import Flag, choice, switch, to_positive

if TYPE_CHECKING:
    from apache_beam.pvalue import PCollection

    from beamlogs.transforms import GeoLookup

    from .job import Job

GEO = (
    Flag("geo_db", "PATH", "a database of places: .mmdb, .csv, or their folder or zip", many=True),
    Flag("asn_db", "PATH", "a database of networks and their owners", many=True),
    choice("geo_join", ("side_input", "shuffle"), "how addresses meet ranges", "side_input"),
    Flag("geo_block_bits", "N", "the prefix length of a block of the shuffle", to_positive, "16"),
)

ANONYMIZE = switch("anonymize_ip", "mask every address in the output to its /24 or /48")


def geo_lookup(job: "Job", columns: Collection[str] | None = None) -> "GeoLookup | None":
    """The lookup that the flags ask for, if any. With `columns`, only as far as it gives those."""
    from apache_beam import Create

    from beamlogs.transforms import GeoLookup

    from ..launch.choice import engine_of

    settings = job.settings
    if job.has_places and columns is not None:
        return None
    geo_db, asn_db = (
        paths if columns is None or set(columns) & set(added) else None
        for _, paths, added in databases(job)
    )
    if not (geo_db or asn_db):
        return None
    if settings.geo_join == "shuffle" and engine_of(settings.runner) == "Prism":
        raise UsageError("PrismRunner drops hits after --geo_join shuffle as late: use side_input")
    lookup = GeoLookup(
        geo_db,
        asn_db=asn_db,
        join=settings.geo_join,
        block_bits=settings.geo_block_bits,
        directory=settings.output,
    )
    if lookup.warnings and not job.has_places:
        job.count(job.pipeline | "GeoWarnings" >> Create([Totals(warnings=lookup.warnings)]))
    return lookup


def logged_columns(job: "Job", columns: Collection[str]) -> set[str]:
    """What must be read to have these columns after the lookup."""
    from beamlogs import list_formats

    logged = set(columns)
    known = {*job.question.columns, *(() if job.is_stream else job.input.table("hits").schema)}
    for flag, paths, added in databases(job):
        wanted = logged.intersection(added)
        if wanted and paths:
            logged = (logged - wanted) | {"ip"}
        elif wanted:
            formats = (each for each in list_formats(job.parse_options) if each.table == "hits")
            for name in sorted(wanted.difference(known, *(each.columns for each in formats))):
                raise UsageError(f"the column '{name}' needs a database: give {flag}")
    return logged


def databases(job: "Job") -> list[tuple[str, list[str], Mapping[str, Any]]]:
    """For each kind of database: its flag, the paths given, and the columns that it adds."""
    from beamlogs.transforms import GeoLookup

    return [
        ("--geo_db", getattr(job.settings, "geo_db", []), GeoLookup.PLACE_COLUMNS),
        ("--asn_db", getattr(job.settings, "asn_db", []), GeoLookup.NETWORK_COLUMNS),
    ]


def masked(job: "Job", batches: "PCollection", label: str) -> "PCollection":
    """The batches as --anonymize_ip asks for them. `Job.write` sees to rejects and the summary."""
    from beamlogs.transforms import AnonymizeIps

    return (
        batches | f"Anonymize {label}" >> AnonymizeIps() if job.settings.anonymize_ip else batches
    )
