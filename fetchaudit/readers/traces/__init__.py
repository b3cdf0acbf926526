"""The machinery that all formats of agents' runs share. The formats themselves are in `formats`."""
