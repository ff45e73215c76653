"""From the fields of any access-log format to the columns of `hits`."""

from functools import cached_property, reduce

import polars as pl

from ..formats.field_types import FIELD_TYPES, null_if_missing
from ..formats.layouts import DURATIONS, METHOD, PROTOCOL, UNITLESS
from ..model.tables import HITS
from . import clients
from .proxies import behind_proxies
from .records import Records, only_where

# With no protocol, only a target that looks like one tells a request from a stray phrase.
_REQUEST = (
    rf"^(?P<method>{METHOD}) +"
    r"(?:(?P<target>[^ ].*?) +(?P<protocol>" + PROTOCOL + r")|(?P<bare>(?:[/*]|[a-z]+://).*?))"
    r"(?: |\\[rn])*$"
)
# nginx's stock format ends in a quoted X-Forwarded-For. One bare address could be anything. A
# sender may put any text before the hops that proxies add.
_HOP = (
    r"(?:\[?[0-9A-Fa-f]*:[0-9A-Fa-f.]*:[0-9A-Za-z:.%\]]*|(?:[0-9]+\.){3}[0-9]+(?::[0-9]+)?|unknown)"
)
_FORWARDED = rf'^(?:"(?:-|(?:[^"]*, *)?{_HOP})"|{_HOP}(?:, *{_HOP})+$)'
# Envoy and Heroku escape no quotes, so a header can end its field early and push the true hop out.
_PUSHED_OUT = r'(?:, ?(?:[0-9]+(?:\.[0-9]+){3}|[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*))(?:"|$)'
_SPILL = r'^([^"]*[^" \t=:])"(?: |$)'
# The host of a whole URL, or what CONNECT asks for.
_AUTHORITY = r"^[A-Za-z0-9]+://(?:[^/?]*@)?(?P<url>[^/?]+)|^(?P<tunnel>[^/ ]+:[0-9]+)$"
# nginx's $request_time, as its manuals and monitoring agents add it to the end of a line.
_NAMED_DURATION = r'(?:^|[\s"])(?:rt|request_time|req_time|reqtime)[=:] ?"?([0-9]+\.[0-9]+)'
_NAMED_FIELDS = r'^(?:(?:"[^"]*"|[^\s"=]+=(?:"[^"]*"|[^\s"]*(?:(?:, | : )[^\s"=]+)*))\s*)+$'
# A load balancer logs a request's time in three steps.
_STEPS = ("request_ms", "backend_ms", "response_ms")


