"""The embedded connector: JSON lines in and out, with state in a SQLite file."""
