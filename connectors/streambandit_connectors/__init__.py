"""Everything that touches the outside: the command line, SQLite and Kafka."""
