"""Send a schedule, and measure each reply."""

import asyncio
import errno
import gc
import math
import queue
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import aiohttp
import polars as pl
from yarl import URL

from ..model.errors import UsageError, sealed_failure
from .options import ReplayOptions
from .sockets import allow_sockets
from .summary import REPLAY

# Rows handed over at once. More would hold up the sending thread while they become a batch.
_BATCH_ROWS = 4096
_BATCHES_WAITING = 16
_STOP_POLL_SECONDS = 0.25
# After a stop, the requests in flight have this long before they are given up.
_GRACE_SECONDS = 1.0
# This machine has run out of files or buffers, which is no fault of the server's.
_EXHAUSTED = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM)

_Rows = list[tuple[Any, ...]]


class Sender:
    """Sends from a thread of its own, so that writing the results never delays a request."""

    def __init__(self, options: ReplayOptions, slots: int, start: float) -> None:
        """`start` is when the schedule begins, as `time.time` counts. It moves if it is past."""
        self._options, self._slots, self.start = options, slots, start
        # How far into the schedule it had come when it ceased to send, in seconds.
        self.reached = 0.0
        self._stop = threading.Event()
        # None marks the end.
        self._results: queue.Queue[_Rows | BaseException | None] = queue.Queue(_BATCHES_WAITING)
        self._rows: _Rows = []
        # The steady clock's reading at the start. Until that is known, no time has passed.
        self._origin = math.inf
        self._exhausted: str | None = None
        self._in_flight: set[asyncio.Task[None]] = set()

    @property
    def stopped(self) -> bool:
        return self._stop.is_set()

    def stop(self) -> None:
        self._stop.set()

    def send(
        self, schedule: Iterator[pl.DataFrame], must_stop: Callable[[], bool] | None = None
    ) -> Iterator[pl.DataFrame]:
        """Batches of `replay`, as they fill. `must_stop` is asked a few times a second."""
        if must_stop and must_stop():
            self.stop()
            return
        try:
            allow_sockets(self._slots)
        except UsageError as error:
            raise sealed_failure(str(error)) from None
        # A full collection of all that Beam has loaded takes long enough to show in p99.
        gc.freeze()
        threading.Thread(target=self._run, args=(schedule,), daemon=True).start()
        try:
            while (rows := self._next_rows()) is not None:
                if must_stop and must_stop():
                    self.stop()
                if rows:
                    yield pl.DataFrame(rows, dict(REPLAY.schema), orient="row")
        except BaseException:
            self.stop()
            raise
        finally:
            gc.unfreeze()

    def _next_rows(self) -> _Rows | None:
        try:
            result = self._results.get(timeout=_STOP_POLL_SECONDS)
        except queue.Empty:
            return []
        if isinstance(result, BaseException):
            raise result
        return result

    def _run(self, schedule: Iterator[pl.DataFrame]) -> None:
        try:
            asyncio.run(self._send_until_stopped(schedule))
        except BaseException as error:  # noqa: BLE001 (the caller's thread raises it)
            self._results.put(error)
        else:
            self._results.put(self._rows)
            self._results.put(None)

    async def _send_until_stopped(self, schedule: Iterator[pl.DataFrame]) -> None:
        async with _open_session(self._options) as session:
            sending = asyncio.create_task(self._send_all(session, schedule))
            while not (sending.done() or self.stopped):
                await asyncio.wait([sending], timeout=_STOP_POLL_SECONDS / 4)
            if not sending.cancel():
                sending.result()
            self.reached = self._elapsed()
            await self._land(_GRACE_SECONDS)
            for request in self._in_flight:
                request.cancel()
            await self._land()
        if self._exhausted:
            raise sealed_failure(
                f"this machine cannot open more connections ({self._exhausted}), so the figures "
                "would blame the server. Lower --concurrency."
            )

    async def _land(self, seconds: float | None = None) -> None:
        if self._in_flight:
            await asyncio.wait(self._in_flight, timeout=seconds)

    async def _send_all(
        self, session: aiohttp.ClientSession, schedule: Iterator[pl.DataFrame]
    ) -> None:
        free = asyncio.Semaphore(self._slots)
        rows = next(schedule, None)
        # Getting ready is not the server's delay.
        self.start = max(self.start, time.time())
        self._origin = time.monotonic() + self.start - time.time()

        def finish(request: asyncio.Task[None]) -> None:
            self._in_flight.discard(request)
            free.release()

        while rows is not None:
            upcoming = asyncio.get_running_loop().run_in_executor(None, next, schedule, None)
            for row in rows.iter_rows():
                if not await self._wait_for_turn(row[1], free):
                    return await self._land()
                request = asyncio.create_task(self._fetch(session, *row))
                self._in_flight.add(request)
                request.add_done_callback(finish)
            rows = await upcoming
        await self._land()

    def _elapsed(self) -> float:
        return time.monotonic() - self._origin

    async def _wait_for_turn(self, due: float, free: asyncio.Semaphore) -> bool:
        """Wait until a request is due, and take a slot. False if the time limit comes first."""
        if (early := due - self._elapsed()) > 0:
            await asyncio.sleep(early)
        if not (free.locked() and self._options.max_duration):
            return await free.acquire()
        try:
            async with asyncio.timeout(self._options.seconds_allowed - self._elapsed()):
                return await free.acquire()
        except TimeoutError:
            return False

    async def _fetch(
        self,
        session: aiohttp.ClientSession,
        number: int,
        due: float,
        *request: Any,
    ) -> None:
        method, path, query, logged_status = request
        target = self._options.target
        status = size = error = None
        sent = self._elapsed()
        try:
            # Built from its parts: a path such as //host/ stays a path.
            url = URL.build(
                scheme=target.scheme,
                authority=target.authority,
                path=target.prefix + path,
                query_string=query or "",
                encoded=True,
            )
            async with session.request(method, url, allow_redirects=False) as reply:
                status, size = reply.status, 0
                while chunk := await reply.content.readany():
                    size += len(chunk)
        except (Exception, asyncio.CancelledError) as failure:  # noqa: BLE001 (each is a row)
            error = _kind_of(failure)
            if isinstance(failure, OSError) and failure.errno in _EXHAUSTED:
                self._exhausted = failure.strerror
                self.stop()
        duration_ms = round((self._elapsed() - sent) * 1000, 3)
        lag_ms = round(max(sent - due, 0.0) * 1000, 3)
        micros = int((self.start + sent) * 1e6)
        measured = (status, size, duration_ms, lag_ms, error)
        self._rows.append((micros, method, path, logged_status, *measured, query, number))
        if len(self._rows) >= _BATCH_ROWS:
            self._results.put(self._rows)
            self._rows = []


