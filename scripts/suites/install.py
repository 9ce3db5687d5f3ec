"""Fetches the suites and the peers."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from model import SetUpError


def call(
    command: Sequence[str | Path],
    folder: Path | None = None,
    variables: Mapping[str, str] | None = None,
) -> str:
    """Runs a step of an installation, which is silent unless it fails, and gives its output."""
    environment = {**os.environ, **(variables or {})}
    try:
        return subprocess.run(
            command, cwd=folder, env=environment, check=True, capture_output=True, text=True
        ).stdout
    except FileNotFoundError:
        raise SetUpError(f"{command[0]} is needed, and is not installed") from None
    except subprocess.CalledProcessError as error:
        raise SetUpError(f"{error}\n{error.stdout}{error.stderr}") from None


def once(folder: Path, install: Callable[[], object]) -> None:
    """Installs into `folder`, unless an earlier run finished doing so."""
    stamp = folder / ".installed"
    if not stamp.exists():
        print(f"Installing {folder.name}", file=sys.stderr)
        folder.mkdir(parents=True, exist_ok=True)
        install()
        stamp.touch()


def system_packages(*names: str) -> None:
    """Installs those of these Debian packages that the system lacks."""
    try:
        call(["dpkg", "--status", *names])
    except SetUpError:
        _apt("update")
        _apt("install", "--no-install-recommends", *names)


def unpack_package(name: str, folder: Path, patterns: Sequence[str]) -> None:
    """Takes some files out of a Debian package that is too large to install."""
    with tempfile.TemporaryDirectory() as scratch:
        download = ["apt-get", "download", name]
        try:
            call(download, Path(scratch))
        except SetUpError:
            _apt("update")
            call(download, Path(scratch))
        script = 'dpkg-deb --fsys-tarfile "$0" | tar --extract --wildcards "$@"'
        package = next(Path(scratch).glob("*.deb"))
        call(["bash", "-o", "pipefail", "-c", script, package, *patterns], folder)


def python_packages(environment: Path, *requirements: str) -> list[str | Path]:
    """Makes a virtual environment with these packages, and gives the command of its pip."""
    call([sys.executable, "-m", "venv", environment])
    pip: list[str | Path] = [environment / "bin/python", "-m", "pip"]
    call([*pip, "install", *requirements])
    return pip


def conda_package(specification: str, prefix: Path) -> None:
    call(["micromamba", "create", "--yes", "-p", prefix, "-c", "conda-forge", specification])


def _apt(*arguments: str) -> None:
    as_root = [] if os.geteuid() == 0 else ["sudo", "-n"]
    call([*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "-y", *arguments])
