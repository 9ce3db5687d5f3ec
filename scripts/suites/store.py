"""Results on disk, so that a run can be stopped and taken up again."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from urllib.parse import quote

from model import Status


@dataclass(frozen=True)
class Result:
    job: str
    tests: dict[str, Status]
    findings: list[str]
    """The kinds found, once each."""
    cpu_s: float


@dataclass(frozen=True)
class Store:
    """One platform's results: for each job its output, its findings and last its `Result`."""

    folder: Path

    def file(self, job: str, suffix: str) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder / (quote(job, safe="/ +").replace("/", "@") + suffix)

    def save(self, result: Result) -> None:
        partial = self.file(result.job, ".partial")
        partial.write_text(json.dumps(asdict(result)))
        partial.replace(self.file(result.job, ".json"))

    def load(self) -> dict[str, Result]:
        results = (Result(**json.loads(file.read_text())) for file in self.folder.glob("*.json"))
        return {result.job: result for result in results}
