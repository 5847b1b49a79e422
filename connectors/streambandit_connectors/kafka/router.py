"""The router under the connector's name. It loads on first use, since it imports this package."""

from ..router import Router

__all__ = ["Router"]