class Hits(Records):
    table = HITS

    @cached_property
    def _request(self) -> pl.DataFrame:
        parts = self._fields.logged("request").str.extract_groups(_REQUEST).struct.unnest()
        return parts.with_columns(target=pl.coalesce("target", "bare"))

    def _decoded(self, request: pl.Series) -> pl.Series:
        return self._fields.layout.types["request"].convert(request, self._fields.options)

    def _request_part(self, name: str) -> pl.Series:
        """From the request line, which is as the client sent it, or else from its own field."""
        fields = self._fields
        if "request" not in fields:
            return fields.value(name)
        scanned = f"request.{name}"
        part = fields.logged(scanned) if scanned in fields else self._request[name]
        part = self._decoded(part) if name == "target" else part
        return part.fill_null(fields.value(name)) if name in fields else part

    @cached_property
    def _logged_target(self) -> pl.Series:
        return self._request_part("target")

    @cached_property
    def _origin(self) -> pl.Series | None:
        """The scheme, host and port before the target, as proxies and load balancers log it."""
        if "request.path" in self._fields or self._logged_target.str.starts_with("/").all():
            return None
        return self._logged_target.str.extract(r"^[A-Za-z0-9]+://[^/?]*", 0)

    @cached_property
    def method(self) -> pl.Series:
        return self._request_part("method")

    @cached_property
    def protocol(self) -> pl.Series:
        return self._request_part("protocol")

    @cached_property
    def _target(self) -> tuple[pl.Series, pl.Series]:
        """The request's target, and the byte at which its query's `?` stands."""
        target = self._logged_target
        if self._origin is not None:
            target = target.str.strip_prefix(self._origin.fill_null(""))
            if (rootless := self._origin.is_not_null() & ~target.str.starts_with("/")).any():
                target = ("/" + target).zip_with(rootless, target)
        return target, target.str.find("?", literal=True)

    @cached_property
    def path(self) -> pl.Series:
        fields = self._fields
        # The scanner gives only paths that start with a slash, and have nothing to decode.
        if "request.path" in fields:
            return fields.logged("request.path")
        path, question = self._target
        if question.null_count() < len(question):
            has_query = question.is_not_null()
            paths = path.filter(has_query).str.splitn("?", 2).struct[0]
            path = path.clone().scatter(has_query.arg_true(), paths)
        return path.fill_null(fields.value("path")) if "path" in fields else path

    @cached_property
    def query(self) -> pl.Series:
        if "request.query" in self._fields:
            query = self._fields.logged("request.query")
        else:
            query = self._target[0].str.splitn("?", 2).struct[1]
        if "query" in self._fields:
            query = query.fill_null(self._fields.value("query").str.strip_prefix("?"))
        return only_where(query != "", query)

    @cached_property
    def duration_ms(self) -> pl.Series:
        upgraded = self._is_upgraded
        return self._elapsed_ms if upgraded is None else only_where(~upgraded, self._elapsed_ms)

    @cached_property
    def _is_upgraded(self) -> pl.Series | None:
        """A WebSocket is logged when it closes, with the time for which it was open."""
        if not self._elapsed_ms.count():
            return None
        upgraded = self._fields.value("status").cast(pl.Int64).eq_missing(101)
        return upgraded if upgraded.any() else None

    @cached_property
    def _elapsed_ms(self) -> pl.Series:
        fields = self._fields
        if logged := [fields.value(name) for name in ("duration_ms", *DURATIONS) if name in fields]:
            return reduce(pl.Series.fill_null, logged)
        if all(step in fields for step in _STEPS):
            first, second, third = (fields.value(step) for step in _STEPS)
            total = (first + second + third).round(6)
            # A request that timed out has no steps, but it has its start and its end.
            if total.has_nulls() and "request_time" in fields:
                total = total.fill_null(self._between("request_time", "time"))
            return total
        if "_end_time" in fields:
            return self._between("time", "_end_time")
        seconds = fields.logged("trailing").str.extract(_NAMED_DURATION)
        return FIELD_TYPES["seconds"].convert(seconds, fields.options)

    def lacks_unit(self) -> bool:
        """Whether some line's only duration is in no known unit."""
        return (self._elapsed_ms.is_null() & self._fields.logged(UNITLESS).is_not_null()).any()

    def _between(self, start: str, end: str) -> pl.Series:
        micros = (self._fields.value(end) - self._fields.value(start)).dt.total_microseconds()
        return only_where(micros >= 0, micros / 1000)

    @cached_property
    def user(self) -> pl.Series:
        user = self._fields.value("user")
        # Apache's spelling of an empty name.
        return only_where(user != '""', user)

    @cached_property
    def host(self) -> pl.Series:
        host = self._fields.value("host")
        if self._origin is not None:
            parts = self._logged_target.str.extract_groups(_AUTHORITY).struct.unnest()
            host = host.fill_null(parts["url"]).fill_null(parts["tunnel"])
        return clients.clean(host)

    @cached_property
    def _trailing(self) -> pl.Series:
        trailing = self._fields.logged("trailing")
        if self._spill is not None:
            trailing = trailing.str.strip_prefix((self._spill + '"').fill_null(""))
        return trailing.str.strip_chars()

    @cached_property
    def _spill(self) -> pl.Series | None:
        """The end of a user agent that a quote cut off, where the server does not escape them."""
        fields = self._fields
        if "trailing" not in fields or list(fields.layout.types)[-2:] != ["user_agent", "trailing"]:
            return None
        trailing = fields.logged("trailing")
        return trailing.str.extract(_SPILL) if trailing.str.contains(_SPILL).any() else None

    @cached_property
    def user_agent(self) -> pl.Series:
        agent = self._fields.value("user_agent")
        return agent if self._spill is None else agent + ('"' + self._spill).fill_null("")

    @cached_property
    def _forwarded_header(self) -> pl.Series:
        if "forwarded_for" in self._fields or "trailing" not in self._fields:
            return self._fields.value("forwarded_for")
        return null_if_missing(self._trailing.str.extract(_FORWARDED, 0).str.strip_chars('"'))

    @cached_property
    def forwarded_for(self) -> pl.Series:
        logged = self._fields.value("client")
        listed = only_where(logged.str.contains(",", literal=True), logged)
        return self._forwarded_header.fill_null(listed)

    def _has_header(self) -> bool:
        """Quick for the many logs that have none, or only nginx's dash."""
        fields = self._fields
        if "forwarded_for" not in fields:
            cut = fields.cut("trailing")
            if "trailing" not in fields or (cut and cut.lengths().max(initial=0) <= len(' "-"')):
                return False
        return bool(self._forwarded_header.count())

    def forwards(self) -> bool:
        """Whether any line names a forwarded address."""
        return self._has_header() or self._fields.value("client").str.contains(",").any()

    @cached_property
    def client(self) -> pl.Series:
        fields, options = self._fields, self._fields.options
        if not self._has_header():
            return fields.mapped("client", lambda peers: behind_proxies(peers, None, options))
        found = behind_proxies(fields.value("client"), self._forwarded_header, options)
        if "client" in fields or "forwarded_for" not in fields or not fields.layout.pattern:
            return found
        names = list(fields.layout.types)
        later = [fields.logged(name) for name in names[names.index("forwarded_for") + 1 :]]
        pushed = pl.any_horizontal(False, *(each.str.contains(_PUSHED_OUT) for each in later))
        return only_where(~pl.select(pushed.fill_null(False)).to_series(), found)

    @cached_property
    def ip(self) -> pl.Series:
        return clients.addresses(self.client)

    def has_unnamed_fields(self) -> pl.Series:
        """Whether each line ends in fields that neither its format nor the line itself names."""
        rest = self._trailing.str.replace(_FORWARDED, "").str.strip_chars(' \t"-')
        named = self._trailing.str.contains(_NAMED_DURATION)
        return ((rest != "") & ~(named & self._trailing.str.contains(_NAMED_FIELDS))).fill_null(
            False
        )

    def _remainders(self) -> dict[str, pl.Series]:
        fields = self._fields
        client, host = fields.value("client"), fields.value("host")
        request = fields.nulls()
        if "request" in fields and self.method.has_nulls():
            odd = self.method.is_null()
            whole = null_if_missing(fields.logged("request").filter(odd))
            request = request.scatter(odd.arg_true(), self._decoded(whole))
        trailing, upgraded = self._trailing, self._is_upgraded
        if "forwarded_for" not in fields:
            trailing = trailing.str.replace(_FORWARDED, "").str.strip_chars()
        return {
            "ident": fields.value("ident"),
            "logged_client": only_where(client.ne_missing(self.client), client),
            "logged_host": only_where(host != self.host, host),
            "request": request,
            **({} if self._origin is None else {"origin": self._origin}),
            **({} if upgraded is None else {"open_ms": only_where(upgraded, self._elapsed_ms)}),
            # A server may log the path after its rewrites too.
            **{
                f"logged_{name}": only_where(fields.value(name) != used, fields.value(name))
                for name, used in (("path", self.path), ("target", self._logged_target))
                if name in fields
            },
            "trailing": null_if_missing(trailing),
        }
