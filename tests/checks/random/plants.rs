//! Statements with a fault other than a race, and ones that only come close.

use fastrand::Rng;

use super::patterns::{condition, pick};

/// In each, `BAD` is 1 for the work-items that go wrong and 0 for the rest. `GUILTY` is 1 for all.
const ANYWHERE: &[&str] = &[
    "sum += out[BAD ? -1 - l : g];",
    "{ uint p[3] = {1, 2, 3}; p[l % 3 + 3 * BAD] = 4; sum += p[1]; }",
    "{ uint x = 1, *p = &x; { uint y = 2; if (BAD) p = &y; sum += *p; }\n    sum += *p; }",
    "sum += *(global ushort *)(in + 2 * g + BAD);",
    "sum += (*(global uint2 *)(in + 8 * g + 4 * BAD)).y;",
    "if (BAD) in[g] = 1;",
    "sum += INT_MAX - l + (l + BAD);",
    "sum += (long)(l + 1) * (BAD ? LONG_MIN : -1) - 1;",
    "sum += (uint)l % (1 - BAD);",
    "sum += (uchar)(255.5f + BAD);",
    "{ uint x; if (!BAD) x = l; out[g] = x; }",
    "{ uint p[4]; for (int i = BAD; i < 4; i++) p[i] = i; if (p[l % 2]) sum++; }",
    "{ uint4 v; v.xy = 1; if (!BAD) v.z = 2; sum += in[v.wzyx.y & 1]; }",
    "if (!BAD) fresh[g] = 1;\n    out[g] = fresh[g];",
    "{ ushort2 v; v.x = l; if (BAD) v.y += (ushort)2;\n    ((global ushort2 *)fresh)[g] = v; }",
    "{ ushort2 v[2]; v[l & 1].x = l; if (BAD) v[l & 1].y *= (ushort)3;\n    \
     ((global ushort2 *)fresh)[g] = v[l & 1]; }",
    "{ int p[2] = {0}; p[l & 1] = l * 1e30f;\n    sum += p[(l + !BAD) & 1]; }",
    "{ struct { uint a[2], b; } s = {0}; s.a[l % 2 + 2 * BAD] = 1; sum += s.b; }",
    "sum += ((global uint *)in)[g + ((ulong)BAD << 62)];",
    "{ uint x = 0, *p = &x; for (int i = 0; i < 2 + l % 2; i++) { uint y = i;\n    \
     sum += *p; if (BAD) p = &y; } }",
    "{ global uchar *p[2] = {in - 9, in - 9}; sum += p[l & 1][9 - BAD]; }",
    "if (BAD) __builtin_trap();",
];
const IN_A_GROUP: &[&str] = &[
    "sum += fixed[l + N * BAD].x;",
    "if (!BAD) barrier(0);",
    "barrier(BAD ? CLK_LOCAL_MEM_FENCE : 0);",
    "{ barrier(CLK_LOCAL_MEM_FENCE); event_t e = async_work_group_strided_copy(\n    \
     (local uchar *)partly, in, 0, w % 2 + !GUILTY, 0); wait_group_events(1, &e); }",
    "for (int i = 0; i < 1 + BAD; i++) barrier(0);",
    "if (!BAD) partly[l] = 1; barrier(CLK_LOCAL_MEM_FENCE);\n    \
     out[g] = partly[N - 1 - l]; barrier(CLK_LOCAL_MEM_FENCE);",
];

fn template(rng: &mut Rng, cooperates: bool) -> &'static str {
    let in_a_group = if cooperates { IN_A_GROUP } else { &[] };
    pick(rng, &[ANYWHERE, in_a_group].concat())
}

/// A statement that is likely to be at fault.
pub fn fault(rng: &mut Rng, cooperates: bool) -> String {
    if rng.u32(0..4) == 0 {
        return partly_written_bits(rng);
    }
    let template = template(rng, cooperates).replace("GUILTY", "1");
    template.replace("BAD", &format!("({})", condition(rng)))
}

pub fn near_miss(rng: &mut Rng, cooperates: bool) -> String {
    template(rng, cooperates).replace("GUILTY", "0").replace("BAD", "(l >= N)")
}

/// Computes with a word of which only some bits were written, and uses one bit of the result.
fn partly_written_bits(rng: &mut Rng) -> String {
    // Operands are hidden behind a loaded zero, and no step bounds its result as `min` does: where
    // the JIT can prove that high bits are 0, it rightly calls them defined, beyond the rules.
    const STEPS: &[&str] = &[
        "x & K",
        "x | K",
        "x ^ K",
        "~x",
        "-x",
        "x + K",
        "K - x",
        "x * K",
        "x << K",
        "x >> K",
        "(int)x >> K",
        "rotate(x, K)",
        "(char)x",
        "(ushort)x",
        "(ulong)x << 20 >> 24",
        "x == K",
        "x < K",
        "max(x, K)",
        "select(x, K, (uint)l & 1)",
        "bitselect(x, K, 0xff00ffu)",
        "as_uint(as_uchar4(x).wzxy)",
        "as_uint(as_float(x & 0xffffff) + 1)",
    ];
    let unwritten = rng.u32(1..256) << rng.u32(0..25);
    let mut text = format!("{{ uint x, zero = *(global uint *)in; x &= {unwritten:#x}u ^ zero;");
    for _ in 0..rng.u32(1..4) {
        let constant = format!("{:#x}u", rng.u32(..) >> rng.u32(0..32));
        let operand = pick(rng, &[&*constant, &*constant, "(uint)l", "(uint)w"]);
        text += &format!(" x = {};", pick(rng, STEPS).replace('K', &format!("({operand} ^ zero)")));
    }
    let usage = pick(rng, &["out[g] = x;", "if (x) sum++;", "sum += in[x];"]);
    format!("{text} x = x >> {} & 1; {usage} }}", rng.u32(0..32))
}
