"""Settings from a TOML file and from flags, which win."""

import dataclasses
import tomllib
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

import msgspec

from streambandit.names import unknown_name
from streambandit.stream import Settings
from streambandit_connectors.kafka.settings import KafkaSettings
from streambandit_connectors.monitor import MonitorSettings
from streambandit_connectors.prior_spec import load_prior

DEFAULT_STATE = Path("streambandit.db")

_STREAM = [field.name for field in dataclasses.fields(Settings)]
_PATHS = ("state", "input")
_TABLES: dict[str, type[msgspec.Struct]] = {"kafka": KafkaSettings, "monitor": MonitorSettings}
# The flags that set something in a table.
_TABLE_FLAGS = {
    "kafka": ("kafka", "servers"),
    "name": ("kafka", "name"),
    "partitions": ("kafka", "partitions"),
    "client": ("kafka", "client"),
    "metrics_port": ("monitor", "port"),
    "metrics_host": ("monitor", "host"),
}

Value = TypeVar("Value")


class Config:
    """Checked settings. `stream` is built on first use, since it needs arms and loads the prior."""

    def __init__(self, given: dict[str, Any]) -> None:
        self._given = given
        kafka = given.get("kafka")
        if kafka is not None and "servers" not in kafka:
            raise ValueError(f"{', '.join(kafka) or '[kafka]'} needs --kafka HOST:PORT, or servers")
        self.kafka = None if kafka is None else _converted("kafka", kafka, KafkaSettings)
        self.monitor = _converted("monitor", given.get("monitor", {}), MonitorSettings)
        self.state: Path = given.get("state", DEFAULT_STATE)
        self.input: Path | None = given.get("input")
        self.names_state = "state" in given

    @cached_property
    def stream(self) -> Settings:
        given = {name: value for name, value in self._given.items() if name in _STREAM}
        if "arms" not in given:
            raise ValueError("there are no arms; give --arms a,b,c, or arms in the settings file")
        for name in ("arms", "loss_range"):
            if isinstance(given.get(name), str):
                given[name] = [part.strip() for part in given[name].split(",")]
        prior = given.pop("prior", None)
        types = get_type_hints(Settings)
        values = {name: _converted(name, value, types[name]) for name, value in given.items()}
        return Settings(**values, prior=None if prior is None else load_prior(prior))


def load_config(path: Path | None = None, **flags: Any) -> Config:
    """Read a settings file, if any, and lay over it the flags that are not None."""
    given = {} if path is None else _read(path)
    for flag, value in flags.items():
        if value is not None and flag in _TABLE_FLAGS:
            table, name = _TABLE_FLAGS[flag]
            given.setdefault(table, {})[name] = value
        elif value is not None:
            given[flag] = value
    return Config(given)


def _read(path: Path) -> dict[str, Any]:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"{path} is not valid TOML: {error}") from error
    given = _known(path, "", document, [*_STREAM, *_PATHS, *_TABLES])
    if isinstance(given.get("kafka"), str):
        given["kafka"] = {"servers": given["kafka"]}
    for table, kind in _TABLES.items():
        if table in given:
            values = _converted(table, given[table], dict[str, Any])
            given[table] = _known(path, table, values, kind.__struct_fields__)
    for name in _PATHS:
        if name in given:
            given[name] = path.parent / Path(_converted(name, given[name], str)).expanduser()
    return given


def _known(
    path: Path, table: str, values: dict[str, Any], known: Collection[str]
) -> dict[str, Any]:
    """Spell a table's names as we do, and refuse the unknown and the misplaced."""
    homes = {
        name: f"under [{home}]" for home in _TABLES for name in _TABLES[home].__struct_fields__
    }
    homes |= dict.fromkeys([*_STREAM, *_PATHS], "above the first [table]")
    spelt: dict[str, Any] = {}
    for written, value in values.items():
        name = written.lower().replace("-", "_")
        if name in spelt:
            raise ValueError(f"{path}: {name} is set twice")
        if name not in known and name in homes:
            raise ValueError(f"{path}: {written} belongs {homes[name]}")
        if name not in known:
            raise ValueError(f"{path}: {unknown_name(f'{table} setting'.strip(), written, known)}")
        spelt[name] = value
    return spelt


def _converted(name: str, value: Any, kind: type[Value]) -> Value:
    if name == "expired_loss" and isinstance(value, str):
        try:
            value = float(value)
        except ValueError:
            return value.lower()  # type: ignore[no-any-return]
    try:
        # Not strict, so that "600" is 600, as it is in a flag.
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(f"setting {name}: {error}") from error
