"""The stages that take one bucket of hosts at a time. A host may be huge, so they get only narrow summaries."""

from fetchaudit.drift.collapse import doubted_hosts, survey
from fetchaudit.drift.incidents import DAY_COLUMNS, INCIDENT_COLUMNS, count_by_day, find_incidents
from fetchaudit.pipeline import channels
from fetchaudit.pipeline.exchange import deliver
from fetchaudit.pipeline.job import Job


def survey_hosts(job: Job, bucket: int) -> None:
    texts = channels.TEXTS.receive(job, bucket)
    if texts.is_empty():
        return
    crowds, owners = survey(texts, job.config)
    channels.CROWDS.send(job, str(bucket), crowds)
    channels.OWNERS.send(job, str(bucket), owners)
    channels.DOUBTED_HOSTS.send(job, str(bucket), doubted_hosts(texts, crowds, owners, job.config))


def finish_hosts(job: Job, bucket: int) -> None:
    days = count_by_day(channels.TIMELINE.receive(job, bucket, DAY_COLUMNS))
    deliver(job, "hosts", bucket, days)
    if (days["fetches"] > days["ok"] + days["unjudged"]).any():
        deliver(job, "incidents", bucket, find_incidents(channels.TIMELINE.receive(job, bucket, INCIDENT_COLUMNS)))
