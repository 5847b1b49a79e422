"""A learner for each key: made on first use, carried over to new arms, and retired when idle."""

from collections.abc import Callable
from weakref import WeakValueDictionary

from ..checkpoint import SavedModel
from ..core.jit import Floats
from ..learner import Learner, seed_of
from ..model import Model
from .ledger import Entry
from .outputs import Refusal
from .pages import Snapshot


class Foreign(Exception):
    """Raised for an event whose key another engine owns."""


class Key:
    """A key's learner, and its open and remembered decisions by id."""

    __slots__ = ("changed", "entries", "learner", "name", "seen")

    def __init__(self, name: str, learner: Learner, seen: float = 0.0) -> None:
        self.name, self.learner, self.seen = name, learner, seen
        self.entries: dict[str, Entry] = {}
        self.changed = False


class Keys:
    """All keys of an engine. Keys with the same arms share one model."""

    def __init__(
        self, blank: Learner, limit: int, seed: str, owns: Callable[[str], bool] | None
    ) -> None:
        self.by_name: dict[str, Key] = {}
        # The keys that changed since the last checkpoint; None for one that has gone.
        self.changes: dict[str, Key | None] = {}
        self._limit, self._seed, self._owns = limit, seed, owns
        self.default = blank.model
        self._blank = blank.state
        self._models: WeakValueDictionary[SavedModel, Model] = WeakValueDictionary()

    def restore(self, saved: Snapshot) -> None:
        """Load the learners, and apply any change in the settings' arms.

        Keys that had the settings' arms get the new ones. A key with its own only loses arms.
        """
        dropped = set(saved.setup.arms) - set(self.default.arms)
        models: dict[SavedModel, tuple[Model, Model, Callable[[bytes], Floats]]] = {}
        for name, record in saved.keys.items():
            if record.model not in models:
                old = new = record.model.restore(self.default.options)
                follows = old.arms == saved.setup.arms
                arms = self.default.arms if follows else [a for a in old.arms if a not in dropped]
                if tuple(arms) != old.arms:
                    new = old.with_arms(arms or self.default.arms)
                models[record.model] = old, new, record.model.reader(old)
            old, new, read = models[record.model]
            learner = Learner.from_state(old, read(record.state))
            key = self.by_name[name] = Key(name, learner, record.seen)
            if new is not old:
                learner.move_to(new)
                self.mark(key)
        for entry in (*saved.closed, *saved.open):
            key = self.by_name[entry.key]
            entry.key = key.name  # One string, not a copy for each entry.
            key.entries[entry.id] = entry

    def check_owned(self, name: str) -> None:
        if self._owns is not None and not self._owns(name):
            raise Foreign(name)

    def draft(self, name: str) -> Key:
        """Make a key that is kept only once it is marked, so that a bad event leaves nothing."""
        self.check_owned(name)
        if len(self.by_name) >= self._limit:
            reason = f"there are already {self._limit:,} keys; raise max_keys or set retire_after"
            raise Refusal("too_many_keys", reason)
        seed = seed_of(self._seed, name)
        return Key(name, Learner.from_state(self.default, self._blank.copy(), seed))

    def mark(self, key: Key) -> None:
        key.changed = True
        self.by_name[key.name] = self.changes[key.name] = key

    def model_with(self, key: Key, arms: tuple[str, ...]) -> Model:
        model = key.learner.model.with_arms(arms)
        return self._models.setdefault(SavedModel.of(model), model)

    def forget(self, entries: list[Entry]) -> None:
        by_name = self.by_name
        for entry in entries:
            del by_name[entry.key].entries[entry.id]

    def retire(self, seen_before: float) -> int:
        """Drop the idle keys that have no decision open or remembered, and count them."""
        idle = [key for key in self.by_name.values() if key.seen <= seen_before and not key.entries]
        for key in idle:
            key.changed = False
            del self.by_name[key.name]
            self.changes[key.name] = None
        return len(idle)
