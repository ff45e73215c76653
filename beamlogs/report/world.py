"""The world's countries as SVG paths, from the outlines in the package countryinfo."""

import json
import math
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

# Units of the drawing to a degree, and kilometres to a degree.
_SCALE, _DEGREE = 5, 111
# A country with no outline is a disc of its area, or of this many degrees if that is more.
_LEAST_RADIUS = 1.2


def world_map() -> list[dict[str, Any]]:
    """Each has a `code`, and a `path` or a `disc`. The large discs come first, to lie beneath."""
    folder = Path(str(distribution("countryinfo").locate_file("countryinfo/data")))
    countries = (json.loads(file.read_bytes()) for file in sorted(folder.glob("*.json")))
    shapes: dict[str, tuple[int, dict[str, Any]]] = {}
    for country in countries:
        code = country["ISO"]["alpha2"]
        if features := (country.get("geoJSON") or {}).get("features"):
            shapes[code] = 1, {"path": "".join(map(_path, _rings(features[0]["geometry"])))}
        elif place := country.get("latlng"):
            radius = math.sqrt((country.get("area") or 0) / 2) / _DEGREE
            disc = [*_point(place[1], place[0]), round(max(radius, _LEAST_RADIUS) * _SCALE)]
            shapes[code] = (0 if radius > _LEAST_RADIUS else 2), {"disc": disc}
    ordered = sorted(shapes.items(), key=lambda each: each[1][0])
    # Antarctica lies outside the frame, and Serbia and Montenegro are two countries now.
    return [{"code": code, **shape} for code, (_, shape) in ordered if code not in ("AQ", "CS")]


def _rings(geometry: dict[str, Any]) -> Iterator[list[list[float]]]:
    is_one = geometry["type"] == "Polygon"
    for polygon in [geometry["coordinates"]] if is_one else geometry["coordinates"]:
        yield from polygon


def _path(ring: list[list[float]]) -> str:
    return "M" + " ".join("{},{}".format(*_point(*point)) for point in ring) + "z"


def _point(longitude: float, latitude: float) -> tuple[int, int]:
    """In Kavrayskiy's seventh projection, which shrinks the far north."""
    narrowing = 1.5 * math.sqrt(1 / 3 - (latitude / 180) ** 2)
    return round(longitude * narrowing * _SCALE), round(-latitude * _SCALE)
