"""What a connector tells its operator: Prometheus metrics, liveness and readiness."""

from streambandit_connectors.monitor.reporting import Monitor, MonitorSettings

__all__ = ["Monitor", "MonitorSettings"]
