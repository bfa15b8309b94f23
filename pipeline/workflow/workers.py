"""Worker processes that outlive a job, since most jobs take less time than importing MNE and numba.

Snakemake still decides what runs and when. Its shell command (`submit.py`) only passes the job, through a
socket in a private folder, back to the Snakemake process that started it, which lends it a worker.
"""

import atexit
import json
import os
import shlex
import shutil
import signal
import socketserver
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pipeline.workflow.failures import OUT_OF_MEMORY

_KEEP_FREED_MEMORY = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_TRIM_THRESHOLD_": str(2**31 - 1),
}
"""glibc otherwise returns each large array to the system, and getting it back can take half a job's time."""

_idle: list["subprocess.Popen[str]"] = []
_alive: set["subprocess.Popen[str]"] = set()
_stopped = threading.Event()


def _start(*functions: str) -> "subprocess.Popen[str]":
    worker = subprocess.Popen(
        [sys.executable, "-P", "-u", "-m", "pipeline.workflow.job", *functions],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        process_group=0,
        # Each job sets its own counts. numba's can only be lowered, and BLAS starts faster with one.
        env={key: value for key, value in os.environ.items() if key != "NUMBA_NUM_THREADS"}
        | {"OPENBLAS_NUM_THREADS": "1", **_KEEP_FREED_MEMORY},
    )
    _alive.add(worker)
    return worker


def start_early(*functions: str) -> None:
    """Have a worker load these job functions while Snakemake itself is loading."""
    _idle.append(_start(*functions))


def _stop(worker: "subprocess.Popen[str]") -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(worker.pid, signal.SIGTERM)
    worker.wait()
    _alive.discard(worker)


@atexit.register
def stop_all() -> None:
    """End every worker, busy or not, and start no more."""
    _stopped.set()
    for worker in list(_alive):
        _stop(worker)


def carry_out(request: dict[str, Any]) -> str:
    """Run a job in a worker, and give the cause if it fails."""
    if _stopped.is_set():
        return "The run was interrupted."
    try:
        worker = _idle.pop()
    except IndexError:
        worker = _start()
    assert worker.stdin and worker.stdout
    with suppress(BrokenPipeError):
        print(json.dumps(request), file=worker.stdin, flush=True)
    if not (line := worker.stdout.readline()):
        _stop(worker)
        return f"A job was stopped (status {worker.returncode}), perhaps out of memory. {OUT_OF_MEMORY}"
    if failure := json.loads(line):
        _stop(worker)
    else:
        _idle.append(worker)
    return str(failure)


class Desk:
    """Takes jobs from shell commands, and has `serve` run each in a thread and say if it succeeded."""

    def __init__(self, serve: Callable[[dict[str, Any], Path], bool]):
        class Handler(socketserver.StreamRequestHandler):
            def handle(self) -> None:
                job, log = self.rfile.read().split(b"\0")
                succeeded = serve(json.loads(job), Path(os.fsdecode(log)).absolute())
                with suppress(OSError):  # the command was interrupted
                    self.wfile.write(b"0" if succeeded else b"1")

        class Server(socketserver.ThreadingUnixStreamServer):
            daemon_threads = True
            request_queue_size = 1024

        # A socket's path may have only about 100 bytes.
        private = tempfile.mkdtemp(dir=None if len(os.fsencode(tempfile.gettempdir())) < 70 else "/tmp")
        atexit.register(shutil.rmtree, private, ignore_errors=True)
        self._address = f"{private}/jobs"
        threading.Thread(target=Server(self._address, Handler).serve_forever, daemon=True).start()

    def command(self, job: dict[str, Any]) -> str:
        """The shell command that brings a job here, but for its last word: the path of the log."""
        script = str(Path(__file__).with_name("submit.py"))
        return shlex.join([sys.executable, "-I", "-S", script, self._address, json.dumps(job)])
