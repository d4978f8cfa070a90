"""What opens and closes an alert, on a hub in simulated time."""

import json

import pytest

from edgeloc.packets.batteries import BatteryReading
from edgeloc.packets.packet import BatteryPacket, Packet, ReceiverState
from edgeloc_hub.alerts.outages import LONGEST_EXCUSE
from edgeloc_hub.alerts.rules import RuleRequest
from edgeloc_hub.broker import BrokerLink
from edgeloc_hub.errors import DiskError
from edgeloc_hub.settings import HubSettings
from edgeloc_hub.site.zones import Outline
from tests.hub.simulated_time import DAY, HOUR, YEAR

RECEIVERS = [f"pi-{number:02}" for number in range(12)]
WARD, OUTSIDE = (5, 5, 0), (45, 25, 1)


class Clinic:
    """``tags`` are where each tag is that scans, and ``told`` is all that the stream has said of alerts.

    The receiver pi-00 hears tag-0 best, pi-01 tag-1, and so on.
    """

    def __init__(self, site, scan_at):
        self.site, self._scan_at, self.tags, self.told = site, scan_at, {}, []
        self.start()
        self.ward = self.hub.zones.add(
            Outline(name="Ward", floor=0, polygon=[(-99, -99), (199, -99), (-99, 199)])
        )

    @property
    def hub(self):
        return self.site.hub

    def start(self, error=0.0):
        self.site.start(error)
        self._position = 0

    def restart(self, seconds=60, error=0.0):
        self.site.stop(seconds, kill=True)
        self.start(error)

    def rule(self, kind, **fields):
        zone_id = self.ward.id if kind.startswith("zone") else None
        return self.hub.alerts.rules.add(RuleRequest(kind=kind, zone_id=zone_id, **fields))

    def report(self, names, online):
        self.hub.submit_packets([ReceiverState(name, online) for name in names])
        self.run(1)

    def run(self, seconds):
        """Returns the news of that time."""
        known, step = len(self.told), min(seconds, 20)
        for _ in range(seconds // step):
            for tag, spot in self.tags.items():
                loudest = {f"pi-0{tag[-1]}": -20} if tag.startswith("tag-") else {}
                self.site.send(tag, {"readings": self._scan_at(*spot)["readings"] | loudest})
            self.site.wait(step)
        events, self._position = self.hub.events.after(self._position)
        news = [json.loads(one.split(b"data: ")[1]) for one in events if one.startswith(b"event: alert")]
        self.told += [(one["event"], one["message"]) for one in news]
        return self.told[known:]

    def messages(self):
        return [alert.message for alert in self.hub.alerts.open()]

    def stored(self):
        return str(self.hub.database.read("SELECT * FROM alert_state"))


@pytest.fixture
def clinic(simulated, scan_at):
    return Clinic(simulated, scan_at)


def test_with_no_set_up_a_dead_receiver_is_an_alert_and_a_phone_that_leaves_is_not(clinic):
    clinic.tags["phone"] = WARD
    clinic.report(RECEIVERS, True)
    clinic.run(200)
    clinic.tags.clear()
    assert clinic.run(HOUR) == []
    clinic.report(["pi-03"], False)
    assert clinic.run(100) == []
    assert clinic.run(600) == [("opened", "Receiver pi-03 is offline")]
    assert clinic.hub.alerts.counts()["receiver_offline"] == sum(clinic.hub.alerts.counts().values()) == 1
    clinic.report(["pi-03"], True)
    assert clinic.hub.alerts.open()[0].remaining == []
    assert clinic.run(60) == [("closed", "Receiver pi-03 is offline")]


@pytest.mark.parametrize("days", [30, 0])
def test_an_alert_and_its_acknowledgement_outlast_power_cuts_and_wrong_clocks(clinic, days):
    clinic.hub.change_settings(HubSettings(history_days=days))
    clinic.rule("tag_silent", seconds=600)
    clinic.tags["pump"] = WARD
    clinic.run(20)
    clinic.tags.clear()
    clinic.run(300)
    clinic.restart(DAY, error=YEAR)
    assert clinic.run(240) == [], "neither the stop nor the clock's leap is time that has passed"
    clinic.site.error = 0
    assert clinic.run(100) == [("opened", "pump is silent")]
    (alert,), when = clinic.hub.alerts.open(), clinic.site.now
    for name in ("Ada", "somebody later"):
        clinic.hub.alerts.acknowledge(alert.id, name)
    assert clinic.run(20) == [("acknowledged", "pump is silent")]
    clinic.restart()
    assert clinic.run(600) == []
    (kept,) = clinic.hub.alerts.open()
    assert (kept.id, kept.acknowledged_by, kept.acknowledged) == (alert.id, "Ada", pytest.approx(when, abs=1))
    clinic.tags["pump"] = WARD
    assert clinic.run(60) == [("closed", "pump is silent")]
    assert len(clinic.hub.alerts.past(9)) == bool(days) and ("pump" in clinic.stored()) == bool(days)


def watch_tags(clinic, count=6):
    """Tags lie in the ward, under every rule that their silence could set off."""
    clinic.report(RECEIVERS, True)
    clinic.rule("tag_silent", seconds=60)
    clinic.rule("zone_leave")
    tags = clinic.tags = {f"tag-{number}": WARD for number in range(count)}
    assert clinic.run(300) == []
    return dict(tags)


def test_receivers_that_vanish_together_are_one_alert_and_their_tags_are_none(clinic):
    clinic.rule("zone_stay", seconds=1000)
    tags = watch_tags(clinic)
    clinic.tags.clear()
    # The broker tells of each only when its keep-alive has run out.
    clinic.run(80)
    for name in RECEIVERS:
        clinic.report([name], False)
    everyone = f"12 receivers are offline: {', '.join(RECEIVERS)}"
    assert clinic.run(300) == [("opened", everyone)]
    clinic.restart()
    assert clinic.run(LONGEST_EXCUSE + 200) == []

    clinic.report(RECEIVERS[1:], True)
    clinic.tags = {tag: spot for tag, spot in tags.items() if tag != "tag-0"}
    assert {message.partition(" ")[2] for _, message in clinic.run(200)} == {
        "has been in Ward for over 16 minutes"
    }, "the stays have gone on meanwhile"
    assert "Receiver pi-00 is offline" in clinic.messages()
    clinic.report(RECEIVERS[:1], True)
    assert clinic.run(60) == [("closed", everyone)]
    assert sorted(clinic.run(100)) == [("opened", "tag-0 has left Ward"), ("opened", "tag-0 is silent")]


def hear(clinic, levels, seconds=20):
    """Three receivers that never tell their state hear each tag at its level."""
    for _ in range(seconds // 2):
        heard = [Packet(None, name, *tag) for name in RECEIVERS[:3] for tag in levels.items()]
        clinic.hub.submit_packets(heard)
        clinic.run(2)


def test_receivers_without_a_last_will_that_vanish_together_are_one_alert(clinic):
    hear(clinic, {"keys": -60, "cart": -70})
    everyone = "3 receivers are offline: pi-00, pi-01, pi-02"
    assert clinic.run(240) == [("opened", everyone)]
    assert clinic.run(HOUR) == []
    hear(clinic, {"keys": -60}, 60)
    assert clinic.told[-1] == ("closed", everyone)


def test_a_guess_about_receivers_holds_back_no_alert_of_a_tag(clinic):
    clinic.rule("tag_silent", seconds=300)
    for name in ("keys", "cart"):
        clinic.hub.tags.set(name, [f"c3:00:00:00:00:{ord(name[0]):02x}"])
    hear(clinic, {"keys": -60, "cart": -70})
    assert {("opened", "keys is silent"), ("opened", "cart is silent")} <= set(clinic.run(600))


@pytest.mark.parametrize(
    "cause", ["both leave", "both hurry out", "one is switched off", "passers-by are heard"]
)
def test_receivers_without_a_last_will_are_not_blamed_for_tags_that_go(clinic, cause):
    hear(clinic, {"keys": -60, "cart": -70})
    if cause == "both hurry out":
        hear(clinic, {"keys": -88, "cart": -90}, seconds=4)
    elif cause != "passers-by are heard":
        hear(clinic, {"keys": -88, "cart": -90} if cause == "both leave" else {"keys": -60})
    for _ in range(20):
        for name in RECEIVERS[:3] if cause == "passers-by are heard" else ():
            clinic.hub.receivers.note_advertisement(name)
        assert clinic.run(20) == []


def test_a_receiver_excuses_only_the_tags_that_it_heard_best_and_not_for_good(clinic):
    watch_tags(clinic, 3)
    del clinic.tags["tag-0"], clinic.tags["tag-1"]
    clinic.report(["pi-00"], False)
    assert sorted(message for _, message in clinic.run(LONGEST_EXCUSE - 100)) == [
        "Receiver pi-00 is offline",
        "tag-1 has left Ward",
        "tag-1 is silent",
    ]
    assert sorted(clinic.run(200)) == [("opened", "tag-0 has left Ward"), ("opened", "tag-0 is silent")]


def test_receivers_that_join_an_alert_are_told_of_once_and_none_joins_an_acknowledged_one(clinic):
    clinic.hub.alerts.rules.set_seconds("receiver_offline", 0)
    clinic.report(RECEIVERS, True)
    clinic.run(200)
    clinic.report(["pi-00"], False)
    clinic.hub.alerts.acknowledge(clinic.hub.alerts.open()[0].id, "Ada")
    for name in RECEIVERS[1:4]:
        clinic.report([name], False)
    clinic.run(400)
    assert clinic.told[2:] == [
        ("opened", "Receiver pi-01 is offline"),
        ("grown", "3 receivers are offline: pi-01, pi-02, pi-03"),
    ]


def test_a_receiver_that_has_long_been_dead_excuses_no_tag(clinic):
    watch_tags(clinic, 2)
    clinic.report(["pi-03"], False)
    clinic.run(400)
    del clinic.tags["tag-1"]
    assert sorted(clinic.run(100)) == [("opened", "tag-1 has left Ward"), ("opened", "tag-1 is silent")]
    clinic.report(["pi-04"], False)
    assert clinic.run(140) == [("opened", "Receiver pi-04 is offline")]


def test_a_broker_that_is_away_is_one_alert_and_a_hub_that_was_down_is_none(clinic, monkeypatch):
    tags, message = watch_tags(clinic), "The hub has no connection to its MQTT broker"

    def come_back():
        clinic.tags = {}
        news = clinic.run(80)
        clinic.report(RECEIVERS, True)
        clinic.tags = dict(tags)
        return news + clinic.run(300)

    clinic.restart(2 * DAY)
    assert come_back() == []

    with monkeypatch.context() as patch:
        patch.setattr(BrokerLink, "problem", "the connection was lost")
        patch.setattr(BrokerLink, "brings_scans", True)
        clinic.tags = {}
        assert clinic.run(600) == [("opened", message)]
        clinic.restart()
        assert clinic.run(600) == []
    assert come_back() == [("closed", message)]


def test_tags_that_fall_silent_together_for_no_known_reason_share_an_alert(clinic):
    clinic.rule("tag_silent", seconds=300)
    clinic.tags = {f"tag-{number:02}": WARD for number in range(14)}
    clinic.run(20)
    clinic.tags.clear()
    ((_, message),) = clinic.run(400)
    assert message.startswith("14 tags are silent: tag-00, ") and message.endswith("tag-11 and 2 more")
    clinic.hub.erase_history("tag-00")
    assert clinic.messages()[0].startswith("13 tags are silent: tag-01") and "tag-00" not in clinic.stored()


def test_a_flapping_receiver_ends_up_as_one_open_alert(clinic):
    for _ in range(40):
        for online in (True, False):
            clinic.report(["pi-03"], online)
            clinic.run(200)
    assert [change for change, _ in clinic.told] == ["opened", "closed"] * 2 + ["opened"]


def test_zone_rules_hold_for_their_type_alone(clinic):
    clinic.hub.register.set_types({"ada": "patient", "cart": "cart"})
    clinic.hub.names.set("ada", "Ada L.")
    clinic.rule("zone_enter", tag_type="Cart")
    clinic.rule("zone_leave", tag_type="patient")
    clinic.rule("zone_stay", tag_type="patient", seconds=300)
    clinic.tags = dict.fromkeys(("ada", "cart", "phone"), OUTSIDE)
    assert clinic.run(100) == [], "who has never been inside has not left"
    clinic.tags = dict.fromkeys(clinic.tags, WARD)
    assert clinic.run(200) == [("opened", "cart has entered Ward")]
    clinic.restart()
    assert clinic.run(200) == [("opened", "Ada L. has been in Ward for over 5 minutes")]
    clinic.tags = dict.fromkeys(clinic.tags, OUTSIDE)
    clinic.run(200)
    assert clinic.messages() == ["Ada L. has left Ward"]
    clinic.tags["ada"] = WARD
    assert clinic.run(200) == [("closed", "Ada L. has left Ward")]


def test_a_visit_between_two_looks_counts(clinic, scan_at):
    clinic.hub.zones.replace(clinic.ward.id, Outline(**clinic.ward.model_dump(exclude={"id"}) | {"dwell": 0}))
    clinic.rule("zone_enter")
    for spot in (WARD, *[OUTSIDE] * 20):
        clinic.site.now += 1
        clinic.site.send("cart", scan_at(*spot))
    assert not clinic.hub.presence.zones_of("cart")
    assert clinic.run(1) == [("opened", "cart has entered Ward")]


def test_a_low_battery_is_an_alert_until_it_is_changed(clinic):
    def tell(percent):
        clinic.hub.submit_packets([BatteryPacket(None, "pi", "keys", -60, BatteryReading(percent=percent))])
        clinic.hub.station.step(0)
        clinic.hub.register.flush()
        return [one for one in clinic.run(700) if "battery" in one[1]]

    clinic.hub.tags.set("keys", ["c3:00:00:12:34:56"])
    clinic.tags["keys"] = WARD
    assert (tell(50), tell(10), tell(22)) == ([], [("opened", "keys is low on battery")], [])
    clinic.restart()
    assert (tell(10), tell(100)) == ([], [("closed", "keys is low on battery")])


def test_a_changed_site_is_an_alert_until_a_check_finds_it_well(clinic):
    clinic.hub.mender.is_changed = True
    assert clinic.run(1900) == [("opened", "The site has changed since the model was trained")]
    clinic.restart()
    assert clinic.run(300) == [], "no check has been made since the start"
    clinic.hub.mender.is_changed = False
    assert [change for change, _ in clinic.run(60)] == ["closed"]


@pytest.mark.parametrize("removed", ["rule", "zone", "type", "tag"])
def test_an_alert_follows_renamings_and_closes_with_what_it_watches(clinic, removed):
    hub, rule = clinic.hub, clinic.rule("zone_enter", tag_type="cart")
    hub.tags.set("cart", ["c3:00:00:12:34:56"])
    hub.register.set_types({"cart": "cart"})
    clinic.tags["cart"] = WARD
    clinic.run(60)
    hub.zones.replace(clinic.ward.id, Outline(**clinic.ward.model_dump(exclude={"id"}) | {"name": "Ward 2"}))
    hub.zones_changed()
    hub.names.set("cart", "Crash cart")
    hub.alerts.rules.set_seconds(rule.id, 999)
    assert clinic.run(60) == [] and clinic.messages() == ["Crash cart has entered Ward 2"]
    match removed:
        case "rule":
            hub.alerts.rules.remove(rule.id)
        case "zone":
            hub.zones.remove(clinic.ward.id)
            hub.zones_changed()
        case "type":
            hub.register.set_types({"cart": "bed"})
        case "tag":
            hub.tags.set("cart", [])
    clinic.run(1)
    assert clinic.messages() == []
    assert [(one.reason, one.zone) for one in hub.alerts.past(9)] == [("removed", "Ward 2")]
    assert (rule.id in {one.id for one in hub.alerts.rules.all()}) == (removed in ("type", "tag"))


def test_what_the_owner_has_taken_out_of_use_raises_no_alert(clinic):
    clinic.hub.tags.set("tag-1", ["c3:00:00:12:34:56"])
    watch_tags(clinic, 2)
    clinic.hub.tags.set("tag-1", [])
    clinic.hub.erase_history("tag-0")
    clinic.tags.clear()
    assert clinic.run(300) == []
    clinic.restart()
    clinic.report(RECEIVERS[1:], True)
    assert clinic.run(300) == [("opened", "Receiver pi-00 is offline")]
    clinic.hub.receivers.forget("pi-00")
    assert clinic.run(300) == [("closed", "Receiver pi-00 is offline")]


@pytest.mark.parametrize("how", ["one", "all", "history off", "age"])
def test_alerts_go_from_the_disk_with_the_history(clinic, how):
    clinic.rule("zone_leave")
    clinic.report(["pi-03"], False)
    for spot in (WARD, OUTSIDE, WARD, OUTSIDE):
        clinic.tags["patient-7"] = spot
        clinic.run(200)
    clinic.tags.clear()
    clinic.run(200)
    assert (len(clinic.messages()), len(clinic.hub.alerts.past(9))) == (2, 1)
    if how == "age":
        for _ in range(33):
            clinic.site.wait(DAY)
    elif how == "history off":
        for _ in range(2):
            clinic.hub.change_settings(HubSettings(history_days=0))
        assert len(clinic.messages()) == 2 and not clinic.hub.alerts.past(9), "what is so now stays"
        clinic.hub.remove_device("patient-7")
    else:
        clinic.hub.erase_history("patient-7" if how == "one" else None)
        assert clinic.run(300) == [("closed", "This alert was erased")]
    assert clinic.messages() == ["Receiver pi-03 is offline"] and not clinic.hub.alerts.past(9)
    assert "patient-7" not in clinic.stored()
    if how != "age":
        assert not any(
            b"patient-7" in path.read_bytes() for path in clinic.site.folder.path.glob("hub.sqlite*")
        )


def test_alerts_go_on_while_the_disk_fails_and_are_stored_after_it(clinic, monkeypatch):
    def fail():
        raise DiskError("the disk is full")

    clinic.report(["pi-03"], False)
    with monkeypatch.context() as patch:
        patch.setattr(clinic.hub.database, "transaction", fail)
        clinic.site.now += 200
        clinic.hub.alerts.step()
        assert clinic.messages() == ["Receiver pi-03 is offline"]
    assert len(clinic.run(1)) == 1
    clinic.restart()
    assert clinic.run(300) == [] and len(clinic.messages()) == 1


def test_a_device_that_is_erased_just_after_a_start_with_history_off_raises_no_alert(clinic):
    clinic.hub.change_settings(HubSettings(history_days=0))
    clinic.rule("zone_leave")
    clinic.tags["patient-7"] = WARD
    clinic.run(60)
    clinic.tags.clear()
    clinic.restart()
    clinic.hub.erase_history("patient-7")
    assert clinic.run(600) == [] and "patient-7" not in clinic.stored()


def test_a_broker_that_has_long_been_away_excuses_no_tag_even_after_a_restart(clinic, monkeypatch):
    monkeypatch.setattr(BrokerLink, "problem", "the connection was lost")
    monkeypatch.setattr(BrokerLink, "brings_scans", True)
    clinic.rule("tag_silent", seconds=600)
    clinic.tags["pump"] = WARD
    clinic.run(200)
    clinic.tags.clear()
    clinic.run(200)
    clinic.restart()
    assert clinic.run(500) == [("opened", "pump is silent")]
