"""A log of choices: the arm that was played, how likely that was, and what it gave."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from streambandit.evaluation import roles
from streambandit.evaluation.columns import Columns, Floats, Indices, encode, find_name
from streambandit.evaluation.empty import fill_empty, parse_empty
from streambandit.stream.events import DEFAULT_KEY

_ARM_NAMES = ("arm", "action", "variant", "item_id")
_PROBABILITY_NAMES = ("probability", "propensity", "propensity_score", "pscore", "prob")
_LOSS_NAMES = ("loss", "cost", "value")
_REWARD_NAMES = ("reward", "click")


@dataclass(frozen=True, eq=False)
class Log:
    """Logged decisions in time order, with values in the user's units. Build one with `Log.of`.

    `played` holds positions in `arms`, and `key_of` positions in `keys`.
    """

    arms: tuple[str, ...]
    played: Indices
    probabilities: Floats
    values: Floats
    keys: tuple[str, ...]
    key_of: Indices
    higher_is_better: bool = False
    empty_cells: int = 0
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.played)

    @property
    def losses(self) -> Floats:
        return -self.values if self.higher_is_better else self.values

    def rows(self) -> Iterator[tuple[str, str, float, float]]:
        """Each decision's key, arm, probability and loss."""
        keys = map(self.keys.__getitem__, self.key_of.tolist())
        arms = map(self.arms.__getitem__, self.played.tolist())
        return zip(keys, arms, self.probabilities.tolist(), self.losses.tolist(), strict=True)

    @classmethod
    def of(
        cls,
        data: Any,
        *,
        columns: Sequence[str] | None = None,
        higher_is_better: bool = False,
        key: str | None = None,
        empty: str | float = "worst",
    ) -> "Log":
        """Make a log from a data frame or a dict of columns.

        Parameters
        ----------
        columns
            The arm, probability and value columns, if they are not named so. A column named
            `key` gives each key a learner of its own.
        higher_is_better
            The values are rewards. A column named `reward` or `click` implies it.
        key
            Take only this key's rows.
        empty
            What a decision with no value means: `"worst"`, `"skip"` or a number.
        """
        empty = parse_empty(empty, ("worst", "skip"))
        source = Columns.of(data)
        arm, probability, value = _find_roles(source, columns)
        notes = []
        if value.lower() in _REWARD_NAMES and not higher_is_better:
            higher_is_better = True
            notes.append(f"Column {value!r} is taken as a reward: higher is better.")
        probabilities, values = source.numbers([probability, value]).T
        if (bad := ~((probabilities > 0) & (probabilities <= 1))).any():
            row = int(bad.argmax())
            raise ValueError(
                f"{source.where(row, probability)}: the played arm's probability must be above 0 "
                f"and at most 1, not {source[probability][row]!r}; log it unrounded, as a fraction"
            )
        rows = np.arange(source.rows)
        if roles.runs_backwards(source, source.names):
            notes.append("The newest row comes first, so the log is read from the bottom up.")
            rows = rows[::-1]
        key_column = source.first_named(["key"])
        keys = source.text(key_column) if key_column else pl.Series([DEFAULT_KEY] * source.rows)
        if key is not None:
            find_name(key, keys.unique(maintain_order=True).to_list(), "key")
            rows = rows[(keys == key).to_numpy()[rows]]
        values = values[rows]
        if empty_cells := int(np.isnan(values).sum()):
            values, kept, meaning = fill_empty(values, empty, higher_is_better)
            rows = rows[kept]
            notes.append(f"Decisions with no loss: {empty_cells:,}; {meaning} (see --empty).")
        return cls(
            *encode(source.text(arm).gather(rows)),
            probabilities[rows],
            values,
            *encode(keys.gather(rows)),
            higher_is_better,
            empty_cells,
            tuple(notes),
        )


def _find_roles(source: Columns, columns: Sequence[str] | None) -> list[str]:
    if columns is not None:
        if len(set(columns)) != 3:
            raise ValueError(f"--columns names ARM,PROBABILITY,VALUE; got {list(columns)}")
        return [source.find(name) for name in columns]
    found = []
    for names in _ARM_NAMES, _PROBABILITY_NAMES, _LOSS_NAMES + _REWARD_NAMES:
        if (name := source.first_named(names)) is None:
            raise ValueError(
                f"a log needs a column named {names[0]!r}, and this has {source.names[:12]}; "
                "name yours with --columns ARM,PROBABILITY,VALUE"
            )
        found.append(name)
    return found
