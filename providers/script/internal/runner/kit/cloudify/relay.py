"""Calls to Damper, made as the ctx command makes them."""

import json
import os
import shutil
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

_CALLS = Path(os.path.abspath(__file__)).parents[2] / "calls"
_lock = threading.RLock()


def ask(*args: Any) -> Any:
    """Sends each argument as JSON, and returns the answer."""
    return json.loads(send("-j", *("@" + json.dumps(arg, allow_nan=False) for arg in args)))


def send(*words: str) -> str:
    """Returns what the ctx command would print."""
    name = str(os.getpid())
    call, done, text, file = (_CALLS / (name + suffix) for suffix in ("", ".done", ".text", ".file"))
    with _lock:
        try:
            call.write_bytes(b"".join(os.fsencode(word) + b"\0" for word in (name, str(len(words))) + words))
            os.mkfifo(done)
            for path in call, done:
                path.chmod(0o666)
            with done.open("r+b", buffering=0) as signal:
                (_CALLS / "queue").write_text(name + "\n")
                outcome = signal.readline().strip()
            answer = text.read_bytes().decode("utf-8", "surrogateescape") if outcome else "no answer from Damper"
            if outcome == b"save":
                shutil.copyfile(file, answer)
            elif outcome != b"print":
                raise RuntimeError(answer)
            return answer
        finally:
            for path in call, done, text, file:
                with suppress(FileNotFoundError):
                    path.unlink()
