"""Puts the hub's parts together around one station, and does the jobs that span several of them."""

import json
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from edgeloc.clocks import Clock
from edgeloc.errors import ModelError, ScanError
from edgeloc.fix import Fix
from edgeloc.fleet.keys import read_fleet_key
from edgeloc.gateway.model_store import ModelStore
from edgeloc.gateway.reloading import WatchedModel
from edgeloc.gateway.sample import DAY
from edgeloc.gateway.settings import Settings
from edgeloc.gateway.station import Station
from edgeloc.gateway.wiring import wire
from edgeloc.lengths import metres_in
from edgeloc.mqtt.messages import Message
from edgeloc.mqtt.topics import topic
from edgeloc.packets.packet import Packet, ReceiverState
from edgeloc.packets.tags import read_tag_text
from edgeloc_hub.acceptance.store import AcceptanceTests
from edgeloc_hub.access.keys import load_keys
from edgeloc_hub.access.logins import Logins
from edgeloc_hub.alerts.addresses import Addresses
from edgeloc_hub.alerts.causes import Lookout, Watched
from edgeloc_hub.alerts.outages import Loudest
from edgeloc_hub.alerts.outbox import AlertOutbox
from edgeloc_hub.alerts.records import Wording
from edgeloc_hub.alerts.watch import Alerts
from edgeloc_hub.anchors.layout import AnchorFiles, anchor_files
from edgeloc_hub.anchors.moves import AnchorMoves
from edgeloc_hub.anchors.planner import Planner
from edgeloc_hub.anchors.store import Anchors, is_placed
from edgeloc_hub.assistant.link import HomeLink
from edgeloc_hub.broker import BrokerLink
from edgeloc_hub.database import Database
from edgeloc_hub.feed import Events, Topic
from edgeloc_hub.folder import Folder
from edgeloc_hub.history.event_log import EventLog
from edgeloc_hub.history.store import History
from edgeloc_hub.intake import Intake
from edgeloc_hub.known_devices import KnownDevices
from edgeloc_hub.names import Names
from edgeloc_hub.receivers.fleet import Fleet
from edgeloc_hub.receivers.roll import Receivers
from edgeloc_hub.recent import RecentScans
from edgeloc_hub.register.store import Register
from edgeloc_hub.rooms import Rooms
from edgeloc_hub.settings import HubSettings, StoredSettings
from edgeloc_hub.site.plans import Plans
from edgeloc_hub.site.presence import Presence, ZoneEvent
from edgeloc_hub.site.room_names import RoomNames
from edgeloc_hub.site.webhook import Webhook
from edgeloc_hub.site.zones import Zones
from edgeloc_hub.surveying.file import SurveyFile
from edgeloc_hub.surveying.surveyor import Surveyor
from edgeloc_hub.tags import NamedTags, PacketCount
from edgeloc_hub.timeline import Timeline
from edgeloc_hub.training.learning import Learning
from edgeloc_hub.training.lineage import Lineage
from edgeloc_hub.training.mending import Mender
from edgeloc_hub.training.models import Models, StoredModel
from edgeloc_hub.training.teaching import Teaching
from edgeloc_hub.training.trainer import TrainingRunner


@dataclass(frozen=True)
class DeviceState:
    """``last_known`` is the last fix whose status was ok. ``zones`` are the ids of those that it is in."""

    device: str
    name: str | None
    fix: Fix
    last_known: Fix | None
    last_seen: float | None
    silent: bool
    zones: list[str]

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {
            "fix": self.fix.to_json(),
            "last_known": self.last_known and self.last_known.to_json(),
        }


