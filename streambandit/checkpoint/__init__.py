"""Saved state as bytes: versioned, checksummed, and plain data, so that loading runs no code."""

from .envelope import VERSION, seal, unseal
from .saved import SavedModel, SavedOptions
from .states import state_to_bytes

__all__ = ["VERSION", "SavedModel", "SavedOptions", "seal", "state_to_bytes", "unseal"]
