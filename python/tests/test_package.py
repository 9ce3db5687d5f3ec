import os
import re
import runpy
import signal
import threading
from pathlib import Path

import numpy as np
import pytest

import refkern

ADD = "kernel void k(global int *y, global const int *x) { y[get_global_id(0)] += x[get_global_id(0)]; }"


def kinds(report):
    return [finding.kind for finding in report.findings]


def test_the_guide_is_true(tmp_path, monkeypatch):
    guide = (Path(__file__).parents[2] / "docs/python.md").read_text()
    blocks = re.findall(r"```python\n(.*?)```", guide, re.DOTALL)
    assert len(blocks) == 3
    monkeypatch.chdir(tmp_path)
    (tmp_path / "guide.py").write_text("\n".join(blocks))
    runpy.run_path(str(tmp_path / "guide.py"))


def test_the_kernel_sees_the_array_itself():
    address = np.zeros(1, np.uint64)
    refkern.run("kernel void k(global ulong *p) { *p = (ulong)p; }", 1, address)
    assert address[0] == address.ctypes.data


def test_a_view_has_its_own_bounds():
    whole = np.zeros(8, np.int32)
    assert "out-of-bounds" in kinds(refkern.run(ADD, 5, whole[:4], np.ones(5, np.int32)))


def test_overlapping_arrays_race():
    whole = np.ones(9, np.int32)
    assert kinds(refkern.run(ADD, 8, whole[1:], whole[:8])) == ["data-race"]
    assert refkern.judge(ADD, 9, whole, whole, results={0: 2 * whole}).verdict == "agrees"


def test_a_read_only_array_is_never_written():
    frozen = np.frombuffer(bytes(16), np.int32)
    assert kinds(refkern.run(ADD, 4, frozen, np.ones(4, np.int32))) == ["const-write"]
    assert not frozen.any()


def test_numpy_s_alignment_is_no_fault_of_the_kernel_s():
    source = "kernel void k(global float16 *p) { p[get_global_id(0)] += 1; }"
    whole = np.zeros(48, np.float32)
    start = 1 if whole.ctypes.data % 64 == 0 else 0
    assert kinds(refkern.run(source, 2, whole[start : start + 32])) == []
    assert whole.sum() == whole[start : start + 32].sum() == 32


def test_every_sort_of_argument():
    source = """
    typedef struct { int a; float b; } Pair;
    kernel void k(global float *out, float3 v, Pair s, long n, local int *t, global int *none) {
        t[0] = none == 0;
        out[0] = v.z + s.a + s.b + n + t[0] + SIX;
        printf("%ld", n);
    }"""
    out, pair = np.zeros(1, np.float32), np.array([(20, 0.5)], "i4,f4")[0]
    vector = np.array([1, 2, 300], np.float32)
    report = refkern.run(
        source, 1, out, vector, pair, -7, refkern.Local(4), None, options="-DSIX=6"
    )
    assert (out[0], report.output, report.findings) == (320.5, "-7", [])


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        (np.zeros(4), "float64"),
        (np.zeros(4, np.float32), "float32"),
        (np.zeros(4, np.longdouble), "float128"),
        (np.zeros(8, np.int32)[::2], "contiguous"),
        (np.zeros(4, ">i4"), ">i4"),
        ([1, 2], "list"),
        (3, "must be an array"),
    ],
)
def test_a_wrong_argument_is_named(argument, message):
    with pytest.raises(refkern.ArgumentError, match=f"argument 1.*{message}"):
        refkern.run(ADD, 4, np.zeros(4, np.int32), argument)


def test_a_compile_error_has_the_compiler_s_message(tmp_path):
    with pytest.raises(refkern.CompileError, match="nothing"):
        refkern.run("kernel void k() { nothing = 1; }", 1)
    (tmp_path / "k.toml").write_text('global = [1]\nsource = "kernel void k() { nothing = 1; }"')
    with pytest.raises(refkern.CompileError, match="nothing"):
        refkern.Case(tmp_path / "k.toml").run()


def test_ctrl_c_stops_a_launch():
    source = "kernel void k(volatile global int *p) { p[1] = 1; while (p[0] == 0) {} }"
    flags = np.zeros(2, np.int32)

    def interrupt():
        while not flags[1]:
            pass
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        refkern.run(source, 1, flags)
    assert kinds(refkern.run(source, 1, flags, timeout=0.05)) == ["timeout"]


def test_results_may_have_another_order_in_memory():
    source = "kernel void k(global int *p) { p[get_global_id(0)] *= 2; }"
    before = np.asfortranarray(np.arange(6, dtype=np.int32).reshape(2, 3))
    after = np.ascontiguousarray(2 * before)
    assert refkern.judge(source, 6, before, results={0: after}).verdict == "agrees"


def test_a_device_is_judged():
    arrays = [np.arange(4, dtype=np.int32) for _ in range(2)]
    assert refkern.judge(ADD, 4, *arrays, device="interpreter").verdict == "agrees"
    assert refkern.judge(ADD, 5, *arrays, device="interpreter").verdict == "undefined"
    with pytest.raises(refkern.Error, match="no such device"):
        refkern.judge(ADD, 4, *arrays, device="no such device")
