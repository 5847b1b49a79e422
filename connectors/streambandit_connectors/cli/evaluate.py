"""`streambandit evaluate`: what would another policy have lost, judging by a log?"""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from streambandit_connectors.cli import trial_options as shared


def evaluate(
    logs: Annotated[
        list[Path],
        Argument(help="A table of arm, probability and loss; or files of decisions and events."),
    ],
    policy: Annotated[
        list[str] | None,
        Option(
            metavar="SHARES",
            help="A fixed policy: an arm, or shares such as a=0.8,b=0.2. Repeatable.",
        ),
    ] = None,
    prior: shared.Priors = None,
    min_share: shared.MinShare = 0.0,
    seed: Annotated[int | None, Option(help="Seeds the bandit.")] = None,
    delay: shared.Delay = 0,
    higher_is_better: shared.HigherIsBetter = False,
    as_json: shared.AsJson = False,
    columns: Annotated[
        str | None,
        Option(metavar="ARM,PROBABILITY,VALUE", help="Their names."),
    ] = None,
    key: Annotated[str | None, Option(help="Take one key only.")] = None,
    empty: Annotated[str, Option(help="A missing loss: worst, skip or a number.")] = "worst",
    decimal: shared.Decimal = None,
    header_line: shared.HeaderLine = None,
    warm_start: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Instead, learn the log into a new state file for `run`; - prints loss events.",
        ),
    ] = None,
    config: Annotated[
        Path | None, Option(metavar="FILE", help="For --warm-start: the settings of `run`.")
    ] = None,
    arms: Annotated[
        str | None, Option(metavar="A,B,C", help="For --warm-start: the arms, if not the log's.")
    ] = None,
) -> None:
    """Estimate from a log what fixed policies and the bandit would have lost."""
    from streambandit.evaluation import Estimate, evaluate_bandit, evaluate_policy
    from streambandit_connectors.cli import evaluate_report, trial_display
    from streambandit_connectors.tables import read_log

    if warm_start is None and (config or arms):
        raise ValueError("--config and --arms go with --warm-start")
    if warm_start is not None and (policy or delay or as_json or len(prior or ()) > 1):
        raise ValueError(
            "--warm-start takes one --prior at most, and no --policy, --delay or --json"
        )
    bandits = {"default bandit": {}, **shared.chosen_bandits(prior, min_share=min_share)}
    with trial_display.progress() as progress:
        log = read_log(
            *logs,
            columns=shared.names(columns),
            higher_is_better=higher_is_better,
            key=key,
            empty=empty,
            decimal=decimal,
            header_line=header_line,
        )
        if warm_start is not None:
            from streambandit_connectors.cli.warm_start import warm_start_state

            flags = {"prior": prior and prior[0], "min_share": min_share or None, "seed": seed}
            warm_start_state(log, warm_start, config, arms, flags)
            return
        if policy:
            shares = dict(_parse_policy(text, log.arms) for text in policy)
        else:
            shares = {"uniform play": dict.fromkeys(log.arms, 1.0)}
            shares |= dict(_parse_policy(arm, log.arms) for arm in log.arms)
        fixed: dict[str, Estimate] = {}
        for name, share in shares.items():
            progress("fixed policies", len(fixed) / len(shares))
            fixed[name] = evaluate_policy(log, share)
        learning = {
            name: evaluate_bandit(
                log, seed=seed or 0, delay=delay, progress=partial(progress, name), **settings
            )
            for name, settings in bandits.items()
        }
    if as_json:
        evaluate_report.show_json(log, learning | fixed)
    else:
        evaluate_report.show_text(log, learning | fixed, every_arm=not policy)


def _parse_policy(text: str, arms: tuple[str, ...]) -> tuple[str, dict[str, float]]:
    """The policy's name, and each arm's share."""
    if text == "uniform" and text not in arms:
        return "uniform play", dict.fromkeys(arms, 1.0)
    if text in arms or "=" not in text:
        return f"always {text}", {text: 1.0}
    try:
        pairs = [part.rpartition("=") for part in shared.names(text) or ()]
        return text, {arm.strip(): float(share) for arm, _, share in pairs}
    except ValueError:
        raise ValueError(f"cannot read the policy {text!r}; write it like a=0.8,b=0.2") from None
