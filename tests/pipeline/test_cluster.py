"""A real Dask scheduler with two worker processes, and a real S3 server, all on 127.0.0.1."""

import gzip
import os
import socket
import sqlite3
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from aiohttp import ClientPayloadError
from botocore.session import Session
from distributed import Client, LocalCluster, WorkerPlugin
from logs import ROOT, assert_same_tables, fetch, jsonl, verdicts
from moto.server import ThreadedMotoServer

import fetchaudit
from fetchaudit import AuditError
from fetchaudit.pipeline import cluster as cluster_module
from fetchaudit.pipeline import ingest, placement, scan
from fetchaudit.readers import sources
from fetchaudit.store import files, publishing

SAMPLES = ROOT / "sample_logs"


@pytest.fixture(scope="module")
def s3():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    settings = {
        **dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "dummy"),
        **dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"), os.devnull),
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "MOTO_S3_DEFAULT_MAX_KEYS": "50",
        "NO_PROXY": "*",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in settings.items():
            patch.setenv(name, value)
        server.start()
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.get_host_and_port()[1]}")
        client = Session().create_client("s3", endpoint_url=os.environ["AWS_ENDPOINT_URL"])
        client.create_bucket(Bucket="logs")
        for path in filter(Path.is_file, SAMPLES.rglob("*")):
            client.put_object(Bucket="logs", Key=f"sample/{path.relative_to(SAMPLES)}", Body=path.read_bytes())
        yield client
    server.stop()


