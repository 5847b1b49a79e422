"""The Kafka connector. Names load on first use, so that a router never imports the learner."""

from typing import TYPE_CHECKING

from streambandit.lazy import lazy_exports

if TYPE_CHECKING:
    from .router import Router
    from .settings import KafkaSettings
    from .worker import Worker

__all__ = ["KafkaSettings", "Router", "Worker"]

__getattr__ = lazy_exports(
    __name__, router=["Router"], settings=["KafkaSettings"], worker=["Worker"]
)
