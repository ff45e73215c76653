"""Which of our tables a query names, and which of their columns, by DuckDB's own syntax tree."""

from collections.abc import Collection, Iterator
from typing import Any

from ...columns.derived import EXTRA

TABLES = ("hits", "events", "sessions", "rejects")
# Here a name of the select list wins over a derived column, as in `... AS hour GROUP BY hour`.
_AFTER_SELECT = ("group_expressions", "having", "qualify", "modifiers")

# Our tables in a FROM, by their names there.
_Scope = dict[str, str]


class NamedColumns:
    """A logged column is needed if it is among the `words`, or its table is `whole`, as for `*`.

    `names` has, for each table, those that may be its derived columns. One too many would hide a
    name of the query's own. `text` is the query with each `extra.KEY` in quotes, as one name.
    """

    def __init__(self, text: str, tree: Any) -> None:
        self.names: dict[str, set[str]] = {}
        self.whole, self.words = set[str](), set[str]()
        self._everywhere, self._dotted = set[str](), dict[tuple[int, int], str]()
        # A word that is no column stands for a table's whole row.
        self._columns = {each["alias"].lower() for each in _nodes(tree) if _is_named_value(each)}
        self._visit(tree, {}, {}, ())
        # A star hands a table's columns on to the queries around it.
        for table in self.whole:
            self.names[table] |= self._everywhere
        typed = bytearray(text.encode())
        for (start, size), name in sorted(self._dotted.items(), reverse=True):
            typed[start : start + size] = name.encode()
        self.text = typed.decode()

    def _visit(self, node: Any, own: _Scope, seen: _Scope, aliases: Collection[str]) -> None:
        if isinstance(node, list):
            for each in node:
                self._visit(each, own, seen, aliases)
        if not isinstance(node, dict):
            return
        if node.get("type") == "SELECT_NODE":
            own = dict(self._tables(node.get("from_table", {})))
            named = {each.get("alias", "").lower() for each in node.get("select_list", ())}
            for key, part in node.items():
                self._visit(part, own, seen | own, named if key in _AFTER_SELECT else ())
            return
        if node.get("class") == "COLUMN_REF":
            self._refer(node, seen, aliases)
        elif node.get("class") in ("STAR", "POSITIONAL_REFERENCE") or _takes_all(node):
            of = node.get("relation_name", "").lower()
            self.whole.update(table for name, table in own.items() if of in ("", name))
        for name in node.get("using_columns", ()):
            self._note(name, own.values())
        self._visit(list(node.values()), own, seen, aliases)

    def _tables(self, source: dict[str, Any]) -> Iterator[tuple[str, str]]:
        if (table := source.get("table_name", "").lower()) in TABLES:
            self.names.setdefault(table, set())
            yield source.get("alias", table).lower(), table
        for side in ("left", "right", "source"):
            yield from self._tables(source[side]) if side in source else ()

    def _refer(self, node: dict[str, Any], seen: _Scope, aliases: Collection[str]) -> None:
        parts, tables = node["column_names"], list(seen.values())
        first = parts[0].lower()
        if len(parts) == 1 and first in seen and first not in self._columns:
            self.whole.add(seen[first])
        if len(parts) == 1:
            self.words.add(first)
            if first in aliases:
                return
        dotted = [part.lower() + "." for part in parts[:-1]]
        if EXTRA in dotted[:2] and "query_location_length" in node:
            at = dotted.index(EXTRA)
            parts = [*parts[:at], EXTRA + ".".join(parts[at + 1 :])]
            place = node["query_location"], node["query_location_length"]
            self._dotted[place] = ".".join(map(identifier, parts))
        if len(parts) > 1:
            tables = [seen[first]] if first in seen else []
        self._note(parts[len(parts) > 1], tables)

    def _note(self, name: str, tables: Collection[str]) -> None:
        self._everywhere.add(name)
        self.words.add(name.lower())
        for table in tables:
            self.names[table].add(name)


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _takes_all(node: dict[str, Any]) -> bool:
    return node.get("ref_type") == "NATURAL" or {"column_name_alias", "table_name"} <= node.keys()


def _is_named_value(node: dict[str, Any]) -> bool:
    return "class" in node and "alias" in node


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
    if isinstance(tree, dict | list):
        for each in tree.values() if isinstance(tree, dict) else tree:
            yield from _nodes(each)
