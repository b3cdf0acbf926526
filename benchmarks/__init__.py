"""Measurements of accuracy and cost. `docs/` gives their current results."""
