"""`streambandit run`: serve a stream, embedded or on Kafka."""

import gc
import logging
import signal
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option


def run(
    config: Annotated[
        Path | None, Option(help="A TOML file of settings. Flags win over it.", metavar="FILE")
    ] = None,
    arms: Annotated[str | None, Option(help="The arms.", metavar="A,B,C")] = None,
    seed: Annotated[int | None, Option(help="Makes decisions repeatable.")] = None,
    prior: Annotated[
        str | None,
        Option(help="Such as Moving, 'MinDwell(rounds=20, rate=0.01)' or my_module:MyPrior."),
    ] = None,
    learning_rate: Annotated[
        float | None, Option(help="Run the paper's exact update instead of self-tuning.")
    ] = None,
    loss_range: Annotated[
        str | None, Option(help="Reject losses outside it.", metavar="LOW,HIGH")
    ] = None,
    min_share: Annotated[
        float | None, Option(help="The least probability of each eligible arm.")
    ] = None,
    closed_loop: Annotated[
        bool | None, Option("--closed-loop", help="Answer each loss with the next decision.")
    ] = None,
    expire_after: Annotated[
        float | None, Option(help="Seconds to wait for a loss; 600 if left out.")
    ] = None,
    expired_loss: Annotated[
        str | None, Option(help="What an expiry teaches: bad (the default), ignore or a number.")
    ] = None,
    retire_after: Annotated[
        float | None, Option(help="Forget a key after this many idle seconds.")
    ] = None,
    ignore_unknown_fields: Annotated[
        bool | None, Option("--ignore-unknown-fields", help="Accept events with other fields.")
    ] = None,
    state: Annotated[
        Path | None, Option(help="The state file; streambandit.db if left out.", metavar="FILE")
    ] = None,
    input: Annotated[
        Path | None,
        Option(help="Read this file, from where the last run got to.", metavar="FILE"),
    ] = None,
    kafka: Annotated[
        str | None, Option(help="Run on Kafka, with these brokers.", metavar="HOST:PORT")
    ] = None,
    name: Annotated[str | None, Option(help="Names the topics and the consumer group.")] = None,
    partitions: Annotated[int | None, Option(help="How many workers can share keys.")] = None,
    client: Annotated[str | None, Option(help="kafka-python or confluent.")] = None,
    metrics_port: Annotated[int | None, Option(help="Serve /metrics, /live and /ready.")] = None,
    metrics_host: Annotated[str | None, Option(help="127.0.0.1 if left out.")] = None,
) -> None:
    """Turn requests and losses into decisions, embedded or on Kafka."""
    flags = dict(locals())
    # Imports make many objects and little garbage. Scanning them takes a quarter of the start.
    gc.disable()
    from streambandit_connectors.cli.config import load_config
    from streambandit_connectors.monitor import Monitor

    given = load_config(flags.pop("config"), **flags)
    if given.kafka and (given.input or given.names_state):
        raise ValueError("on Kafka, events and state are in topics; leave out input and state")
    settings = given.stream
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("streambandit_connectors").setLevel(logging.INFO)
    # The clients log each reconnection as an error. The worker says what matters.
    for library in ("kafka", "librdkafka"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    with Monitor(given.monitor) as monitor:
        worker: Any
        if given.kafka:
            from streambandit_connectors.kafka import Worker

            # A commit is several round trips, and each waits for the client's thread to get a turn.
            sys.setswitchinterval(0.0005)
            worker = Worker(settings, given.kafka, monitor=monitor)
        else:
            from streambandit_connectors.local.worker import LocalWorker

            worker = LocalWorker(settings, given.state, given.input, monitor)
        gc.freeze()
        gc.enable()
        _stop_on_signals(worker)
        worker.run()
        gc.freeze()  # Nor is there any need to scan the state on the way out.


def _stop_on_signals(worker: Any) -> None:
    def stop(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # A second one ends a worker that is stuck.
        worker.stop()

    signal.signal(signal.SIGTERM, stop)
    signal.signal(signal.SIGINT, stop)
