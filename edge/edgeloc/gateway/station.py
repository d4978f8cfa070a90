"""The station: it takes scans and packets from any thread, locates them in one, and tells its sinks."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import replace
from itertools import chain, groupby
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from edgeloc.clocks import Clock
from edgeloc.errors import EdgelocError, ModelError, ScanError
from edgeloc.formats.records import ScanLabels
from edgeloc.gateway.events import NO_LABELS, FixEvent, Sink
from edgeloc.gateway.following import Follower
from edgeloc.gateway.inbox import Arrival, Inbox, Job
from edgeloc.gateway.overload import OverloadLog
from edgeloc.gateway.reception import Reception
from edgeloc.gateway.reloading import WatchedModel
from edgeloc.gateway.settings import Settings
from edgeloc.locator import Analysis, Locator
from edgeloc.model.manifest import Manifest
from edgeloc.mqtt.messages import Delivery
from edgeloc.packets.joining import ReceiverStatus
from edgeloc.packets.messages import PacketReader
from edgeloc.packets.packet import Packet, ReceiverState
from edgeloc.packets.renaming import OldNames, parse_renamed
from edgeloc.packets.tags import Tags
from edgeloc.scan import Scan, Signal
from edgeloc.tracking import Located

if TYPE_CHECKING:
    from edgeloc.mqtt.connection import Connection

_log = logging.getLogger(__name__)

Result = TypeVar("Result")

CHORE_SECONDS = 1.0
_TICK_SECONDS = 0.1
JOINED_AT_ONCE = 64
"""This many joined scans are located as one batch. More would save little, and make other senders wait."""


class BusyError(EdgelocError):
    """The station dropped the work: its sender floods it, or the run has ended."""


class Replayed(NamedTuple):
    scan: Scan
    locator: Locator | None
    """The locator that made the analysis. A new model may have taken over since."""
    analysis: Analysis | None
    """None where the scan may first have to be corrected for its tag's power."""
    ends_batch: bool


