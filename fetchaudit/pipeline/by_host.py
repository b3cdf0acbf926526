"""The stages that take one bucket of hosts at a time. A host may be huge, so they get only narrow summaries."""

from fetchaudit.drift.batch import drifted_hosts, survey
from fetchaudit.drift.incidents import DAY_COLUMNS, INCIDENT_COLUMNS, count_by_day, find_incidents
from fetchaudit.pipeline import shuffle
from fetchaudit.pipeline.job import Job
from fetchaudit.pipeline.shuffle import deliver


def survey_hosts(job: Job, bucket: int) -> None:
    """Compare the pages of each host, and send what was found back to the buckets of those pages."""
    texts = shuffle.TEXTS.receive(job, bucket)
    if texts.is_empty():
        return
    shared, owners = survey(texts, job.config)
    shuffle.SHARED_TEXTS.send(job, str(bucket), shared)
    shuffle.OWNERS.send(job, str(bucket), owners)
    shuffle.DRIFTED_HOSTS.send(job, str(bucket), drifted_hosts(texts, shared, owners, job.config))


def finish_hosts(job: Job, bucket: int) -> None:
    """Write the hosts and incidents tables for one bucket of hosts."""
    days = count_by_day(shuffle.TIMELINE.receive(job, bucket, DAY_COLUMNS))
    deliver(job, "hosts", bucket, days)
    if (days["fetches"] > days["ok"] + days["unjudged"]).any():
        timeline = shuffle.TIMELINE.receive(job, bucket, INCIDENT_COLUMNS)
        deliver(job, "incidents", bucket, find_incidents(timeline, shuffle.EARLIER_INCIDENTS.receive(job, bucket)))
