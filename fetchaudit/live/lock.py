"""The lock around whatever a gate or a ledger remembers."""

import os
import pickle
import threading

# One for all, so that none has to be pickled. It is not held while a body is judged.
LOCK = threading.RLock()

if hasattr(os, "register_at_fork"):
    # A child must inherit neither half an update nor a lock held by a thread that it does not have.
    os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)


class Shared:
    """A base for objects that can be pickled or copied while other threads are changing them."""

    def __getstate__(self) -> bytes:
        with LOCK:
            return pickle.dumps(vars(self))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(pickle.loads(state))
