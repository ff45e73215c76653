"""What a command's own steps start from: the records that its flags ask for."""

import contextlib
from argparse import Namespace
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import Any

from beamlogs import Input, ParseOptions, Question, Selection, UsageError
from beamlogs.analysis.anonymize import AnonymizeIpsStep
from beamlogs.analysis.sessionize import SessionizeStep, build_sessions
from beamlogs.api.reading import ReadLogsStep
from beamlogs.api.refinement import Refinement, Wanted
from beamlogs.columns.geo.given import Databases
from beamlogs.columns.steps import FoldRoutesStep
from beamlogs.engine.flow import Flow
from beamlogs.engine.logs import LogFlows
from beamlogs.model.brokers import to_broker

from . import terminal
from .asking import check_kind, open_input, question_of
from .command import from_flags


class Job:
    """`selection` is what reading applies, which for some commands is less than the flags say."""

    is_stream = False

    def __init__(self, settings: Namespace, selection: Selection, begin: Flow) -> None:
        self.settings, self._typed_selection, self._begin = settings, selection, begin
        self.parse_options = from_flags(settings, ParseOptions)
        self.databases = from_flags(settings, Databases)

    @cached_property
    def input(self) -> Input:
        """What a bounded run reads."""
        raw = bool(getattr(self.settings, "parser", None))
        return open_input(self.settings, self._typed_selection, raw)

    @property
    def selection(self) -> Selection:
        return self._typed_selection if self.is_stream else self.input.selection

    @cached_property
    def question(self) -> Question:
        return question_of(self.settings, None if self.is_stream else self.input)

    def over(self, selection: Selection) -> "Job":
        """The same job, but for the records that it reads."""
        other = copy(self)
        other.input = copy(self.input)
        other.input.selection = selection
        return other

    def read(
        self, hits: Wanted = False, events: Wanted = False, *, select: bool = True, **more: Any
    ) -> LogFlows:
        """The records that count, with at least the named columns, which may be derived ones.

        Without `select`, --where has been applied, and the job's `selection` is left to the caller.
        """
        wanted, selection = {"hits": hits, "events": events}, self.selection if select else None
        # A stream keeps the steps that it was released with, which place no events.
        placed = {"hits"} if self.is_stream else {"hits", *self.input.plan.tables}
        refinement = Refinement(wanted, self.question, selection, self.databases, placed)
        kinds = [name for name in wanted if wanted[name]]
        return refinement.apply(self._read(kinds, **refinement.columns_to_read(), **more))

    def _read(self, kinds: list[str], **columns: Any) -> LogFlows:
        check_kind(self.input.plan.tables, kinds)
        return ReadLogsStep(self.input, **columns).on(self._begin)

    def routes(self) -> FoldRoutesStep:
        return from_flags(self.settings, FoldRoutesStep)

    def read_routed(self, columns: Iterable[str]) -> LogFlows:
        """The hits that count, with their paths folded as the route flags ask."""
        if not (self.settings.routes or self.settings.keep_query):
            return self.read(hits=columns)
        logs = self.read(hits={*columns, *self.routes().columns})
        return logs._replace(hits=self.routes().on(logs.hits))

    def masked(self, batches: Flow) -> Flow:
        """As --anonymize_ip asks. The rejects and the summary are seen to when they are written."""
        return AnonymizeIpsStep().on(batches) if self.settings.anonymize_ip else batches

    @cached_property
    def sites(self) -> Sequence[str]:
        """The site's own hosts: those of --site, or else those that the logs suggest."""
        if self.settings.site or not self.is_stream:
            return self.settings.site or self.input.guess_sites()
        # A stream has only the files that are there at its start, if any.
        with contextlib.suppress(UsageError):
            if not to_broker(self.settings.input) and (sites := self.input.guess_sites()):
                return sites
        terminal.say("warning: without --site, the site's own links may count as referrals")
        return ()

    def earlier_hits(self, counted: Selection) -> Flow | None:
        """The hits that only --since leaves out, which tell who returns. They join no totals."""
        wanted = {"hits": SessionizeStep(visitor=self.settings.visitor).rules.visitor.columns}
        logs = self.read_earlier(wanted, counted)
        return logs.hits if logs else None

    def read_earlier(
        self, wanted: Mapping[str, Wanted], counted: Selection, since: datetime | None = None
    ) -> LogFlows | None:
        """The records before --since, all or from `since` on, of the `counted` requests."""
        if self.is_stream or not (source := self.input.earlier(since)):
            return None
        chosen = replace(source.selection, requests=counted.requests, bots=counted.bots)
        refinement = Refinement(wanted, self.question, chosen, self.databases)
        read = ReadLogsStep(source, **refinement.columns_to_read())
        return refinement.apply(read.on(self._begin, "ReadBefore" if since else "ReadEarlier"))

    def sessionizer(self, tells_returning: bool = False) -> SessionizeStep:
        method, site = self.settings.session_method, self.sites
        earlier = self.earlier_hits(self.selection) if tells_returning else None
        return from_flags(self.settings, SessionizeStep, method=method, site=site, earlier=earlier)

    def read_sessions(
        self, masked: bool = True, tells_returning: bool = False
    ) -> tuple[LogFlows, Flow]:
        """The logs and their sessions. Without `masked`, --anonymize_ip is the caller's."""
        sessionize = self.sessionizer(tells_returning)
        logs, masks = self.read_routed(sessionize.columns), masked and self.settings.anonymize_ip
        sessions, left_out = build_sessions(logs.hits, sessionize, anonymize_ip=masks)
        return logs.with_totals(left_out), sessions
