"""Surveys of simulated packets."""

import random

import numpy as np
import pytest

from edgeloc_train.readers.packets import PacketSurvey
from edgeloc_train.survey.folds import assign_folds, kept_beside


def stay(start, seconds, level, period=0.5, receivers=("hall", "shed"), **labels):
    return [
        {"time": time + number / 8, "receiver": name, "device": "cart", "rssi": level} | labels
        for time in np.arange(start, start + seconds, period).tolist()
        for number, name in enumerate(receivers)
    ]


def joined(records):
    packets = PacketSurvey()
    packets.add_object(records)
    return packets.survey()


@pytest.mark.parametrize("period", [0.5, 5])
@pytest.mark.parametrize("labels", [({"room": "a"}, {"room": "b"}), ({"x": 0, "y": 0}, {"x": 1, "y": 0})])
def test_a_window_keeps_to_one_place(period, labels):
    first, second = stay(0, 40, -50, period, **labels[0]), stay(40, 40, -70, period, ("hall",), **labels[1])
    survey = joined(first + second)
    is_second = (survey.room == "b") | (survey.position[:, 0] == 1)
    assert np.unique(survey.dense(0)[is_second], axis=0).tolist() == [[-70, 0]]
    assert np.unique(survey.dense(0)[~is_second], axis=0).tolist() == [[-50, -50]]
    assert len(survey) >= 0.8 * 80 / max(period, 2)


def test_unlabelled_packets_are_left_out_and_counted():
    stray = [packet | {"device": "keys"} for packet in stay(0, 30, -90)] + stay(10, 5, -90)
    records = stay(0, 10, -50, room="a") + stray + stay(15, 10, -60, room="b")
    survey = joined(random.Random(0).sample(records, len(records)))
    assert set(survey.readings.data) == {-50, -60} and "140 packets without a label" in survey.notes[0]


def test_a_walk_is_labelled_where_each_window_ends_and_two_walks_stay_apart():
    there = [p | {"x": p["time"], "y": 0} for p in stay(0, 30, -50)]
    elsewhere = [p | {"x": p["time"], "y": 50} for p in stay(30, 30, -70)]
    survey = joined(there + elsewhere)
    assert len(survey) >= 26 and np.abs(survey.position[:, 0] - survey.time).max() < 0.6
    assert (survey.dense(0) == np.where(survey.position[:, 1:] == 0, -50, -70)).all()


def test_a_last_will_in_a_survey_is_kept():
    will = {"receiver": "shed", "online": False}
    survey = joined([*stay(0, 10, -50, room="a"), will, *stay(20, 10, -60, 0.5, ("hall",), room="b")])
    assert [scan.offline for scan in survey.scans()] == [{"shed"} if r == "b" else set() for r in survey.room]


@pytest.mark.parametrize(("period", "apart"), [(0.5, 1.75), (5, 15)])
def test_held_out_scans_share_no_packet_with_the_rest(period, apart):
    survey = joined(stay(0, 200, -50, period, room="a"))
    held_out = assign_folds(survey, 5, 0) == 2
    kept = kept_beside(survey, held_out)
    assert kept.mean() > 0.6 and np.abs(survey.time[held_out, None] - survey.time[kept]).min() >= apart