@pytest.fixture(scope="module")
def client(s3):
    options = {"host": "127.0.0.1", "processes": True, "dashboard_address": None}
    loopback = {"scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False}}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options, **loopback) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def local():
    return fetchaudit.scan(SAMPLES)


@pytest.fixture(autouse=True)
def _many_tasks(local, monkeypatch):
    monkeypatch.setattr(ingest, "PARALLEL_FROM_BYTES", 1)
    monkeypatch.setattr(ingest, "SPLIT_FROM_BYTES", 10_000)
    monkeypatch.setattr(ingest, "RANGE_BYTES", 4000)
    monkeypatch.setattr(placement, "BUCKET_ROWS", 500)


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


def test_a_cluster_gives_the_local_tables(cli, client, local):
    assert_same_tables(fetchaudit.scan(SAMPLES, out="out", client=client), local)
    assert "100% from the cache" in cli("scan", SAMPLES, "--out", "out", "--scheduler", client.scheduler.address).out


class DieOnce(WorkerPlugin):
    def __init__(self, marker):
        self.marker = marker

    def transition(self, key, start, finish, **_):
        if finish == "memory" and "entry" in str(key) and not Path(self.marker).exists():
            Path(self.marker).touch()
            os._exit(1)


def test_a_worker_killed_mid_scan_changes_nothing(client, local, tmp_path):
    client.register_plugin(DieOnce(str(tmp_path / "died")), name="die")
    audit = fetchaudit.scan(SAMPLES, out="out", client=client)
    client.wait_for_workers(2)
    client.unregister_worker_plugin("die")
    assert (tmp_path / "died").exists()
    assert_same_tables(audit, local)


def test_s3_gives_the_local_tables_with_and_without_a_cluster(cli, client, local):
    for out, options in {"s3://logs/alone": {}, "s3://logs/together": {"client": client}}.items():
        assert_same_tables(fetchaudit.scan("s3://logs/sample/", out=out, **options), local, ignore=["source"])
    assert "100% from the cache" in cli("scan", "s3://logs/sample", "--out", "s3://logs/alone").out
    for view in [("run", "ten"), ("host", "shop.example"), ("suggest",), ("refetch",), ("explain", "shop-34-0")]:
        assert cli(*view, "--out", "s3://logs/together").code == 0


def test_a_listing_of_several_pages(s3, write):
    files = {f"{n:03}.jsonl": jsonl([fetch("", f"https://a.example/{n}", hour=n)]) for n in range(120)}
    for name, content in files.items():
        s3.put_object(Bucket="logs", Key=f"many/{name}", Body=content)
    assert s3.list_objects_v2(Bucket="logs", Prefix="many/")["IsTruncated"]
    audit = fetchaudit.scan("s3://logs/many")
    assert len(verdicts(audit)) == 120
    assert_same_tables(audit, fetchaudit.scan(write(files)), ignore=["source"])


def test_an_object_is_read_in_ranges(s3, monkeypatch):
    s3.put_object(Bucket="logs", Key="large.jsonl", Body=jsonl(fetch("x" * 9000, hour=n) for n in range(2000)))
    monkeypatch.setattr(ingest, "RANGE_BYTES", 6 << 20)
    monkeypatch.setattr(ingest, "PARALLEL_FROM_BYTES", 1 << 30)
    from s3fs.core import S3File

    sizes, read = [], S3File._fetch_range
    monkeypatch.setattr(
        S3File, "_fetch_range", lambda file, start, end: sizes.append(end - start) or read(file, start, end)
    )
    assert len(verdicts(fetchaudit.scan("s3://logs/large.jsonl"))) == 2000
    assert 0 < max(sizes) < 10 << 20


def test_a_missing_or_denied_bucket(s3, monkeypatch):
    with pytest.raises(AuditError, match="s3://absent/logs: "):
        fetchaudit.scan("s3://absent/logs")
    monkeypatch.setattr("moto.settings.INITIAL_NO_AUTH_ACTION_COUNT", 0)
    with pytest.raises(AuditError, match=r"s3://logs/sample: .*(Access|Forbidden)"):
        fetchaudit.scan("s3://logs/sample")


def test_an_unreachable_scheduler(cli, closed_port, monkeypatch):
    monkeypatch.setattr("fetchaudit.pipeline.cluster._PATIENCE_SECONDS", 0.5)
    code, _, err = cli("scan", SAMPLES, "--scheduler", f"tcp://127.0.0.1:{closed_port}")
    assert (code, "cannot reach a Dask scheduler" in err) == (2, True)


def test_a_path_that_workers_cannot_see(client, write, monkeypatch):
    folder = write([fetch("")])
    found = sources.find_sources([str(folder)])
    (folder / "log.jsonl").unlink()
    monkeypatch.setattr(scan, "find_sources", lambda paths: found)
    with pytest.raises(AuditError, match=r"worker .* cannot see .*log\.jsonl"):
        fetchaudit.scan(folder, out="out", client=client)


def test_a_missing_extra_gives_the_install_command(cli, closed_port, monkeypatch):
    def no_s3fs(protocol, **_):
        raise ImportError(protocol)

    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "pip install '.[cluster]'" in cli("scan", SAMPLES, "--scheduler", f"127.0.0.1:{closed_port}").err
    monkeypatch.setattr(files.fsspec, "filesystem", no_s3fs)
    assert "pip install '.[s3]'" in cli("scan", "s3://logs/sample").err


@pytest.mark.parametrize("failure", [OSError(5, "SlowDown"), ClientPayloadError("the transfer broke off")])
@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz"])
def test_a_failed_download_is_no_fact_about_a_log(cli, s3, monkeypatch, failure, name):
    def fail(*_):
        raise failure

    content = jsonl([fetch("")])
    s3.put_object(Bucket="logs", Key=f"flaky/{name}", Body=gzip.compress(content) if name.endswith("gz") else content)
    with monkeypatch.context() as patch:
        patch.setattr("s3fs.core.S3File._fetch_range", fail)
        code, _, err = cli("scan", f"s3://logs/flaky/{name}")
    assert (code, name in err, "bug" in err) == (2, True, False)
    assert verdicts(fetchaudit.scan(f"s3://logs/flaky/{name}", out="fetchaudit-out")) == ["EMPTY_SHELL"]


@pytest.mark.parametrize("path", ["s3://logs/wal", "s3://logs/wal/c.db"])
def test_rows_in_a_write_ahead_log_are_found_by_a_rescan(s3, path):
    with closing(sqlite3.connect("c.db", isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE pages (url, body)")
        for count in (1, 2):
            database.execute("INSERT INTO pages VALUES (?, '')", [f"https://a.example/{count}"])
            for name in ("c.db", "c.db-wal"):
                s3.put_object(Bucket="logs", Key=f"wal/{name}", Body=Path(name).read_bytes())
            assert len(verdicts(fetchaudit.scan(path, out="out"))) == count


def test_a_saved_page_has_the_time_of_its_object(s3):
    s3.put_object(Bucket="logs", Key="saved/a.example/p.html", Body=b"")
    assert fetchaudit.scan("s3://logs/saved").verdicts.collect()["ts"].null_count() == 0


def test_a_lock_in_a_bucket_is_waited_for_until_its_holder_dies(s3, monkeypatch):
    monkeypatch.setattr(publishing, "RENEWAL_SECONDS", 0.1)
    monkeypatch.setattr(publishing, "LEASE_SECONDS", 1)
    s3.put_object(Bucket="logs", Key="locked/lock", Body=b"left by a kill")
    events = []

    def work():
        with publishing.locked("s3://logs/locked/lock"):
            events.append("in")
            time.sleep(0.3)
            events.append("out")

    with ThreadPoolExecutor() as pool:
        for done in [pool.submit(work) for _ in range(2)]:
            done.result()
    assert events == ["in", "out"] * 2


@pytest.mark.parametrize(
    ("lost", "said"), [("workers", "lost all its workers"), ("scheduler", "lost the Dask scheduler")]
)
def test_a_cluster_that_goes_away_is_named(monkeypatch, lost, said):
    monkeypatch.setattr(cluster_module, "_PATIENCE_SECONDS", 0.3)
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False},
    }
    with LocalCluster(n_workers=0, **options) as cluster, Client(cluster.scheduler_address) as own:
        workers = cluster_module.ClusterWorkers(own, None)
        if lost == "scheduler":
            threading.Timer(0.2, cluster.close).start()
        with pytest.raises(AuditError, match=said):
            workers.map(print, None, [1], "Reading")
