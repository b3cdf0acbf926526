# Prometheus alert rules for the gauges that `fetchaudit scan --metrics FILE` writes.
groups:
  - name: fetchaudit
    rules:
      - alert: FetchauditPagesBroken
        expr: >-
          (fetchaudit_bad_pages - fetchaudit_known_pages) / (fetchaudit_judged_pages - fetchaudit_known_pages) > 0.05
          and fetchaudit_bad_pages - fetchaudit_known_pages >= 3
        for: 10m
        annotations:
          summary: "{{ $value | humanizePercentage }} of the pages of {{ $labels.host }} are broken."
      - alert: FetchauditHostMissing
        expr: fetchaudit_missing_hosts > 0
        for: 10m
        annotations:
          summary: "A host that was fetched regularly no longer is. `fetchaudit report` names it."
      - alert: FetchauditNothingFetched
        expr: time() - max(fetchaudit_last_fetch_timestamp_seconds) > 26 * 3600
        annotations:
          summary: "No fetch has been scanned for over a day, so the crawler or the scan has stopped."
