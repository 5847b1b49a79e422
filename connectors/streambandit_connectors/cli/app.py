"""The `streambandit` command. Each command imports what it needs only when it runs."""

import sys
from typing import Annotated

import typer

from .demo import demo
from .evaluate import evaluate
from .replay import replay
from .run import run
from .state_commands import export, import_, inspect, reset

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    # Locals could hold secrets, and rich's help takes longer to import than all the rest.
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (demo, run, replay, evaluate, inspect, export, import_, reset):
    app.command(command.__name__.rstrip("_"))(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"streambandit {version('streambandit')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    """Make decisions on a stream whose best answer keeps changing."""


def main() -> None:
    try:
        app()
    except (ValueError, OSError) as error:
        sys.exit(f"streambandit: {error}")
