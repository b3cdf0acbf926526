"""Synthetic pages and logs for `sample_logs/`, the tests and the benchmarks. Every host is under `.example`."""
