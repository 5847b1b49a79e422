"""Real brokers, worker processes and traffic, for the Kafka tests and benchmarks."""
