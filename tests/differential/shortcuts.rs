//! The JIT's ways round doing in each lane what one work-item would, against the interpreter.

use fastrand::Rng;
use refkern::{Arg, NdRange};

use crate::{each, engines, launch::Launch, tries_everything};

const BUFFER_BYTES: usize = 1 << 15;

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

/// Tries bodies of a kernel on two JITs each. It has the id `i`, the local id `l` and a number `n`.
fn agree(count: usize, body: impl Fn(&mut Rng) -> String + Sync) {
    each(if tries_everything() { 40 * count } else { count }, |seed| {
        let mut rng = Rng::with_seed(seed as u64);
        let source = format!(
            "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
            kernel void k(global uchar *out, global const uchar *in, int n) {{
            int i = get_global_id(0), l = get_local_id(0); {} }}",
            body(&mut rng)
        );
        let noise = (0..BUFFER_BYTES).map(|_| rng.u8(..)).collect();
        let local = [32, 64, 40][rng.usize(..3)];
        let launch = Launch {
            range: NdRange::new([2 * local]).local([local]),
            buffers: vec![vec![0; BUFFER_BYTES], noise],
            rest: vec![Arg::from(rng.i32(1..70))],
        };
        let (program, jits) = (engines::compile(&source), &engines::own()[1..]);
        let wanted = launch.on(engines::interpreter(), &program)?;
        jits.iter().cycle().skip(seed % jits.len()).take(2).try_for_each(|jit| {
            let agreement = launch.on(jit, &program)?.expect_all_of(&wanted);
            agreement.map_err(|why| format!("{jit}: {why}\n{source}"))
        })
    });
}

#[test]
fn lanes_load_and_store_in_any_layout() {
    const TYPES: &[&str] = &[
        "uchar",
        "char",
        "short",
        "ushort",
        "int",
        "long",
        "uchar2",
        "uchar4",
        "char8",
        "short2",
        "ushort4",
        "int2",
        "uint4",
        "long2",
        "struct { char a, b, c; }",
        "struct { int a[3]; }",
        "struct { int a[5]; }",
        "struct { int a[40]; }",
        "struct { float a[6]; }",
        "struct { float a[3]; int b[4]; }",
        "struct { short a; char b, c; long d, e, f; }",
    ];
    /// No two work-items get the same, and some get one that is out of bounds.
    const INDICES: &[&str] = &[
        "i",
        "i + n",
        "i - 5",
        "2 * i",
        "3 * i + 1",
        "4 * i",
        "7 * i",
        "200 - i",
        "400 - 2 * i",
        "i * n",
        "i ^ n",
        "i ^ 32",
        "2 * i - (i & 31)",
        "(i + n) % 128",
        "max(i - 1, 0) + (i > 0)",
        "END - 127 + i",
        "END - 256 + 2 * i",
        "END - 1 - i",
        "(long)(i ^ n) - 40",
        "(size_t)(i ^ 5) + (long)n",
        "200L - n + -(i ^ 3)",
        "(uint)((i ^ 3) - 9) + (long)n",
        "((i ^ 3) + INT_MIN) + (-1L << 30) - n",
    ];
    const CONDITIONS: &[&str] = &["1", "1", "1", "i >= 5", "l < n", "i % 3"];
    agree(120, |rng| {
        let [from, to] = [(); 2].map(|()| {
            pick(rng, INDICES).replace("END", &format!("(int)({BUFFER_BYTES} / sizeof(T))"))
        });
        let (ty, condition) = (pick(rng, TYPES), pick(rng, CONDITIONS));
        let (from, to) =
            (format!("((global const T *)in)[{from}]"), format!("((global T *)out)[{to}]"));
        let copy = match rng.u32(..4) {
            0 => format!(
                "local T own[64]; own[l] = ((global const T *)in)[i]; if ({condition}) own[l] = {from};
                barrier(CLK_LOCAL_MEM_FENCE); {to} = own[get_local_size(0) - 1 - l];"
            ),
            1 if !ty.contains(['2', '4', '8', '{']) => format!("if ({condition}) ((global long *)out)[i] = {from};"),
            2 => format!("global const T *p = (global const T *)(i % 3 ? in : in + 64 * sizeof(T)), *q = i & 2 ? p : (global const T *)(out + 16384);
                if ({condition} && sizeof(T) <= 16) ((global T *)out)[i] = q[i - 2];"),
_ => format!("if ({condition}) {to} = {from};"),
        };
        format!("typedef {ty} T; {copy}")
    });
}

#[test]
fn ids_compare_with_any_limit() {
    const LIMITS: &[&str] = &[
        "n",
        "-n",
        "n - 40",
        "(uint)-n",
        "(long)-n",
        "(ulong)-n",
        "n + (1L << 32)",
        "n - (1L << 40)",
        "INT_MAX - n",
        "INT_MIN + n",
        "31",
        "32",
    ];
    agree(24, |rng| {
        let branch = |bit: usize| {
            let mut sides =
                [pick(rng, &["i", "l", "(uint)i", "get_global_id(0)", "i + 3"]), pick(rng, LIMITS)];
            rng.shuffle(&mut sides);
            let (operator, also) = (
                pick(rng, &["<", "<=", ">", ">=", "==", "!="]),
                pick(rng, &["", "", "& (i < 70)", "| (in[i] > 99)"]),
            );
            format!(
                "if (({} {operator} {}) {also}) out[128 * {bit} + i] = 1;\n",
                sides[0], sides[1]
            )
        };
        (0..12).map(branch).collect()
    });
}

#[test]
fn integers_divide_exactly() {
    agree(16, |rng| {
        let (ty, operator) = (pick(rng, &["int", "uint"]), pick(rng, &["/", "%"]));
        let divisor = pick(rng, &["y", "n", "n - 1 - i", "(long)n - 30", "((long)n << 32)"]);
        // A multiple of the divisor, and its neighbours, are where a rounded quotient would show.
        format!(
            "for (int k = 0; k < 30; k++) {{
                global const {ty} *noise = (global const {ty} *)in + 256 * k;
                {ty} x = noise[i], y = noise[i + 128] >> k;
                x = k % 3 == 0 ? x : k % 3 == 1 ? (uint)x / (y | 1u) * y - i % 2 : (1u << 31) - i % 2;
                ((global {ty} *)out)[256 * k + i] = x {operator} ({divisor});
                ((global {ty} *)out)[256 * k + 128 + i] = get_global_id(0) {operator} ({divisor});
            }}"
        )
    });
}