class Station:
    """``wiring.wire`` gives it sources and sinks. One thread calls ``run`` or ``replay``, then ``close``."""

    def __init__(self, settings: Settings, model: WatchedModel, clock: Clock | None = None) -> None:
        self.settings, self._model = settings, model
        self.share = settings.find_share()
        self.name = self.share.gateway
        self.sources: tuple[Callable[[Station], None], ...] = ()
        self.sinks: tuple[Sink, ...] = ()
        self.mqtt: Connection | None = None
        self.tags = Tags()
        self.integrated: frozenset[str] = frozenset()
        """The devices that Home Assistant's integration shows, and so MQTT's discovery does not."""
        self.packet_reader: PacketReader | None = None
        """Once the run has started, if it serves receivers."""
        self.intercept: Callable[[Delivery], bool] | None = None
        """A hub sets it, to see receivers' messages first. It returns whether it has dealt with one."""
        self.stopping = threading.Event()
        """Set it to end ``run``. The sources' threads end on it too."""
        self.follower = Follower(self.name, clock or Clock(), lambda: self.sinks)
        self.devices = self.follower.devices
        self.inbox = Inbox()
        self._reception = Reception()
        self.rename_receivers({})
        self._overload = OverloadLog(self.inbox, self._reception, time.monotonic())
        self._next_chores = 0.0
        self._turn = threading.Lock()
        """The station's thread holds it, except while it waits for work."""
        self._turn.acquire()

    # Any thread may use these.

    @property
    def manifest(self) -> Manifest | None:
        return self._model.locator.manifest if self._model.locator else None

    @property
    def signal(self) -> Signal:
        return manifest.signal if (manifest := self.manifest) else "rssi"

    @property
    def renaming(self) -> OldNames:
        """It is replaced whenever the model or a receiver's name changes."""
        return self._reception.renaming

    def receivers(self) -> list[ReceiverStatus]:
        return self._reception.receivers()

    def receiver_id(self, name: str) -> str | None:
        """The id of a receiver that reports as ``name``. None for a name that another has replaced."""
        state = self.renaming.of_report(ReceiverState(name, True))
        return state.receiver if state else None

    def rename_receivers(self, renamed: dict[str, str]) -> None:
        """Takes new names by old ones, besides those in the settings."""
        self._reception.rename(renamed | parse_renamed(self.settings.renamed))

    def under_old_names(self, scan: Scan) -> Scan:
        return self.renaming.of_scan(scan)

    def prepare(self, scans: list[Scan]) -> list[Replayed]:
        """The part of a replay that needs no track. Other threads may run it ahead of ``replay``."""
        if device := self.settings.device:
            scans = [replace(scan, device=device) if scan.device is None else scan for scan in scans]
        locator, analyses = self.follower.analyse_ahead(scans)
        return [
            Replayed(scan, locator, analysis, number == len(scans))
            for number, (scan, analysis) in enumerate(zip(scans, analyses, strict=True), 1)
        ]

    def submit_packets(self, items: Iterable[Packet | ReceiverState], wake: bool = True) -> None:
        """Takes the packets over, and times them on arrival. Their tags' fixes go to the sinks.

        Without ``wake``, the sinks may hear of the packets a tick later. The fixes come no later.
        """
        wall, steady = round(time.time(), 3), time.monotonic()
        for receiver, reported in groupby(items, attrgetter("receiver")):
            self.inbox.add_packets(Arrival(receiver, list(reported), wall, steady), wake)

    def call(
        self, work: Callable[[], Result], sender: str = "", size: int = 0, at_once: bool = False
    ) -> Future[Result]:
        """Runs ``work`` on the station's thread, in the sender's turn. ``size`` is the bytes it holds.

        With ``at_once``, the caller's thread stands in for an idle station's, which saves two wakings.
        """
        future: Future[Result] = Future()

        def run() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work())
                except Exception as error:  # the caller gets it from the future
                    future.set_exception(error)

        def drop() -> None:
            if future.set_running_or_notify_cancel():
                future.set_exception(BusyError("the gateway cannot keep up, or is stopping; send less often"))

        if at_once and self.inbox.is_empty and self._turn.acquire(blocking=False):
            try:
                run()
                self._flush()
            finally:
                self._turn.release()
        else:
            self.inbox.add(sender, Job(run, drop), size)
        return future

    # The rest belongs to the station's thread. Other threads reach it through `call`.

    def run(self) -> None:
        """Serves the sources until ``stopping`` is set, or an exception such as KeyboardInterrupt ends it."""
        self.start()
        while not self.stopping.is_set():
            self.step(_TICK_SECONDS)

    def start(self, live: bool = True) -> None:
        for source in self.sources if live else ():
            source(self)
        self._use_model()
        for sink in self.sinks:
            sink.start(live)

    def step(self, patience: float) -> None:
        """Handles what is next, or waits up to ``patience`` seconds for something."""
        patience = min(patience, self._reception.seconds_to_wait(time.monotonic()))
        self._turn.release()
        try:
            arrivals, job = self.inbox.take(patience)
        finally:
            self._turn.acquire()
        items = list(chain.from_iterable(map(self._reception.add, arrivals)))
        for sink in self.sinks if items else ():
            sink.on_packets(items)
        if job:
            job.run()
            self._flush()
        if joined := self._reception.take(time.monotonic(), JOINED_AT_ONCE):
            self._locate_joined(joined)
        self.follower.time_out(self.settings.timeout)
        self._flush()
        self._do_chores()

    def replay(self, scans: Iterable[Replayed]) -> None:
        """Gives one fix for each scan. It never reads the clock for them, so a replay is repeatable."""
        self.start(live=False)
        batch = []
        for each in scans:
            batch.append(each)
            if each.ends_batch:
                self._replay_batch(batch)
                batch = []

    def locate(self, scan: Scan, labels: ScanLabels = NO_LABELS) -> FixEvent:
        """Answers a live scan, and tells the sinks. A scan with no device is the gateway's own."""
        return self.follower.locate(scan, labels)

    def locate_or_log(self, scan: Scan, prepared: Located | None = None) -> None:
        try:
            self.follower.locate(scan, NO_LABELS, prepared)
        except (ScanError, ModelError) as error:
            _log.warning("skipped a scan of %.200s: %s", scan.device, error)

    def reload_model(self) -> None:
        """Switches to the model file now, rather than within a second. Raises ModelError if it is refused."""
        self._model.load()
        self._use_model()

    def close(self) -> bool:
        """False if a sink lost something."""
        self.stopping.set()
        self.inbox.close()
        self._overload.report_drops()
        outcomes = [sink.close() for sink in self.sinks]
        return all(outcomes)

    def _locate_joined(self, scans: list[Scan]) -> None:
        for scan, prepared in zip(scans, self.follower.prepare_each(scans), strict=True):
            self.locate_or_log(scan, prepared)

    def _replay_batch(self, batch: list[Replayed]) -> None:
        self._do_chores()
        analyses = [each.analysis if each.locator is self._model.locator else None for each in batch]
        rest = self.follower.prepare_each(
            [one.scan for one, done in zip(batch, analyses, strict=True) if not done]
        )
        try:
            for each, analysis in zip(batch, analyses, strict=True):
                for sink in self.sinks:
                    sink.wait_for_room()
                self.follower.replay(each.scan, Located(analysis.scan, analysis) if analysis else next(rest))
        finally:
            self._flush()

    def _flush(self) -> None:
        for sink in self.sinks:
            sink.flush()

    def _use_model(self) -> None:
        if locator := self._model.locator:
            self.follower.use(locator)
            self._reception.use(locator.manifest)
            for sink in self.sinks:
                sink.on_model(locator.manifest)

    def _do_chores(self) -> None:
        now = time.monotonic()
        if now < self._next_chores:
            return
        self._next_chores = now + CHORE_SECONDS
        self.follower.read_clock()
        if self._model.refresh():
            self._use_model()
        for sink in self.sinks:
            sink.tick()
        self._overload.check(now)
