"""A bandit for streams whose best answer keeps changing."""
