"""Drift: fetches that pass the gate but that their URL's or host's other fetches contradict. Frames in, frames out.

A scan takes three steps, so that no worker needs a whole host's rows: `replay.with_url_drift` on any set of pages,
`collapse.survey` on a summary of each host's texts, and `collapse.with_host_drift` on the pages again.
"""

from fetchaudit.drift.collapse import HOST_RULES
from fetchaudit.drift.history import URL_RULES

DRIFT_RULES = URL_RULES | HOST_RULES