#[test]
fn halves_round_once() {
    const RESULTS: &[&str] = &[
        "x + y",
        "x - y",
        "x * y",
        "x / y",
        "sqrt(x)",
        "rint(x)",
        "(half)(bits * (i - 64) / 32)",
        "(half)as_float(as_uint((float)x) + 0xfff + i % 3)",
        "(half)((float)x * 0x1p-12f)",
    ];
    agree(18, |rng| {
        format!(
            "for (int k = 0; k < 126; k++) {{
                int bits = ((global const ushort *)in)[128 * k + i];
                half x = as_half((ushort)bits), y = ((global const half *)in)[128 * k + i + n], result = {};
                ((global half *)out)[128 * k + i] = isnan(result) ? 0 : result;
            }}",
            pick(rng, RESULTS)
        )
    });
}

#[test]
fn atomics_on_one_cell_take_turns() {
    agree(24, |rng| {
        let (ty, condition) =
            (pick(rng, &["int", "uint", "long"]), pick(rng, &["1", "i % 3", "l < n"]));
        let (op, step) = (
            pick(rng, &["add", "sub", "min", "max", "and", "or", "xor"]),
            pick(rng, &["add", "sub"]),
        );
        // Each turn at the counter sees a value of its own, whatever their order.
        format!(
            "global {ty} *cells = (global {ty} *)out;
            if ({condition}) {{
                atom_{op}(cells, ((global const {ty} *)in)[i] >> n % 30);
                out[1000 + (int)atom_{step}(cells + 1, ({ty})3)] = 1;
            }}"
        )
    });
}

#[test]
fn a_counter_that_passes_its_array_is_caught() {
    agree(30, |rng| {
        let (ty, start, step) =
            (pick(rng, &["int", "uint", "long"]), rng.i32(-1..3), rng.u32(1..4));
        let test = pick(
            rng,
            &[
                "k < 60",
                "k <= 60",
                "k < 61",
                "61 > k",
                "k < (n | 32) % 64",
                "k <= (l & 63)",
                "k < n",
            ],
        );
        let body = pick(
            rng,
            &["sum += table[k] / 8;", "sum += table[k + 1];", "sum += (k - 2) / 4 + k % 8;"],
        );
        format!(
            "local int table[61]; int sum = 0; {ty} k = {start};
            for (; {test}; k += {step}) {{ {body} }}
            ((global int *)out)[i] = sum + table[k] + k / 2;"
        )
    });
}
