import importlib.metadata
import re
import subprocess
import sys

import pytest

CONFTEST = """
import numpy as np, pyopencl as cl, pytest

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
source = "kernel void k(global int *p) {\\n  p[get_global_id(0)] = 1;\\n}"
kernel = cl.Program(context, source).build().k

@pytest.fixture
def launch():
    return lambda items: kernel(queue, (items,), None, cl.Buffer(context, 0, 16))
"""

TESTS = """
import subprocess, sys, numpy as np, pytest, refkern

def test_sound(launch): launch(4)
def test_first(launch): launch(5)
def test_again(launch): launch(5)
def test_never_waits(launch): launch(1 << 20)
def test_sound_afterwards(launch): launch(4)

@pytest.mark.refkern_allow("out-of-bounds")
def test_allowed(launch): launch(5)

@pytest.mark.xfail
def test_expected_to_fail(launch):
    launch(5)
    assert False

def test_package():
    refkern.run("kernel void k(global int *p) { *p = get_global_id(0); }", 2, np.zeros(1, "i4"))

def test_package_in_a_child():
    code = "import test_it; test_it.test_package()"
    subprocess.run([sys.executable, "-c", code], check=True)
"""

OF_PACKAGE = {"package", "package_in_a_child"}


def run_pytest(folder, *flags):
    (folder / "conftest.py").write_text(CONFTEST)
    (folder / "test_it.py").write_text(TESTS)
    is_installed = importlib.metadata.entry_points(group="pytest11", name="refkern")
    plugin = [] if is_installed else ["-p", "refkern.pytest_plugin"]
    command = [sys.executable, "-m", "pytest", *plugin, "--refkern", "-rA", *flags]
    output = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False).stdout
    outcomes = re.findall(r"^([A-Z]+) test_it.py::test_(\w+)", output, re.MULTILINE)
    assert len(outcomes) == 9, output
    return {name for outcome, name in outcomes if outcome == "FAILED"}, output


@pytest.mark.parametrize("flags", [[], ["-n", "2"]])
def test_each_test_with_a_finding_fails(tmp_path, flags):
    failed, output = run_pytest(tmp_path, *flags)
    assert failed == {"first", "again", "never_waits", "expected_to_fail"} | OF_PACKAGE
    assert "p[get_global_id(0)] = 1;" in output and "global size [5]" in output


def test_a_known_finding_fails_none(tmp_path):
    (tmp_path / "known.toml").write_text('[[finding]]\nkind = "out-of-bounds"\nsource = "p[*"')
    assert run_pytest(tmp_path, "--refkern-known=known.toml")[0] == OF_PACKAGE