def _open_session(options: ReplayOptions) -> aiohttp.ClientSession:
    named = {name.lower() for name in options.headers}
    agent = {} if "user-agent" in named else {"User-Agent": "beamlogs-replay"}
    session = aiohttp.ClientSession(
        # The sender counts the slots itself, so that a wait for one shows as lag.
        connector=aiohttp.TCPConnector(limit=0),
        headers={**agent, **options.headers},
        cookie_jar=aiohttp.DummyCookieJar(),
        # aiohttp would round a long time-out up to a whole second.
        timeout=aiohttp.ClientTimeout(options.timeout.total_seconds(), ceil_threshold=float("inf")),
        trust_env=False,
        auto_decompress=False,
        # Real sites send security policies and cookies longer than the default of 8 KB.
        max_line_size=1 << 16,
        max_field_size=1 << 16,
    )
    # Or a request whose connection drops would be sent again, and the fault hidden.
    session._retry_connection = False
    return session


def _kind_of(failure: BaseException) -> str:
    if isinstance(failure, asyncio.CancelledError):
        return "interrupted"
    if isinstance(failure, TimeoutError):
        return "timeout"
    if isinstance(failure, aiohttp.ClientSSLError):
        return "tls"
    if isinstance(failure, aiohttp.ClientConnectorError):
        return "refused" if failure.errno == errno.ECONNREFUSED else "unreachable"
    return "broken_reply"