class Hub:
    """Make one with ``open_hub``, and call ``station.run``. Any thread may use its methods and parts."""

    def __init__(self, folder: Folder, database: Database, options: Settings) -> None:
        self.folder, self.database, self.events = folder, database, Events()
        self.news = threading.Event()
        """Set when something that a model is made from may have changed."""
        self.keys = load_keys(folder)
        self.timeline = Timeline(database, Clock())
        self.logins = Logins(self.keys, database, self.timeline)
        self.settings = StoredSettings(database)
        self.names = Names(database)
        self.survey = SurveyFile(folder.survey)
        self.room_names = RoomNames(folder.room_names, self.survey.spaces)
        self.history = History(
            database, self.settings, self.timeline, options.timeout, lambda: self.room_names.renamings
        )
        self.event_log = EventLog(database, self.settings, self.timeline)
        self.plans, self.zones = Plans(folder.plans), Zones(database)
        self.presence = Presence(self.names.get, self._announce, self.event_log.add)
        self.tests = AcceptanceTests(folder.tests, partial(self.events.changed, "survey"))
        self.surveyor = Surveyor(
            self.survey,
            self.tests,
            self.zones,
            self.timeline.clock,
            folder,
            partial(self._note_change, "survey"),
        )
        self.trainer = TrainingRunner(folder.models, partial(self._note_change, "training"))

        if options.model and not options.model.exists():
            raise ModelError(f"{options.model}: cannot read the model: there is no such file")
        store = ModelStore(options.model or folder.model, folder.models, keeps_all=True)
        # Unless the user named a file, the first model may be yet to come.
        self.model = WatchedModel(store, optional=options.model is None, relabel=self.room_names.of_model)
        self.models = Models(store, self.model, self.room_names)
        if options.tag_file and (options.receivers or options.listen):
            read_tag_text(options.tag_file)  # A misspelt name would leave every tag a passer-by.
        tag_file = options.tag_file or folder.tags
        options = replace(options, keep_scans=options.keep_scans or folder.recent, tag_file=None)
        self.station = Station(options, self.model, self.timeline.clock)
        self.anchors = Anchors(folder.anchors, self._known_as, partial(self._note_change, "anchors"))
        self.moves = AnchorMoves(
            folder.moves, self.anchors, self.survey, lambda: (self.degrees, self.unit_metres)
        )
        self.planner = Planner(folder.planning, partial(self.events.changed, "planning"))
        self.rooms = Rooms(
            self.anchors,
            self.survey,
            self.surveyor,
            self.plans,
            self.zones,
            self.room_names,
            self.models,
            self.station,
            self.event_log,
            self.timeline,
            database,
        )
        self.known_devices = KnownDevices(self.station, self.history, self.timeline)
        self.intake = Intake(
            self.station, self.events, self.history, self.zones, self.presence, self.surveyor
        )
        self.register = Register(database, self.station, partial(self.events.changed, "register"))
        self.tags = NamedTags(tag_file, self.station, self.register, partial(self.events.changed, "tags"))
        self.receivers = Receivers(
            self.station, database, self.anchors, partial(self.events.changed, "receivers")
        )
        self.tags.on_receiver = self.receivers.note_advertisement
        if options.fleet_key:
            # A new key under a misspelt name would shut every receiver out.
            read_fleet_key(options.fleet_key)
        self.fleet = Fleet(options.fleet_key or folder.fleet_key, self.station, self.tags, self.receivers)
        self.broker = BrokerLink(folder, self.station, self._broker_changed)
        self.home = HomeLink(folder.home, self.station, self.rooms, self._rooms_changed)
        self.receivers.name_of = self.home.name_of
        loudest = Loudest()
        wire(
            self.station,
            self.home,
            self.receivers,
            self.known_devices,
            self.intake,
            self.tags,
            self.register,
            self.broker,
            loudest,
        )
        self.recent = RecentScans(self.station, folder.recent, self.surveyor.holdout)
        self.webhook = Webhook(self.settings)
        self.learning = Learning(
            self.survey,
            self.recent,
            self.trainer,
            self.models,
            self.model,
            Lineage(folder.lineage),
            self.room_names,
            self.moves,
            anchor_files=self._anchor_files,
            unit=lambda: None if self.degrees else self.unit,
            add=self.add_model,
            use=self.use_model,
        )
        self.teaching = Teaching(
            folder.teaching,
            self.learning,
            self.anchors,
            self.surveyor,
            self.settings,
            partial(self._note_change, "training"),
        )
        self.mender = Mender(
            folder.mending,
            self.learning,
            self.teaching,
            self.settings,
            partial(self.events.changed, "models"),
        )
        self.alerts = self._make_alerts(loudest)

    @property
    def degrees(self) -> bool:
        """Whether the site's x and y are longitude and latitude."""
        located = next((one.place for one in self.survey.records() if one.place.x is not None), None)
        manifest = self.station.manifest
        return bool(
            (located and located.degrees) or (manifest and manifest.frame.degrees) or self.anchors.degrees
        )

    @property
    def unit(self) -> str | None:
        manifest = self.station.manifest
        return self.settings.now.unit or (manifest.unit if manifest else None)

    @property
    def unit_metres(self) -> float:
        """The length of the unit in which distances are given."""
        return 1.0 if self.degrees else metres_in(self.unit)

    @property
    def anchors_are_unheard(self) -> bool:
        """As where a survey is of Wi-Fi, and the anchors are Bluetooth proxies. It is then trained alone."""
        ids = [anchor.id for anchor in self.anchors.all if is_placed(anchor)]
        return bool(ids and (heard := self.survey.ids()) and heard.isdisjoint(ids))

    def devices(self) -> list[DeviceState]:
        return [
            DeviceState(
                one.name,
                self.names.get(one.name),
                one.dated_fix,
                one.last_known,
                one.last_seen,
                not one.online,
                self.presence.zones_of(one.name),
            )
            for one in self.station.devices.snapshot()
        ]

    def submit_packets(self, items: Sequence[Packet | ReceiverState | ScanError]) -> PacketCount:
        count = self.tags.submit(items)
        self.intake.wait_for_packets()
        return count

    def save(self) -> Future[object]:
        """Writes what is only in memory, ahead of a backup."""
        self.history.flush()
        self.event_log.flush()
        self.register.flush()
        self.receivers.save(at_once=True)
        return self.recent.save()

    def erase_history(self, device: str | None) -> None:
        """Of one device, with its name, or of all, wherever it is kept. A silent device leaves the list."""

        def erase_places() -> None:
            for one in self.station.devices.snapshot():
                if device in (None, one.name):
                    self.station.follower.erase(one.name)

        self.station.call(erase_places).result()
        if device is not None:
            self.names.set(device, None)
        self.register.erase(device)
        self._erase_stored(device)
        self.alerts.erase(device)
        self.recent.erase(device)
        self.events.changed("devices")

    def expire(self) -> None:
        """On the station's thread. Neither the sample nor the list of devices may outlast history."""
        if seconds := self.settings.now.history_days * DAY:
            self.recent.anonymise(seconds, self.timeline.date_of(self.timeline.cutoff(seconds)))
            if self.known_devices.expire(seconds):
                self.events.changed("devices")
        self.register.expire()

    def remove_device(self, device: str) -> None:
        self.station.call(partial(self.station.follower.delete, device)).result()
        self.erase_history(device)

    def change_settings(self, changes: HubSettings) -> None:
        webhook_url = self.settings.now.webhook_url
        self.settings.change(changes)
        if webhook_url != self.settings.now.webhook_url:
            self.webhook.trouble = None
        self.station.rename_receivers(self.settings.now.renamed)
        keeps_history = self.settings.now.history_days > 0
        self.station.call(partial(self.recent.switch, keeps_history)).result()
        self.station.call(self.expire).result()
        if not keeps_history:
            self._erase_stored(None)
        self.alerts.expire()
        self.events.changed("settings")
        self._note_change("anchors")

    def zones_changed(self) -> None:
        self.presence.use_zones(self.zones.all, time.time())
        self._note_change("zones")

    def add_model(self, draft: Path) -> StoredModel:
        model = self.models.add(draft)
        self.events.changed("models")
        return model

    def use_model(self, model_id: str) -> StoredModel:
        self.models.use(model_id)
        self.station.call(self.station.reload_model).result()
        return self.models.get(model_id)

    def resume(self) -> None:
        """Before the station runs: enters the devices of earlier runs as silent."""
        self.recent.switch(self.settings.now.history_days > 0)
        self.station.rename_receivers(self.settings.now.renamed)
        if not self.settings.now.history_days:
            self.history.erase()
        self.known_devices.restore()
        self.presence.restore(self.event_log.presence(), self.zones.all, self.timeline.clock.now().moment)
        self.expire()

    def _note_change(self, topic: Topic) -> None:
        self.events.changed(topic)
        # Each scan of a visit changes the survey, and would put the next training off.
        if not (topic == "survey" and self.surveyor.is_busy):
            self.news.set()

    def _anchor_files(self) -> AnchorFiles | None:
        if not (anchors := self.anchors.all) or self.anchors_are_unheard:
            return None
        receivers = {one.id for one in self.receivers.all() if one.last_heard is not None}
        return anchor_files(anchors, receivers, self.rooms.drawn(), self.degrees)

    def _known_as(self, receiver: str) -> str:
        """A renamed receiver goes by its old name in scans, unless the model knows only the new one."""
        renamed = self.settings.now.renamed
        return self.station.receiver_id(renamed.get(receiver, receiver)) or receiver

    def _make_alerts(self, loudest: Loudest) -> Alerts:
        database, settings, station = self.database, self.settings, self.station
        wording = Wording(self.names, self.receivers, self.zones, self.timeline)
        watched = Watched(
            station,
            self.presence,
            self.receivers,
            loudest,
            self.register,
            self.broker,
            lambda: self.mender.is_changed,
        )
        addresses = Addresses(database, self.folder.alert_addresses)
        outbox = AlertOutbox(database, settings, station, self.webhook, addresses, wording, self.events)
        lookout = Lookout(watched, database, settings, self.timeline)
        return Alerts(database, settings, self.events, wording, lookout, outbox)

    def _rooms_changed(self) -> None:
        self.zones_changed()
        self.events.changed("all")

    def _broker_changed(self) -> None:
        self.tags.hear_receivers()
        self.events.changed("broker")

    def _erase_stored(self, device: str | None) -> None:
        self.event_log.erase(device)
        self.history.erase(device)
        self.presence.erase(device)
        self.events.changed("history")

    def _announce(self, event: ZoneEvent) -> None:
        self.events.send("zone", asdict(event))
        self.webhook.add(event)
        self.alerts.lookout.note(event)
        if connection := self.station.mqtt:
            name = topic(event.device, "zone")
            connection.publish(Message(name, json.dumps(asdict(event)), group=name))
