import json
import subprocess
import sys

from logs import ROOT

WRITERS = """
import os, signal, sys, threading
from fetchaudit import Gate, Ledger
from scripts.synthetic import pages

gate, ledger, page = Gate(log=sys.argv[1]), Ledger(), pages.article(1, 12_000)

def write(name):
    for number in range(10):
        ledger.fetched(name, gate.check(page, f"https://site.example/{name}/{number}"))

write("first")
threads = [threading.Thread(target=write, args=(f"thread{n}",)) for n in range(3)]
for thread in threads:
    thread.start()
for n in range(3):
    if not os.fork():
        signal.alarm(30)  # a child that hangs must not outlive the test
        write(f"child{n}")
        os._exit(0)
for n in range(3):
    os.wait()
"""


def test_threads_and_processes_forked_among_them_share_a_log(tmp_path):
    subprocess.run([sys.executable, "-c", WRITERS, tmp_path / "log.jsonl"], cwd=ROOT, check=True, timeout=60)
    urls = [json.loads(line)["url"] for line in (tmp_path / "log.jsonl").read_bytes().splitlines()]
    assert len(set(urls)) == len(urls) == 70
