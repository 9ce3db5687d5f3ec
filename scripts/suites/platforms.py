"""The implementations of OpenCL that a suite can run on."""

import hashlib
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import install
from model import SetUpError

OURS = ("fast", "checked")
PEERS = ("pocl", "intel", "oclgrind")


@dataclass(frozen=True)
class Platform:
    name: str
    launcher: Callable[[list[str]], list[str]]
    """What goes before a job's command, given its flags for `refkern exec`."""
    environment: Mapping[str, str] = field(default_factory=dict)


def open_platform(name: str, refkern: Path, like: Path | None, work: Path) -> Platform:
    if name in OURS:
        mode = ["--no-check"] if name == "fast" else []
        command = [str(refkern), "exec", *mode, *([f"--like={like}"] if like else [])]
        return Platform(name, lambda flags: [*command, *flags, "--"], {"REFKERN": str(refkern)})
    if name == "oclgrind":
        install.system_packages("oclgrind")
        return Platform(name, lambda _: ["oclgrind"])
    prefix = work / "peers" / name
    vendors = prefix / "etc/OpenCL/vendors"
    if not vendors.exists():
        install.conda_package("pocl-cpu=7.1" if name == "pocl" else "intel-opencl-rt", prefix)
    environment = {"OCL_ICD_VENDORS": str(vendors)}
    if name == "pocl":
        environment["POCL_CACHE_DIR"] = str(work / "peers/pocl-cache")
    else:
        environment["LD_LIBRARY_PATH"] = str(prefix / "lib")
    return Platform(name, lambda _: [], environment)


def build_of(refkern: Path, like: Path | None) -> str:
    """Tells builds and profiles apart, so that one's results never stand for another's."""
    if not refkern.is_file():
        raise SetUpError(f"{refkern} is missing: run `cargo build --release`, or give --refkern")
    if like and not like.is_file():
        raise SetUpError(f"{like} is missing")
    asked = subprocess.run([refkern, "icd"], capture_output=True, text=True, check=False)
    if asked.returncode != 0:
        raise SetUpError(asked.stderr)
    library = Path(asked.stdout.rstrip("\n"))
    files = [refkern, library, *([like] if like else [])]
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:12]
