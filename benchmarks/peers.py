"""Generators that anyone can install, each run in a process of its own so that it can be given up on."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from importlib.metadata import version

import numpy as np

import cagen_py

from .harness import Record, timed


def _coverwise(levels: list[int], strength: int) -> list[list[int]]:
    import coverwise

    parameters = {f"p{column}": list(range(count)) for column, count in enumerate(levels)}
    tests = coverwise.generate(parameters=parameters, strength=strength)["tests"]
    return [[int(test[name]) for name in parameters] for test in tests]


def _covertable(levels: list[int], strength: int) -> list[list[int]]:
    import covertable

    return list(covertable.make([list(range(count)) for count in levels], strength=strength))


PEERS: dict[str, Callable[[list[int], int], list[list[int]]]] = {
    "coverwise": _coverwise,
    "covertable": _covertable,
}


def measure(peer: str, model: cagen_py.Model, strength: int, limit: float) -> Record:
    """Return a peer's verified rows and its time without start-up, or else why there are none."""
    command = [sys.executable, "-m", __name__, peer, json.dumps(model.levels), str(strength)]
    record = {"version": version(peer)}
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True, start_new_session=True) as process:
        try:
            output, errors = process.communicate(timeout=limit)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)  # coverwise starts a program of its own.
            return record | {"failure": f"over {limit:g} s"}
    if process.returncode:
        return record | {"failure": "refused", "cause": errors.splitlines()[-1][:200]}
    rows, seconds = json.loads(output)
    if not cagen_py.verify(model, np.array(rows, np.int64).reshape(-1, len(model.levels)), strength):
        return record | {"failure": "incomplete"}
    return {**record, "rows": len(rows), "seconds": round(seconds, 4)}


if __name__ == "__main__":
    generate = PEERS[sys.argv[1]]
    generate([2, 2], 2)
    print(json.dumps(timed(lambda: generate(json.loads(sys.argv[2]), int(sys.argv[3])))))
