"""Tables and logs, read from files as people save them."""

from streambandit_connectors.tables.delimited import read_columns
from streambandit_connectors.tables.logs import read_log

__all__ = ["read_columns", "read_log"]
