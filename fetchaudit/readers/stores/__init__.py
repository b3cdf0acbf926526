"""Readers of the places where people keep pages without meaning to keep a log."""
