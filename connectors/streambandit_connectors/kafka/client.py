"""Choose between the two implementations of `Client`."""

from .interface import Client
from .settings import KafkaSettings


def connect(settings: KafkaSettings) -> Client:
    """Reach the cluster, or fail within `settings.timeout`."""
    if settings.client == "kafka-python":
        from .kafka_python.cluster import KafkaPythonClient

        return KafkaPythonClient(settings)
    try:
        from .confluent.cluster import ConfluentClient
    except ModuleNotFoundError as error:
        raise ValueError(
            "client 'confluent' needs the confluent-kafka package; install the 'confluent' extra"
        ) from error
    return ConfluentClient(settings)
