"""The modes of ``edgeloc survey`` that list and mend a survey, and take no scans."""

from collections.abc import Iterable, Iterator

import click

from edgeloc.cli.output import print_json, wants_json, warn
from edgeloc.errors import ScanError, SurveyError
from edgeloc.formats.records import Record, ScanLabels
from edgeloc.surveying import mending
from edgeloc.surveying.logbook import Logbook, is_unreadable, parse_line
from edgeloc.surveying.packet_records import Amount
from edgeloc.surveying.places import count_places, describe, has_labels, labels_of
from edgeloc.words import counted, printable

_MOST_NAMED = 3


def list_places(logbook: Logbook, wanted: ScanLabels, as_json: bool) -> list[ScanError]:
    """Prints the places, and prints and returns the errors of the lines that are not records."""
    errors: list[ScanError] = []

    def records() -> Iterator[Record]:
        for item in logbook.records():
            if isinstance(item, ScanError):
                warn(f"Error: {item}")
                errors.append(item)
            elif has_labels(item.place, wanted):
                yield item

    counts = count_places(records())
    for one in counts:
        if wants_json(as_json):
            print_json(labels_of(one.place, one.walk) | one.amount.to_json("scans"))
        else:
            click.echo(printable(f"{one.scans + one.packets:7,}  {describe(one.place, one.walk)}"))
    if not wants_json(as_json):
        total = sum((one.amount for one in counts), Amount())
        kinds = (
            "scans and packets" if total.scans and total.packets else "packets" if total.packets else "scans"
        )
        click.echo(f"{total.scans + total.packets:7,}  {kinds} in all")
    return errors


def list_drops(logbook: Logbook, wanted: ScanLabels, as_json: bool) -> None:
    drops = mending.read_drops(logbook)
    for dropped in drops:
        for one in count_places(record for record in dropped.records() if has_labels(record.place, wanted)):
            if wants_json(as_json):
                print_json(
                    {"drop": dropped.number} | labels_of(one.place, one.walk) | one.amount.to_json("scans")
                )
            else:
                what = f"{one.amount} of {describe(one.place, one.walk)}"
                click.echo(printable(f"Drop {dropped.number}: {what}"))
    if not drops and not wants_json(as_json):
        click.echo(printable(f"{logbook.path} has no dropped scans."))


def drop(logbook: Logbook, wanted: ScanLabels, walk: int | None, as_json: bool) -> None:
    if not mending.drop(logbook, lambda one: has_labels(one.place, wanted) and walk in (None, one.walk)):
        raise _no_such_scan(logbook, describe(wanted, walk))
    report_drop(logbook, describe(wanted, walk), as_json)


def report_drop(logbook: Logbook, what: str, as_json: bool) -> None:
    """Tells of the latest drop."""
    amount = Amount.of(mending.read_drops(logbook)[-1].records())
    if wants_json(as_json):
        print_json(amount.to_json("dropped") | {"moved_to": str(logbook.dropped_path)})
    else:
        moved = f"Moved {amount} of {what} to {logbook.dropped_path}."
        click.echo(printable(f"{moved} --restore undoes that."))


def restore(logbook: Logbook, wanted: ScanLabels, number: int | None, as_json: bool) -> None:
    records = mending.restore(logbook, wanted, number)
    if not records:
        what = (f" of {wanted}" if wanted else "") + (f" in drop {number}" if number else "")
        raise SurveyError(f"{logbook.path} has no dropped scan{what}; --list-drops shows what was dropped")
    if wants_json(as_json):
        print_json(Amount.of(records).to_json("restored"))
    else:
        click.echo(printable(f"Restored {Amount.of(records)} of {_name_places(records)}."))


def rename(logbook: Logbook, wanted: ScanLabels, name: str, merge: bool, as_json: bool) -> None:
    records = filter(None, map(parse_line, logbook.lines()))
    amount = Amount.of(record for record in records if has_labels(record.place, wanted))
    if not mending.rename_room(logbook, wanted, name, merge):
        raise _no_such_scan(logbook, str(wanted))
    if wants_json(as_json):
        print_json(amount.to_json("renamed") | {"room": name})
    else:
        click.echo(printable(f"Renamed {wanted} to {name}, in {amount}."))
    if missed := [line for line in logbook.lines() if b"{" in line and is_unreadable(line)]:
        warn(f"Left {counted(len(missed), 'line')} unchanged that could not be read as one scan; see --list.")


def _name_places(records: Iterable[Record]) -> str:
    names = [describe(one.place, one.walk) for one in count_places(records)]
    more = [f"and {len(names) - _MOST_NAMED:,} more"] if len(names) > _MOST_NAMED else []
    return "; ".join(names[:_MOST_NAMED] + more)


def _no_such_scan(logbook: Logbook, what: str) -> SurveyError:
    return SurveyError(f"{logbook.path} has no scan of {what}; --list shows its places")
