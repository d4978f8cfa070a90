import pytest

from edgeloc_train.report.columns import columns
from edgeloc_train.report.table import length, share, tabulate
from edgeloc_train.report.terminal import print_tables


def test_the_best_is_marked_and_empty_columns_are_left_out():
    records = [{"mean_error": 4, "floor_accuracy": 0.9}, {"mean_error": 2, "floor_accuracy": 0.8}, {}]
    figures = columns("mean_error", "room_accuracy", "floor_accuracy", mark_best=True)
    table = tabulate("Methods", {"Method": "abc", "Building": [None] * 3}, records, figures)
    assert table.headings == ("Method", "Mean error", "Floor right")
    assert [[cell.text for cell in row if cell.best] for row in table.rows] == [["90.0%"], ["2.00"], []]


@pytest.mark.parametrize(("value", "text"), [(1, "100.0%"), (0.9999, "99.9%"), (1e-5, "0.1%"), (0, "0.0%")])
def test_rounding_never_hides_a_miss(value, text):
    assert share(value) == text


@pytest.mark.parametrize(
    ("value", "text"), [(12.345, "12.35"), (0.234, "0.23"), (0.00234, "0.0023"), (1e-12, "0.00"), (0, "0.00")]
)
def test_a_short_length_keeps_two_digits(value, text):
    assert length(value) == text


def test_labels_stay_text_on_a_terminal(capsys):
    names = ["[bold]a[/red]", ":smile:", "\x1b[2J\rb"]
    print_tables([tabulate("By device", {"Device": names}, [{"scans": 1}] * 3, columns("scans"))])
    out = capsys.readouterr().out
    assert all(text in out for text in ("[bold]a[/red]", ":smile:", "\\x1b[2J\\rb"))
    assert "\x1b[2J" not in out


def test_a_narrow_terminal_cuts_no_figure(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    record = {key: 1000.25 + n for n, key in enumerate(["mae_x", "mae_y", "mse_x", "mse_y", "rmse", "mae"])}
    print_tables([tabulate("Methods", {"Method": ["dynafips"]}, [record], columns(*record))])
    out = capsys.readouterr().out
    assert all(f"{value:,}" in out for value in record.values())
    assert out.count("dynafips") == 2
