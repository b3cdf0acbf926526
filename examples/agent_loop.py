"""An agent loop that will not answer from a page that it never read: python examples/agent_loop.py URL"""

import sys
import time

import httpx

from fetchaudit import Gate, Ledger


def summarise(page: str) -> str:
    """Stands for the call to a model."""
    return f"a summary of {len(page):,} characters"


def answer(url: str, attempts: int = 3, pause: float = 1.0) -> str:
    gate, ledger = Gate(), Ledger()
    for attempt in range(attempts):
        time.sleep(pause * attempt)
        result = gate.check(httpx.get(url, follow_redirects=True))
        ledger.fetched("page", result)
        fact = ledger.derive("answer", ["page"])
        if fact.confirmed:
            return f"Answered from {summarise(result.observation)}"
        print(f"Blocked by {', '.join(fact.blocked_by)}: {result.observation}")
    return "No answer: the page could not be read"


if __name__ == "__main__":
    print(answer(sys.argv[1]))
