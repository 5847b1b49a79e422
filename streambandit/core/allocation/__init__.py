"""Eligibility and the floor in; the probabilities really used out, and the draw."""
