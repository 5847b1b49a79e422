"""The errors that callers may want to tell apart. Both are a `ValueError`."""


class StateError(ValueError):
    """Saved state is damaged, newer than this release, or was made under other settings."""


class PriorError(ValueError):
    """A prior is not a valid weight assignment."""
