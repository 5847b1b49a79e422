"""`streambandit replay`: would the bandit have helped, and with which settings?"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from streambandit_connectors.cli import trial_options as shared


def replay(
    table: Annotated[
        Path, Argument(help="Every arm's value in every round: CSV or TSV, plain or gzipped.")
    ],
    higher_is_better: shared.HigherIsBetter = False,
    prior: shared.Priors = None,
    min_share: shared.MinShare = 0.0,
    learning_rate: Annotated[
        float | None, Option(help="Also try the paper's exact update, at this rate.")
    ] = None,
    loss_range: Annotated[
        tuple[float, float] | None,
        Option(metavar="LOW HIGH", help="The values' range. By default, the table's."),
    ] = None,
    river: Annotated[
        bool | None,
        Option(help="Play River's policies too. By default, when that takes only seconds."),
    ] = None,
    seed: Annotated[int, Option(help="The first seed.")] = 0,
    seeds: Annotated[int, Option(min=1, help="How many seeds each player gets.")] = 5,
    delay: shared.Delay = 0,
    rate: Annotated[float | None, Option(help="Requests a second, for --wait.")] = None,
    wait: Annotated[
        str | None,
        Option(
            metavar="UNIT",
            help="The values are waits in s, ms, us or ns, and each loss arrives after its own.",
        ),
    ] = None,
    switches: Annotated[int, Option(min=0, help="Switches that the best sequence may make.")] = 10,
    plot: Annotated[Path | None, Option(help="Draw the replay to a PNG, SVG or PDF file.")] = None,
    as_json: shared.AsJson = False,
    arms: Annotated[str | None, Option(help="The arms to take, as a,b,c.")] = None,
    ignore: Annotated[str | None, Option(help="Columns or arms to leave out.")] = None,
    long: Annotated[
        str | None,
        Option(metavar="TIME,ARM,VALUE", help="A long table's columns."),
    ] = None,
    empty: Annotated[
        str,
        Option(help="An empty cell: worst, previous, skip or a number."),
    ] = "worst",
    decimal: shared.Decimal = None,
    header_line: shared.HeaderLine = None,
) -> None:
    """Play a table of outcomes through the bandit, and compare it with the alternatives."""
    from streambandit.evaluation import Table, compare
    from streambandit_connectors.cli import replay_report, trial_display
    from streambandit_connectors.tables import read_columns

    if plot is not None:
        _check_plot(plot)
    with trial_display.progress() as progress:
        outcomes = Table.of(
            read_columns(table, decimal=decimal, header_line=header_line),
            higher_is_better=higher_is_better,
            arms=shared.names(arms),
            ignore=shared.names(ignore) or (),
            long=shared.names(long),
            empty=empty,
        )
        if learning_rate is not None or loss_range is not None:
            span = float(outcomes.values.min()), float(outcomes.values.max())
            low, high = loss_range or span
            if not low <= span[0] <= span[1] <= high:
                raise ValueError(f"the values span {span[0]:g} to {span[1]:g}; widen --loss-range")
            loss_range = (-high, -low) if higher_is_better else (low, high)
        comparison = compare(
            outcomes,
            bandits=shared.chosen_bandits(
                prior, min_share=min_share, learning_rate=learning_rate, loss_range=loss_range
            ),
            river=river,
            seed=seed,
            seeds=seeds,
            delay=delay,
            rate=rate,
            wait=wait,
            switches=switches,
            progress=progress,
        )
    if as_json:
        replay_report.show_json(comparison)
    else:
        replay_report.show_text(comparison, river_asked=river is not None)
    if plot is not None:
        from streambandit.evaluation import plots

        plots.plot(comparison, plot)


def _check_plot(path: Path) -> None:
    """Refuse now what would otherwise fail after the whole replay."""
    from importlib.util import find_spec

    if find_spec("matplotlib") is None:
        raise ValueError("--plot needs matplotlib: pip install matplotlib")
    if path.suffix.lower() not in (".png", ".svg", ".pdf", ".jpg", ".jpeg"):
        raise ValueError(f"--plot takes a file ending in .png, .svg, .pdf or .jpg, not {path}")
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
