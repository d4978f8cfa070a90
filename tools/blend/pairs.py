"""Pairs of a survey and of scans from another day, device or walk, drawn from the public surveys.

hcxy, cetc331, tut2 and tut7 state no licence, and are not read. Of the scans that benchmarks score, only
minho's at every second point are, since no others show a site after years of change.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from benchmarks import datasets
from edgeloc.arrays import Ints, Mask
from edgeloc_train.readers import read_surveys
from edgeloc_train.readers.merge import merge
from edgeloc_train.survey import ScanTable
from edgeloc_train.survey.places import find_places, number, sample_places

CREDITS = """\
UJIIndoorLoc  Torres-Sospedra et al., IPIN 2014; UCI repository; CC BY 4.0
Tampere       Lohan et al., Data 2(4), 2017; doi:10.5281/zenodo.889798; CC BY 4.0
Library       Mendoza-Silva et al., Data 3(1), 2018; doi:10.5281/zenodo.1066041; CC BY 4.0
Mall          Indoor Location Competition 2.0 sample data, site 1; XYZ10, Inc.; MIT
minho         Silva, Pendão and Moreira, 2022; doi:10.5281/zenodo.6646008; CC BY 4.0
uji-ble       Mendoza-Silva et al., Data 4(1), 2019; CC BY 4.0
wifine        Khassanov et al., IEEE/SICE SII 2021; MIT
ncepu         Zhou Hongbo, 2020; zhouhongbo/ncepu-wifi-fingerprint-database; MIT
Rooms         Bhatt, UCI repository; doi:10.24432/C51880; CC BY 4.0"""

_MOST_SCANS = 2000
"""A larger survey is cropped to the scans around one spot."""


@dataclass(frozen=True, eq=False)
class Pair:
    """Both tables have the same access points."""

    survey: ScanTable
    asked: ScanTable


@dataclass(frozen=True, eq=False)
class PublicSite:
    scans: ScanTable
    session: Ints
    """For each scan, the day, device or walk that it belongs to."""
    surveyed: tuple[int, int] | None = None
    """The fewest and the most sessions of a survey. By default it has most of them."""
    holes: float = 0.0
    """At most this share of the points is left out of a survey, so that scans fall between points too."""
    later: ScanTable | None = None
    """The scans to ask with, in place of the other sessions'."""

    def draw(self, rng: np.random.Generator) -> Pair:
        order = rng.permutation(self.session.max() + 1)
        count = (
            rng.integers(*self.surveyed, endpoint=True)
            if self.surveyed
            else len(order) * rng.uniform(0.6, 0.9)
        )
        in_survey = order[self.session] < max(int(count), 1)
        nearby = self._around(rng.choice(np.flatnonzero(in_survey)), in_survey)
        scans, in_survey = self.scans.take(nearby), in_survey[nearby]
        point_of = find_places(scans).place_of
        is_hole = (rng.random(point_of.max() + 1) < self.holes * rng.uniform(0.2, 1))[point_of]
        # Where all sessions share their points, as many scans are asked from the holes as from the others.
        asked = ~in_survey & (is_hole | (rng.random(len(scans)) < (is_hole.mean() or 1)))
        if len(order) == 1:
            asked = is_hole
        rows = np.flatnonzero(in_survey & ~is_hole)
        most = rng.choice([1, 3, 10, 30, 30] if scans.located.any() else [10, 25, 50, 200])
        survey = scans.take(rows[sample_places(point_of[rows], int(most), rng)])
        if self.later is None:
            return Pair(survey, scans.take(asked))
        both = merge([survey, self.later])
        return Pair(both.take(both.source == 0), both.take(both.source == 1))

    def _around(self, row: int, in_survey: Mask) -> Mask:
        if in_survey.sum() <= _MOST_SCANS:
            return np.ones(len(in_survey), bool)
        points = self.scans.position
        reach = KDTree(points[in_survey]).query(points[row], [_MOST_SCANS])[0]
        nearby: Mask = np.hypot(*(points - points[row]).T) <= reach
        return nearby


def at_even_points(scans: ScanTable) -> Mask:
    is_even: Mask = np.unique(scans.position, axis=0, return_inverse=True)[1].ravel() % 2 == 0
    return is_even


def public_sites() -> dict[str, PublicSite]:
    names = ("uji", "tampere", "mall", "uji-ble", "wifine", "rooms")
    uji, tampere, mall, beacons, wifine, rooms = (datasets.load(name).train for name in names)
    stems = datasets.library_files(1, "trn", range(1, 9))
    stems += [stem for month in range(2, 26) for stem in datasets.library_files(month, "trn", range(1, 2))]
    library = merge([datasets.library_survey([stem]) for stem in stems])
    *earlier, last = sorted(datasets.folder("minho").glob("*.jsonl"))
    minho, changed = read_surveys(earlier), read_surveys([last])
    ncepu = read_surveys(sorted(datasets.folder("ncepu").glob("week[1-5]-*.jsonl")))
    return {
        "uji": PublicSite(uji, number(uji.device), holes=0.6),
        "tampere": PublicSite(tampere, number(tampere.device)),
        "tampere, same devices": PublicSite(tampere, np.arange(len(tampere))),
        "mall": PublicSite(mall, number(mall.device)),
        "wifine": PublicSite(wifine, np.arange(len(wifine)) // 200),
        "library": PublicSite(library, library.source, (1, 1), holes=0.3),
        "minho": PublicSite(minho, minho.source, (1, 1), holes=0.4),
        "minho, changed": PublicSite(minho, minho.source, (1, 1), 0.2, changed.take(at_even_points(changed))),
        "ncepu": PublicSite(ncepu, ncepu.source, (1, 1), holes=0.3),
        "uji-ble": PublicSite(beacons, number(beacons.device), (1, 2), holes=0.4),
        "rooms": PublicSite(rooms, np.arange(len(rooms)) // 50 % 8, (1, 4)),
    }
