"""``edgeloc compare``."""

from collections.abc import Iterator
from pathlib import Path

import click

from edgeloc.cli.options import json_option
from edgeloc.cli.output import print_json, wants_json, warn
from edgeloc_train import datasets
from edgeloc_train.commands.progress import print_note, showing_progress
from edgeloc_train.commands.reading import reading_options
from edgeloc_train.commands.reporting import output_option, report_option
from edgeloc_train.comparison import PAPERS, Contest, compare
from edgeloc_train.comparison.rows import Comparison
from edgeloc_train.comparison.splits import choose_split
from edgeloc_train.methods import TRAINERS
from edgeloc_train.methods.options import Options
from edgeloc_train.readers import ReadOptions, read_surveys
from edgeloc_train.report import comparison_tables, terminal
from edgeloc_train.report.results import FIGURE_ENDINGS, Results, check_csv_path


def _parse_datasets(
    context: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> dict[str, list[str]]:
    """The files of each name. A public data set has none."""
    files: dict[str, list[str]] = {}
    for text in given:
        name, _, paths = text.partition("=")
        own = paths.split(",") if paths else []
        if not (name and all(own) and len(own) <= 2 if own else name in datasets.PUBLISHED):
            raise click.BadParameter(
                f"{text!r} is not NAME=SURVEY, NAME=SURVEY,TEST or one of {', '.join(datasets.PUBLISHED)}"
            )
        if files.setdefault(name, own) != own:
            raise click.BadParameter(f"two data sets are named {name!r}; rename one")
    return files


@click.command("compare")
@click.argument("surveys", metavar="[SURVEY]...", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "--test",
    "tests",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="SURVEY",
    help="Score on this survey. Repeatable. Default: hold out a fifth of the places.",
)
@click.option(
    "--dataset",
    "named",
    multiple=True,
    metavar="NAME[=SURVEY[,TEST]]",
    callback=_parse_datasets,
    help=f"Another data set: your own, or one of {', '.join(datasets.PUBLISHED)}. Repeatable.",
)
@click.option(
    "--data",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    envvar="EDGELOC_DATA",
    show_envvar=True,
    help="The folder of the public data sets' unpacked files. Default: this one.",
)
@click.option(
    "--random-split", is_flag=True, help="Hold out a random fifth of the scans, as papers do. Optimistic."
)
@click.option(
    "--method",
    "methods",
    multiple=True,
    type=click.Choice(list(TRAINERS)),
    default=list(TRAINERS),
    help="Run only this method. Repeatable.",
)
@click.option("--no-baseline", is_flag=True, help="Leave out the k-NN that is tuned on the training survey.")
@click.option("--learners", is_flag=True, help="Add each paper's own table of learners. Slow.")
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=0, help="For the split and the training.")
@output_option("csv", (".csv",), "Also write every figure, with its interval.")
@output_option("latex", (".tex",), "Also write the main figures as a LaTeX table.")
@output_option("cdf", FIGURE_ENDINGS, "Also plot the errors' distribution, as PDF, SVG or PNG.")
@report_option
@json_option
@reading_options
def command(
    surveys: tuple[Path, ...],
    tests: tuple[Path, ...],
    named: dict[str, list[str]],
    folder: Path,
    random_split: bool,
    methods: tuple[str, ...],
    no_baseline: bool,
    learners: bool,
    seed: int,
    csv: Path | None,
    latex: Path | None,
    cdf: Path | None,
    report: Path | None,
    as_json: bool,
    reading: ReadOptions,
) -> None:
    """Train each method on each data set, and score them side by side on scans that none has seen.

    The SURVEY files together are one data set.
    """
    if not surveys and (tests or not named):
        raise click.UsageError("name a SURVEY to train on" + ("" if tests else ", or a --dataset"))
    if random_split and (tests or any(len(files) != 1 for files in named.values())):
        other = "--test" if tests else "--dataset"
        raise click.UsageError(f"{other} and --random-split both choose the test scans; use one of them")
    if learners and not set(methods) & set(PAPERS):
        raise click.UsageError(f"--learners needs a published method: {', '.join(PAPERS)}")
    if report and len(named) + bool(surveys) > 1:
        raise click.UsageError("--report shows one data set; for several, use --csv, --latex and --cdf")
    if csv:
        check_csv_path(csv)
    with showing_progress() as progress:
        progress("Reading the surveys")
        contests = list(_contests(named, folder, reading, seed, random_split))
        if surveys:
            survey, test = read_surveys(surveys, reading), read_surveys(tests, reading) if tests else None
            contests.insert(0, Contest(surveys[0].name, choose_split(survey, test, seed, random_split)))
        if cdf and not any(contest.split.train.located.any() for contest in contests):
            raise click.UsageError("--cdf plots distances, but no survey has x and y; leave it out")
        options = {method: Options(method, seed) for method in methods}
        results = Results(
            compare(contests, options, progress, seed=seed, baseline=not no_baseline, learners=learners)
        )
    for comparison in results.comparisons:
        _print(comparison, wants_json(as_json), is_alone=len(contests) == 1)
    for path, write in ((csv, results.to_csv), (latex, results.to_latex), (cdf, results.plot_cdf)):
        if path:
            write(path)
            warn(f"Wrote {path}")
    if report:
        from edgeloc_train.report.page import write_comparison

        write_comparison(report, results.comparisons[0], [p.name for p in (*surveys, *tests)] or list(named))
        warn(f"Wrote {report}")


def _contests(
    named: dict[str, list[str]], folder: Path, reading: ReadOptions, seed: int, at_random: bool
) -> Iterator[Contest]:
    for name, files in named.items():
        if files:
            survey, *tests = (read_surveys([file], reading) for file in files)
            yield Contest(name, choose_split(survey, tests[0] if tests else None, seed, at_random))
        else:
            public = datasets.load(name, folder)
            print_note(f"For {name}, cite: {public.citation}")
            yield Contest(name, choose_split(public.train, public.test, seed, at_random), public.unit)


def _print(comparison: Comparison, as_json: bool, is_alone: bool) -> None:
    split, prefix = comparison.split, "" if is_alone else f"{comparison.dataset}: "
    if as_json:
        if split.optimistic:
            warn(prefix + split.description)
        for record in comparison.to_json_lines():
            print_json(record)
    elif comparison.rows:
        if not is_alone:
            terminal.print_line(comparison.dataset, "bold underline")
        papers = comparison_tables.learners_by_paper(comparison)
        terminal.print_tables(comparison_tables.learner_table(paper, rows) for paper, rows in papers.items())
        tables = comparison_tables.trust_table, comparison_tables.method_table, comparison_tables.error_table
        terminal.print_tables(table(comparison) for table in tables)
        terminal.print_line(comparison_tables.summary(comparison))
        terminal.print_line(split.description, "bold yellow" if split.optimistic else "")
    for note in dict.fromkeys([*split.train.notes, *split.test.notes, *comparison.notes]):
        warn(prefix + note)
    for failure in comparison.failures:
        warn(f"{prefix}Could not run {failure.method}: {failure.error}")
