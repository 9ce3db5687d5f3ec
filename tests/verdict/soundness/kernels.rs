//! Random kernels, heavy in floats, whose branches, loops and addresses depend on them.

use fastrand::Rng;
use refkern::{
    case::{Arg, Case, Source},
    ir::Scalar,
};

use super::{Setting, Tally, seeds, values};

const ITEMS: u64 = 24;
const GROUP: u64 = 8;

/// In a pattern, `F` stands for a float expression, `U` for an unsigned one, `C` for a condition,
/// `V` for a float variable, `W` for an unsigned one and `S` for statements; each follows a `$`.
const FLOATS: &[&str] = &[
    "($F + $F)",
    "($F - $F)",
    "($F * $F)",
    "($F * $F + $F)",
    "($F - $F * $F)",
    "(-($F * $F) + $V)",
    "($V * $V - $V * $V)",
    "($F / $F)",
    "(-$F)",
    "fma($F, $F, $F)",
    "mad($F, $F, $F)",
    "fabs($F)",
    "fmin($F, $F)",
    "fmax($F, $F)",
    "max($F, $F)",
    "clamp($F, (T)-1, (T)2)",
    "copysign($F, $F)",
    "sqrt(fabs($F))",
    "rsqrt($F)",
    "exp($F)",
    "log(fabs($F))",
    "sin($F)",
    "cospi($F)",
    "tan($F)",
    "tanh($F)",
    "atan2($F, $F)",
    "pow(fabs($F), $F)",
    "hypot($F, $F)",
    "floor($F)",
    "rint($F)",
    "fmod($F, $F)",
    "ldexp($F, (int)($U % 9) - 4)",
    "mix($F, $F, (T)0.25)",
    "step($F, $F)",
    "smoothstep((T)0, (T)3, $F)",
    "sign($F)",
    "dot(q, q.wzyx)",
    "length(q.xyz)",
    "q.y",
    "q.w",
    "normalize(q).x",
    "(T)half_exp((float)$F)",
    "(T)native_sin((float)$F)",
    "($C ? $F : $F)",
    "(T)($U % 64)",
    "(T)((float)$F * 0.1f)",
    "(T)((double)$F + 0.1)",
    "in[$U % 96]",
    "t[$U % 4]",
    "t[1]",
    "product($F, $F)",
    "ramp($F, $F)",
    "pair.x",
    "(*p)",
];
const UNSIGNEDS: &[&str] = &[
    "(uint)(int)$F",
    "(uint)convert_int_sat($F * (T)4)",
    "convert_uint_sat_rte($F)",
    "(uint)$C",
    "($U + $U)",
    "($U - $U)",
    "($U * $U)",
    "($U / $U)",
    "($U % $U)",
    "($U & $U)",
    "($U ^ $U)",
    "($U >> $U)",
    "min($U, $U)",
    "(uint)(char)$U",
    "(uint)signbit(fabs($F) - (T)1 > 0 ? 1.f : -1.f)",
    "(as_uint(fmin(fabs((float)$F), 9.f)) >> 20)",
    "pair.n",
];
const CONDITIONS: &[&str] = &[
    "($F < $F)",
    "($F >= $F)",
    "($V == $V)",
    "($F > 0)",
    "($V * $V + $V != fma($V, $V, $V))",
    "(a * b + c > fma(a, b, c))",
    "(a / b * b < a)",
    "(exp(c) < exp(c))",
    "(sqrt(b * b) == fabs(b))",
    "(isnan($F) != 0)",
    "($U < $U)",
    "($U % 2 == 0)",
    "($C && $C)",
    "($C || $C)",
    "(!$C)",
];
const STATEMENTS: &[&str] = &[
    "$V = $F;",
    "$V = $F;",
    "$V += $F;",
    "$V -= $V * $F;",
    "$V = $V * $V;",
    "$W = $U;",
    "$W += $U;",
    "a = -(b * c); d = a + $F;",
    "q = q * $F + q.yzwx;",
    "q.xz = (T2)($F, $F);",
    "t[$U % 4] = $F;",
    "t[1] = $V * $V; $V -= t[1];",
    "p = $C ? &a : t + 2;",
    "*p = $F;",
    "pair = (Pair){$F, $U};",
    "{ Pair other = pair; other.x *= $F; if ($C) pair = other; }",
    "mine[8 + $U % 4] = $F;",
    "$V = mine[8 + $U % 4];",
    "if ($C) { $S }",
    "if ($C) { $S } else { $S }",
    "if ($C) $V = $F;",
    "for (int k = 0; k < 3; k++) { $S }",
    "for (uint k = 0, n = $U % 4; k < n; k++) { $S }",
    "for (int k = 0; k < 6 && $C; k++) { $S m++; }",
    "for (int k = 0; k < 4; k++) { if ($C) continue; $S if ($C) break; }",
    "switch ($U % 4) { case 0: $S case 1: $S break; default: $S }",
    "if ($C) atomic_add(totals, $U % 8);",
    "atomic_max(totals + 1, $U);",
    "atomic_inc(bins + $U % 4);",
    "atomic_xor(totals + 2, $U);",
    "$W = atomic_add(totals + 3, 2);",
    "$W = atomic_xchg(totals + 4, $U);",
    "$W = atomic_cmpxchg(totals + 5, 0, $U);",
    "atomic_add(totals + 6, $U); atomic_min(totals + 6, 9);",
    "atomic_add(&count, $U % 4);",
    "$W = atomic_inc(&count);",
];
/// These stand only where all work-items come.
const COLLECTIVES: &[&str] = &[
    "ring[l] = $F; SYNC; $V = ring[(l + 1) % 8]; SYNC;",
    "ring[l] = $F; SYNC; $V += ring[$U % 8]; SYNC;",
    "ring[l] = $F; for (uint s = 4; s > 0; s /= 2) { SYNC; if (l < s) ring[l] += ring[l + s]; } \
     SYNC; $V = ring[0]; SYNC;",
    "ring[l] = $F; SYNC; { T lead = ring[0], next = ring[1]; SYNC; \
     if (lead < next) { ring[l] = $F; SYNC; $V = ring[7 - l]; SYNC; } }",
    "SYNC; $W = count; SYNC;",
    "SYNC; if (l == 0) count = 0; SYNC; ring[atomic_inc(&count)] = $F; SYNC; $V = ring[l]; SYNC;",
    "mine[8] = $F; SYNC; { T got = out[(i ^ 1) * 12 + 8]; SYNC; $V = got; }",
    "if ($C) { uint at = atomic_inc(totals + 7); if (at < 96) list[at] = $F; }",
];

