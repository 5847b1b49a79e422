"""`streambandit inspect`, `export`, `import` and `reset`: work on saved state."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    from streambandit_connectors.kafka.settings import KafkaSettings

    from .config import Config

ConfigFile = Annotated[Path | None, Option(help="The workers' TOML file.", metavar="FILE")]
State = Annotated[
    Path | None, Option(help="The state file; streambandit.db if left out.", metavar="FILE")
]
Brokers = Annotated[str | None, Option(help="The workers' brokers.", metavar="HOST:PORT")]
Name = Annotated[str | None, Option(help="The workers' name.")]
Client = Annotated[str | None, Option(help="kafka-python or confluent.")]


def inspect(
    config: ConfigFile = None,
    state: State = None,
    kafka: Brokers = None,
    name: Name = None,
    client: Client = None,
    key: Annotated[str | None, Option(help="Show this key alone, with every arm.")] = None,
    json: Annotated[bool, Option("--json", help="Print all keys as one JSON object.")] = False,
) -> None:
    """Show each key's probabilities and counts. Workers may be running."""
    from streambandit.stream.transfer import describe

    from . import state_report

    given = _one_place(config, state, kafka, name, client)
    if given.kafka:
        from streambandit_connectors.kafka.transfer import read_partitions

        parts = read_partitions(given.kafka, describe, key)
    else:
        from streambandit_connectors.local.transfer import read_state

        parts = [describe(read_state(given.state))]
    report = state_report.summarise(parts, key)
    (state_report.show_json if json else state_report.show_text)(report)


def export(
    state: Annotated[Path, Option(help="The state file to create.", metavar="FILE")],
    config: ConfigFile = None,
    kafka: Brokers = None,
    name: Name = None,
    client: Client = None,
) -> None:
    """Copy state from Kafka to a new state file."""
    from streambandit_connectors.kafka.transfer import export_state
    from streambandit_connectors.local.transfer import check_unused, write_new_state

    settings = _kafka_settings(config, kafka=kafka, name=name, client=client)
    check_unused(state)
    records, notes = export_state(settings)
    write_new_state(state, records)
    _tell(f"Exported {settings.name} to {state}.", *notes)


def import_(
    state: Annotated[Path, Option(help="The state file to read.", metavar="FILE")],
    config: ConfigFile = None,
    kafka: Brokers = None,
    name: Name = None,
    partitions: Annotated[int | None, Option(help="How many workers can share keys.")] = None,
    client: Client = None,
    leave_unread: Annotated[
        bool, Option("--leave-unread", help="Accept that events in the old topics go unread.")
    ] = False,
) -> None:
    """Copy state from a state file to a Kafka name that has none."""
    from streambandit_connectors.kafka.transfer import import_state
    from streambandit_connectors.local.transfer import read_state

    settings = _kafka_settings(config, kafka=kafka, name=name, partitions=partitions, client=client)
    notes = import_state(settings, read_state(state), leave_unread)
    _tell(f"Imported {state} to {settings.name}.", *notes)


def reset(
    key: Annotated[str, Argument(help='The key; events without one have "default".')],
    config: ConfigFile = None,
    state: State = None,
    kafka: Brokers = None,
    name: Name = None,
    client: Client = None,
    prior: Annotated[
        str | None, Option(help="For a state file that was saved with your own prior.")
    ] = None,
) -> None:
    """Make one key forget what it has learned. It keeps its arms and open decisions."""
    given = _one_place(config, state, kafka, name, client)
    if given.kafka:
        from streambandit_connectors.kafka.transfer import request_reset

        request_reset(given.kafka, key)
        _tell(f"Sent a reset of {key!r}; a worker applies it after the events before it.")
        return
    from streambandit_connectors.local.transfer import reset_key
    from streambandit_connectors.prior_spec import load_prior

    own_prior = load_prior(prior) if prior else given.stream.prior if config else None
    reset_key(given.state, key, own_prior)
    _tell(f"Reset {key!r}.")


def _one_place(
    config: Path | None, state: Path | None, kafka: str | None, name: str | None, client: str | None
) -> "Config":
    """Settings that name a state file or Kafka. `--state` wins over a file's `[kafka]`."""
    from .config import load_config

    if state and kafka:
        raise ValueError("--state and --kafka name two places; give one")
    given = load_config(config, state=state, kafka=kafka, name=name, client=client)
    if state:
        given.kafka = None
    return given


def _kafka_settings(config: Path | None, **flags: object) -> "KafkaSettings":
    from .config import load_config

    if (settings := load_config(config, **flags).kafka) is None:
        raise ValueError("give --kafka HOST:PORT and --name, or a --config with a [kafka] table")
    return settings


def _tell(*lines: str) -> None:
    print(*lines, sep="\n", file=sys.stderr)
