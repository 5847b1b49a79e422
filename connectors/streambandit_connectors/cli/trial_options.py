"""The options that `replay` and `evaluate` share."""

from typing import Annotated, Any

from typer import Option

HigherIsBetter = Annotated[bool, Option("--higher-is-better", help="The values are rewards.")]
Priors = Annotated[
    list[str] | None,
    Option(
        metavar="SPEC",
        help="Also try this prior, such as 'MinDwell(rounds=20, rate=0.01)'. Repeatable.",
    ),
]
MinShare = Annotated[float, Option(help="Also try keeping this share of traffic on every arm.")]
Delay = Annotated[int, Option(min=0, help="Rounds that pass before a loss arrives.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Decimal = Annotated[
    str | None,
    Option(help="The decimal mark, . or , where the numbers hide it."),
]
HeaderLine = Annotated[
    int | None,
    Option(min=0, help="The line that names the columns; 0 for none."),
]


def names(text: str | None) -> list[str] | None:
    """Split a comma-separated list. A name that holds a comma goes in double quotes."""
    import csv

    if text is None:
        return None
    return [name.strip() for name in next(csv.reader([text], skipinitialspace=True), [])]


def chosen_bandits(priors: list[str] | None, **settings: Any) -> dict[str, dict[str, Any]]:
    """The bandits to try beside the default, by name. Each prior gets the other settings."""
    from streambandit_connectors.prior_spec import load_prior

    settings = {name: value for name, value in settings.items() if value}
    shown = [f"{name}={value}" for name, value in settings.items() if name != "loss_range"]
    if not priors:
        return {", ".join(shown or ["loss_range"]): settings} if settings else {}
    return {", ".join([spec, *shown]): {"prior": load_prior(spec), **settings} for spec in priors}