const PRELUDE: &str = "\
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define SYNC barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
typedef struct { T x; uint n; } Pair;
T product(T x, T y) { return x * y; }
T ramp(T x, T y) { if (x < y) return x - y; return x * y; }
kernel void k(global T *out, global uint *words, global uint *totals, global uint *bins,
              global T *list, global const T *in) {
  local T ring[8];
  local uint count;
  uint i = get_global_id(0), l = get_local_id(0), m = i, u = 3;
  global T *mine = out + 12 * i;
  T4 q = vload4(i, in);
  T a = q.x, b = q.y, c = q.z, d = q.w, t[4] = {d, c, b, a}, *p = &b;
  Pair pair = {a, l};
  if (l == 0) count = 0;
  SYNC;
";
const POSTLUDE: &str = "  vstore4((T4)(a, b, c, d), 0, mine);
  vstore4((T4)(q.x, t[1], t[2], pair.x), 1, mine);
  vstore2((uint2)(m, u), i, words);
}";

fn expand(rng: &mut Rng, pattern: &str, depth: u32) -> String {
    let mut parts = pattern.split('$');
    let mut text = parts.next().unwrap().to_owned();
    for part in parts {
        let (hole, rest) = part.split_at(1);
        let is_leaf = rng.u32(..3) + 1 > depth;
        let choices: &[&str] = match hole {
            "F" if is_leaf => &["$V", "$V", "$V", "$V", "$V", "(T)0.1", "(T)3", "(T)0"],
            "U" if is_leaf => &["$W", "$W", "l", "5u"],
            "C" if depth == 0 => &["($V < $V)", "($W < 4)", "(a / b * b < a)"],
            "S" if depth == 0 => &["$V += $V * $V;", "$W += 1;"],
            "F" if rng.u8(..3) == 0 => &FLOATS[..9],
            "F" => FLOATS,
            "U" => UNSIGNEDS,
            "C" => CONDITIONS,
            "S" if rng.u8(..3) == 0 => &["$S $S"],
            "S" => STATEMENTS,
            "V" => &["a", "b", "c", "d"],
            _ => &["m", "u"],
        };
        let choice = choices[rng.usize(..choices.len())];
        text += &expand(rng, choice, depth.saturating_sub(1));
        text += rest;
    }
    text
}

fn generate(seed: u64) -> Case {
    let mut rng = Rng::with_seed(seed);
    let types = [("float", Scalar::F32), ("double", Scalar::F64), ("half", Scalar::F16)];
    let (name, scalar) = types[[0, 0, 0, 1, 2][rng.usize(..5)]];
    let mut source = format!("#define T {name}\n#define T2 {name}2\n#define T4 {name}4\n{PRELUDE}");
    if rng.u8(..8) == 0 {
        source.insert_str(0, "#pragma OPENCL FP_CONTRACT OFF\n");
    }
    for _ in 0..rng.u8(2..7) {
        let patterns = if rng.u8(..5) == 0 { COLLECTIVES } else { STATEMENTS };
        let (pattern, depth) = (patterns[rng.usize(..patterns.len())], rng.u32(2..4));
        source += &format!("  {}\n", expand(&mut rng, pattern, depth));
    }
    let mut case = Case::new("random.toml", Source::Inline(source + POSTLUDE), [ITEMS]);
    case.local = Some(vec![GROUP]);
    let chance = [0.0, 0.1, 0.5][rng.usize(..3)];
    let zeros = |scalar, len| -> Arg { values::buffer(scalar, len, || 0) };
    case.args = vec![
        zeros(scalar, 12 * ITEMS),
        zeros(Scalar::U32, 2 * ITEMS),
        zeros(Scalar::U32, 8),
        zeros(Scalar::U32, 4),
        zeros(scalar, 4 * ITEMS),
        values::buffer(scalar, 4 * ITEMS, || values::mixed(&mut rng, scalar, chance)),
    ];
    case
}

#[test]
fn random_kernels_stay_in_their_sets() {
    let mut tally = Tally::default();
    for seed in seeds(120, 20_000) {
        let case = generate(seed);
        let program = case.compile().unwrap_or_else(|why| panic!("{why}"));
        tally.try_case("a random kernel", &case, &program, Setting::of_seed(seed), seed);
    }
    tally.is_sound(500, 0.25);
}
