"""Results on disk, so that a run can be stopped and taken up again."""

import json
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from model import Finding, Status


@dataclass(frozen=True)
class Result:
    job: str
    tests: dict[str, Status]
    findings: list[Finding]
    cpu_s: float


@dataclass(frozen=True)
class Store:
    """One platform's results: for each job its output, its findings and last its statuses."""

    folder: Path

    def file(self, job: str, suffix: str) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder / (quote(job, safe="/ +").replace("/", "@") + suffix)

    def save(self, job: str, tests: dict[str, Status], cpu_s: float) -> None:
        partial = self.file(job, ".partial")
        partial.write_text(json.dumps({"job": job, "tests": tests, "cpu_s": cpu_s}))
        partial.replace(self.file(job, ".json"))

    def load(self) -> dict[str, Result]:
        saved = (json.loads(file.read_text()) for file in self.folder.glob("*.json"))
        return {
            each["job"]: Result(
                each["job"], each["tests"], self._findings(each["job"]), each["cpu_s"]
            )
            for each in saved
        }

    def _findings(self, job: str) -> list[Finding]:
        file = self.file(job, ".jsonl")
        records = map(json.loads, file.read_bytes().splitlines() if file.exists() else [])
        found = {
            Finding(
                record["kind"],
                record["kernel"] or "",
                tuple(location["text"].strip() for location in record["locations"]),
            )
            for record in records
            if record["record"] == "finding"
        }
        return sorted(found)
