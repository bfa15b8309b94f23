"""A worker process: it reads one job a line from its standard input, runs it, and answers with a line.

Outputs are written under temporary names and renamed only when all are complete, so that no fault leaves a
half-written result.
"""

import ctypes
import gc
import importlib
import inspect
import json
import os
import queue
import signal
import sys
import threading
import traceback
import uuid
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import validate_call
from threadpoolctl import threadpool_limits

from pipeline.io import folder, storage
from pipeline.workflow.failures import cause
from pipeline.workflow.orders import Order
from pipeline.workflow.records import Record, stamp

IDLE_S = 1


def run(order: Order, outputs: Mapping[str, str], threads: int, is_wanted: Callable[[], bool]) -> None:
    """Call the ordered function in the output folder, and put its results in place if still wanted."""
    function = _load(order.function)
    inputs = {
        path: _stamp(Path(path).absolute(), Path(path).stat().st_ctime_ns) for path in order.input_paths
    }
    record = Record(order.function, order.wildcards, order.depends_on, inputs, {})
    partial = {}
    for key, name in outputs.items():
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        for abandoned in path.parent.glob(f".partial-{'?' * 32}-{path.name}"):
            folder.remove(abandoned)
        partial[key] = path.with_name(f".partial-{uuid.uuid4().hex}-{path.name}")
    offered = {**order.settings, **order.wildcards, **order.inputs, **partial, "threads": threads}
    wanted = inspect.signature(function).parameters
    try:
        _use_threads(threads)
        with storage.recording(order.settings, seed=order.seed, made_from=record.digest):
            function(**{key: value for key, value in offered.items() if key in wanted})
        for key, path in partial.items():
            if not path.exists():
                raise RuntimeError(f"{order.function} did not write {outputs[key]}")
            if path.is_dir():
                folder.record_contents(path)
        stamps = {name: stamp(partial[key]) for key, name in outputs.items()}
        if is_wanted():
            # First, so that no result is ever without a record. One that lacks its results is not current.
            replace(record, outputs=stamps).save(Path(), order.name)
            for key, name in outputs.items():
                if shelter := folder.take_down(Path(), name):
                    print(f"Your files in {name} are now in {shelter.absolute()}")
                partial[key].replace(name)
    finally:
        for path in partial.values():
            folder.remove(path)


@cache
def _stamp(path: Path, changed_ns: int) -> str:
    """Once for each input, since every subject's job may read the same large folder."""
    return stamp(path)


@cache
def _load(function: str) -> Callable[..., Any]:
    module, name = function.split(":")
    gc.disable()  # imports make only long-lived objects
    try:
        return validate_call(getattr(importlib.import_module(f"pipeline.workflow.jobs.{module}"), name))
    finally:
        gc.freeze()
        gc.enable()


def _use_threads(threads: int) -> None:
    import numba

    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
    threadpool_limits(threads, user_api="blas")
    for library in ("OMP", "OPENBLAS", "MKL"):  # for those that the job has yet to load
        os.environ[f"{library}_NUM_THREADS"] = str(threads)


def _carry_out(request: dict[str, Any]) -> None:
    """Run a job, with all that it prints going to its log."""
    os.chdir(request["output"])
    with Path(request["log"]).open("w") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    with warnings.catch_warnings():  # so that each job's log has its own
        is_wanted = Path(request["snapshot"]).exists
        run(Order(**request["order"]), request["outputs"], request["threads"], is_wanted)


def _next_request(requests: "queue.SimpleQueue[str]") -> str:
    """An idle worker gives back the memory that it has kept for the next job."""
    with suppress(queue.Empty):
        return requests.get(timeout=IDLE_S)
    if sys.platform == "linux":
        with suppress(AttributeError):  # only glibc keeps any
            ctypes.CDLL(None).malloc_trim(0)
    return requests.get()


def main(functions: list[str]) -> None:
    requests: queue.SimpleQueue[str] = queue.SimpleQueue()
    incoming, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w", buffering=1)
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1):
        os.dup2(nothing, stream)

    def listen() -> None:
        for line in incoming:
            requests.put(line)
        os.killpg(0, signal.SIGTERM)  # the run is over or was killed; end any process of a job's too

    threading.Thread(target=listen, daemon=True).start()
    for function in functions:
        with suppress(Exception):  # the job that needs it fails, and has a log
            _load(function)

    def answer(failure: str) -> None:
        answers.write(json.dumps(failure) + "\n")

    while True:
        try:
            _carry_out(json.loads(_next_request(requests)))
        except (Exception, SystemExit) as error:
            with suppress(OSError):
                traceback.print_exc()
            answer(cause(error))
            signal.pause()  # until stopped: after a failed write, freeing HDF5's objects can crash
        answer("")


if __name__ == "__main__":
    main(sys.argv[1:])
