"""Drift: finds the fetches that pass the gate, but that other fetches of their page or host contradict."""

from fetchaudit.drift.host_rules import HOST_RULES
from fetchaudit.drift.url_rules import URL_RULES

DRIFT_RULES = URL_RULES | HOST_RULES
