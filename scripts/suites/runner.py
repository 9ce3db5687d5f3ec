"""Runs jobs on a platform, several at once."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor

from model import Job
from platforms import Platform
from store import Store


class Runner:
    def __init__(self, platform: Platform, store: Store) -> None:
        self._platform = platform
        self._store = store
        self._running: set[int] = set()
        self._stopping = False

    def run(self, jobs: list[Job], at_once: int) -> None:
        with ThreadPoolExecutor(at_once) as pool:
            try:
                for done, _ in enumerate(pool.map(self._run_one, jobs), 1):
                    if done % 50 == 0 or done == len(jobs):
                        print(f"{self._platform.name}: {done} of {len(jobs)}", file=sys.stderr)
            finally:
                self._stopping = True
                pool.shutdown(wait=False, cancel_futures=True)
                for group in list(self._running):
                    _kill(group)

    def _run_one(self, job: Job) -> None:
        log, findings = self._store.file(job.name, ".log"), self._store.file(job.name, ".jsonl")
        findings.unlink(missing_ok=True)
        command = job.command + (job.when_checked if self._platform.name == "checked" else [])
        with log.open("wb") as output, tempfile.TemporaryDirectory() as scratch:
            process = subprocess.Popen(
                self._platform.launcher([f"--findings={findings}"]) + command,
                cwd=job.folder or scratch,
                env={**os.environ, **self._platform.environment, **job.environment},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            cpu_s = self._wait(process, job.time_limit_s)
        if self._stopping:
            return
        judged = job.judge(log.read_text(errors="replace"))
        tests = {job.name: judged} if isinstance(judged, str) else dict(judged)
        # A job that was cut short may have passed every test that it reached.
        if not tests or not 0 <= process.returncode < 128:
            tests[job.name] = "fail"
        self._store.save(job.name, tests, cpu_s)

    def _wait(self, process: subprocess.Popen[bytes], time_limit_s: float) -> float:
        """Gives the CPU time of the process and its children."""
        self._running.add(process.pid)
        timer = threading.Timer(time_limit_s, _kill, [process.pid])
        timer.start()
        _, status, usage = os.wait4(process.pid, 0)
        timer.cancel()
        self._running.remove(process.pid)
        process.returncode = os.waitstatus_to_exitcode(status)
        return usage.ru_utime + usage.ru_stime


def _kill(group: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)
