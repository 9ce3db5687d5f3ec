"""Writes a case whose kernel has many lines, each one integer statement, to time compiling.

Usage: large_kernel.py LINES [--branches] > case.toml
With --branches, every fourth line is a divergent branch with a gather.
"""

import argparse

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("lines", type=int)
parser.add_argument("--branches", action="store_true")
args = parser.parse_args()

print("global = [256]\nsource = '''\nkernel void k(global uint *y, global const uint *x) {")
print("  size_t i = get_global_id(0);\n  uint v0 = x[i], v1 = i, v2 = 1, v3 = 2;")
for line in range(args.lines):
    own, left, right = (f"v{(line + step) % 4}" for step in range(3))
    if args.branches and line % 4 == 3:
        print(f"  if ({left} & {1 << line % 13}) {own} += x[{right} & 255];")
    else:
        print(f"  {own} = ({own} + {left}) * {2 * line + 3}u ^ {right} >> {line % 31 + 1};")
print("  y[i] = v0 ^ v1 ^ v2 ^ v3;\n}\n'''")
for _ in "yx":
    print('[[arg]]\ntype = "uint32"\nlen = 256\niota = true')
