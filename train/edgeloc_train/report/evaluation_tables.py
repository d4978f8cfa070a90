"""The tables and sentences that report one evaluation."""

from collections.abc import Sequence
from dataclasses import asdict

from edgeloc_train.evaluation import Evaluation
from edgeloc_train.evaluation.breakdowns import Group
from edgeloc_train.evaluation.metrics import SURE
from edgeloc_train.evaluation.scores import CLASSIFIED
from edgeloc_train.report.columns import Record, columns, floor_accuracy_key
from edgeloc_train.report.table import Headline, ReportTable, count, length, milliseconds, share, tabulate


def headlines(evaluation: Evaluation) -> list[Headline]:
    scores, found = evaluation.scores, []
    with_unit = evaluation.lengths.with_unit
    if position := scores.position:
        detail = f"median {length(position.median_error)}, 9 in 10 within {length(position.p90_error)}"
        found.append(Headline("Mean error", with_unit(length(position.mean_error)), detail))
    if scores.building and scores.floor and scores.building_and_floor is not None:
        detail = f"building {share(scores.building.accuracy)}, floor {share(scores.floor.accuracy)}"
        found.append(Headline("Building and floor right", share(scores.building_and_floor), detail))
    for name in ("room",) if scores.building and scores.floor else ("building", "floor", "room"):
        if label := getattr(scores, name):
            detail = f"{count(label.scans * label.accuracy)} of {count(label.scans)} scans"
            found.append(Headline(f"{name.capitalize()} right", share(label.accuracy), detail))
    if radius := scores.radius:
        detail = f"the aim is 90%; median radius {with_unit(length(radius.median))}"
        found.append(Headline("Within the radius", share(radius.coverage), detail))
    if sure := scores.sure:
        detail = f"ok, with a confidence of {SURE} or more"
        if sure.hit_rate is not None:
            detail = f"confidence of {SURE} or more; {share(sure.hit_rate)} of them right"
        found.append(Headline("Sure", share(sure.share), detail))
    if scores.unknown_share is not None:
        detail = (
            f"{count(scores.unknown_share * scores.scans)} of {count(scores.scans)}, scored by best guess"
        )
        found.append(Headline("Unknown", share(scores.unknown_share), detail))
    if latency := scores.latency:
        detail = f"median here; 99 in 100 within {milliseconds(latency.p99_ms)}"
        found.append(Headline("Latency", milliseconds(latency.median_ms), detail))
    return found


def position_tables(evaluation: Evaluation) -> list[ReportTable]:
    if not evaluation.scores.position:
        return []
    record = evaluation.scores.to_json()
    errors = columns("mean_error", "median_error", "p75_error", "p90_error", "p95_error", "rmse", "mae")
    caption = f"In {evaluation.unit}, whatever the floor. MAE is |dx| + |dy|."
    axes = columns("mae_x", "mae_y", "mse_x", "mse_y", "r2_x", "r2_y")
    return [
        tabulate("Position error", {}, [record], errors, caption),
        tabulate("By axis", {}, [record], axes),
    ]


def label_tables(evaluation: Evaluation) -> list[ReportTable]:
    scored = {name: part for name in CLASSIFIED if (part := getattr(evaluation.scores, name))}
    if not scored:
        return []
    return [
        tabulate(
            "Labels",
            {"Label": [name.replace("_", " ").capitalize() for name in scored]},
            [asdict(part) for part in scored.values()],
            columns("scans", "accuracy", "precision", "recall", "f1"),
            "Precision, recall and F1 give each class the same weight.",
        )
    ]


TRUST_CAPTION = "Errors are of the quarters of scans with the smallest and the largest radius."
_RADIUS_KEYS = ("radius_coverage", "radius_smallest_quarter_error", "radius_largest_quarter_error")
_CONFIDENCE_KEYS = ("confidence_mean", "confidence_hit_rate", "sure_share", "sure_hit_rate")
TRUST_KEYS = (*_RADIUS_KEYS, *_CONFIDENCE_KEYS)


def trust_tables(evaluation: Evaluation) -> list[ReportTable]:
    records = [evaluation.scores.to_json()]
    tables = [
        tabulate("Radius", {}, records, columns(*_RADIUS_KEYS), TRUST_CAPTION),
        tabulate("Confidence", {}, records, columns(*_CONFIDENCE_KEYS)),
    ]
    return [table for table in tables if table.has_figures]


def breakdown_tables(evaluation: Evaluation, most_rows: int) -> list[ReportTable]:
    """The tables by floor, device and month, except any whose single group would repeat the headlines."""
    breakdowns = {"floor": evaluation.by_floor, "device": evaluation.by_device, "month": evaluation.by_month}
    return [_breakdown(name, groups, most_rows) for name, groups in breakdowns.items() if len(groups) > 1]


def _breakdown(name: str, groups: tuple[Group, ...], most_rows: int) -> ReportTable:
    records, caption = [group.to_json() for group in groups], ""
    if len(records) > most_rows:
        records = sorted(records, key=_badness, reverse=True)[:most_rows]
        caption = f"The worst {most_rows} of {len(groups):,}. --json gives them all."
    keys = (
        "mean_error",
        "p90_error",
        floor_accuracy_key(records),
        "room_accuracy",
        "radius_coverage",
        "unknown_share",
    )
    names = _names(records, *groups[0].key)
    return tabulate(f"By {name}", names, records, columns("scans", *keys, bar="mean_error"), caption)


def _badness(record: Record) -> tuple[float, float]:
    hits = [
        record[key] for key in ("room_accuracy", "building_and_floor_accuracy") if record[key] is not None
    ]
    return record["mean_error"] or 0.0, 1 - min(hits, default=1.0)


def weak_spot_tables(evaluation: Evaluation) -> list[ReportTable]:
    if not evaluation.weak_spots:
        return []
    records = [asdict(spot) for spot in evaluation.weak_spots]
    lengths = evaluation.lengths
    names: dict[str, Sequence[object]] = {"No.": range(1, len(records) + 1)}
    names |= _names(records, "building", "floor", "room")
    names["Around x, y"] = [
        None
        if spot.x is None or spot.y is None
        else f"{lengths.coordinate(spot.x)}, {lengths.coordinate(spot.y)}"
        for spot in evaluation.weak_spots
    ]
    caption = "Missed: unknown, or a label wrong."
    if evaluation.far_error is not None:
        far = lengths.with_unit(length(evaluation.far_error))
        caption = f"Missed: unknown, a label wrong, or off by more than {far}."
    figures = columns("scans", "missed", "mean_error")
    return [tabulate("Weak spots to survey again", names, records, figures, caption)]


def _names(records: list[Record], *keys: str) -> dict[str, Sequence[object]]:
    return {key.capitalize(): [record[key] for record in records] for key in keys}
