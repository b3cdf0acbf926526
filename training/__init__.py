"""Fits the scorer's weights. `docs/gate.md` has the method."""
