"""Readers of the kinds of file that logs are written in."""
