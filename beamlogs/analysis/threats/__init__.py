"""Who abuses a site. Each kind of threat has a module, and built_in/rules.yaml has the limits."""

from .options import ThreatOptions
from .requests import COLUMNS
from .survey import ThreatTables, find_threats

__all__ = ["COLUMNS", "ThreatOptions", "ThreatTables", "find_threats"]
