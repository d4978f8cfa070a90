"""Fixes that have been folded into stays, the size of history, and its migration."""

import math
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from edgeloc.fix import Fix
from edgeloc_hub import schema
from edgeloc_hub.history import pruning
from edgeloc_hub.history.stays import StoredFix, pack, unpack
from edgeloc_hub.history.time_spent import time_spent
from edgeloc_hub.settings import HubSettings
from edgeloc_hub.status import read_status
from tests.hub.simulated_time import BEGINNING, DAY, HOUR, YEAR
from tests.simulation.tags import errands, tracked

STORED = Path(__file__).parent.parent / "data/hub-1.sql"


def store(site, fixes, degrees=False):
    """The fixes' times count from the beginning."""
    for fix in fixes:
        site.hub.history.add(replace(fix, device="cart", time=BEGINNING + fix.time), degrees=degrees)


def history(site, since=-math.inf, until=math.inf):
    return [Fix(**one) for batch in site.hub.history.records("cart", since, until) for one in batch]


def test_folding_keeps_places_silences_and_time_spent(simulated, site, locator):
    rng = np.random.default_rng(0)
    fixes = list(tracked(site, locator, errands(site, 700, 0.1, rng), rng))
    lost = [Fix("unknown", heard=2, time=at, reason="elsewhere") for at in range(700, 720)]
    simulated.start()
    store(simulated, fixes[:300] + fixes[420:] + lost)
    moments = [BEGINNING + at + 0.5 for at in (*range(0, 350, 7), *range(361, 800, 7))]

    def answers():
        spent = time_spent(history(simulated), [], -math.inf, math.inf, 60)
        return history(simulated), spent, [simulated.hub.history.at(moment) for moment in moments]

    exact, exact_spent, exact_places = answers()
    simulated.wait(HOUR)
    folded, spent, places = answers()
    assert len(folded) < len(exact) / 4 and spent == exact_spent
    assert [len(one) for one in places] == [len(one) for one in exact_places]
    for before, after in ((one[0], other[0]) for one, other in zip(exact_places, places, strict=True) if one):
        assert (after.status, after.floor, after.room) == (before.status, before.floor, before.room)
        assert before.x is None or math.dist((before.x, before.y), (after.x, after.y)) < 1.5 * before.radius
    assert history(simulated, folded[3].time, folded[9].time) == folded[3:10]


@pytest.mark.parametrize("earlier", [0, 1, 100])
def test_a_stay_reads_as_no_more_fixes_than_it_had_whatever_the_pace_of_the_others(earlier):
    sparse = [200, 259, 318, 500, 500.1, 700]
    times = [*range(earlier), *sparse]
    fixes = [StoredFix(at, "ok", None, 0, "Hall", None, None, None, 0.5, 3, 3, None) for at in times]
    (block,) = pack(fixes, False, 60)
    read = [fix[0] for fix in unpack(block.content, -math.inf, math.inf, 60)]
    assert [at for at in read if at >= earlier] == sparse


def test_a_backlog_that_is_folded_later_is_read_in_order_and_degrees_keep_their_metres(simulated):
    simulated.start()
    for start in (0, 5):
        steps = range(start, 2 * HOUR, 10)
        store(simulated, (Fix("ok", x=25 + at * 1e-4, y=60, radius=4, time=at) for at in steps), degrees=True)
        simulated.wait(HOUR)
    expected = [(BEGINNING + at, pytest.approx(25 + at * 1e-4, abs=1e-6)) for at in range(0, 2 * HOUR, 5)]
    assert [(fix.time, fix.x) for fix in history(simulated)] == expected
    assert [fix.time for fix in simulated.hub.history.at(BEGINNING + 7000)] == [BEGINNING + 7000]


def test_the_size_cuts_the_oldest_and_the_status_says_so(simulated):
    def warnings():
        return [
            one.message for one in read_status(simulated.hub, "owner").problems if one.code == "history_size"
        ]

    simulated.start()
    simulated.hub.change_settings(HubSettings(history_megabytes=1))
    rng = np.random.default_rng(0)
    for hour in range(240):
        store(simulated, (Fix("ok", room=rng.bytes(500).hex(), time=hour * HOUR + at) for at in range(10)))
        simulated.wait(HOUR)
        assert hour > 100 or not warnings()
    simulated.stop()
    simulated.start()
    times = simulated.times("cart")
    assert simulated.database.size() <= 1e6 and times[-1] == BEGINNING + 239 * HOUR + 9
    (warning,) = warnings()
    days = float(warning.partition("the last ")[2].split()[0])
    assert days == pytest.approx((simulated.now - times[0]) / DAY, abs=0.1) and "of its 30 days" in warning
    simulated.hub.change_settings(HubSettings(history_megabytes=2))
    assert not warnings()


def version_1(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(STORED.read_text() + "PRAGMA journal_mode = WAL;")
        return list(connection.iterdump())


def test_old_fixes_that_were_filed_under_a_wrong_clock_expire_too(simulated):
    version_1(simulated.folder.database)
    with closing(sqlite3.connect(simulated.folder.database)) as connection, connection:
        connection.execute("UPDATE fixes SET arrived = iif(id = 1, ?, ?)", [BEGINNING + YEAR, BEGINNING])
    simulated.start()
    simulated.wait(6 * DAY)
    assert len(simulated.times("cart-3")) == 2
    simulated.wait(2 * DAY)
    assert simulated.database.read("SELECT * FROM old_fixes") == []


_KILLED = """
import os, sqlite3, sys
from edgeloc_hub.schema import bring_up_to_date
connection = sqlite3.connect(sys.argv[1])
connection.execute("PRAGMA cache_size = 1")
connection.set_trace_callback(lambda statement: "TABLE events" in statement and os.kill(os.getpid(), 9))
bring_up_to_date(connection, sys.argv[1])
"""


def test_a_migration_survives_a_kill_and_a_full_disk_and_needs_little_room(tmp_path):
    before = version_1(path := tmp_path / "hub.sqlite")
    assert subprocess.run([sys.executable, "-c", _KILLED, path]).returncode == -signal.SIGKILL
    with closing(sqlite3.connect(path)) as connection:
        assert list(connection.iterdump()) == before
        for _ in range(12):
            connection.execute(
                "INSERT INTO fixes SELECT NULL, device_id, arrived, time, status, building, floor, "
                "room, x, y, radius, confidence, heard, known, reason FROM fixes"
            )
        connection.commit()
        ((pages,),) = connection.execute("PRAGMA page_count")
        connection.execute(f"PRAGMA max_page_count = {pages + 2}")
        with pytest.raises(sqlite3.OperationalError, match="full"):
            schema.bring_up_to_date(connection, path)
        assert schema.read_version(connection, path) == 1
        connection.execute(f"PRAGMA max_page_count = {pages + 16}")
        schema.bring_up_to_date(connection, path)
        assert connection.execute("SELECT count(*) FROM old_fixes").fetchone() == (2**13,)


def test_fixes_that_a_kill_left_unsorted_are_read_folded_and_erased(simulated, scan_at):
    simulated.start()
    for device in ("cart", "pump", "cart", "pump"):
        simulated.send(device, scan_at())
        simulated.wait(1)
    assert simulated.database.read("SELECT count(*) FROM fixes WHERE device_id = 0") == [(3,)]
    pruning.erase(simulated.database, "pump")
    simulated.stop(kill=True)
    simulated.start()
    assert [one.device for one in simulated.hub.devices()] == ["cart"]
    simulated.wait(HOUR)
    assert simulated.database.read("SELECT * FROM fixes") == []
    assert simulated.times("cart") == [BEGINNING, BEGINNING + 2]
