"""Judges bodies with no scan, which is quick."""

from fetchaudit.live.judging import judge_pages
from fetchaudit.model.config import Config


def judgements(*fetches, **config):
    return [one.judgement for one in judge_pages(list(fetches), Config(**config))] if fetches else []
