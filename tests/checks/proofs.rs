//! The JIT leaves unwatched what it proves safe from a launch's ids and arguments. These kernels
//! lie close to the edge of such proofs, on both sides.
//!
//! `REFKERN_TEST_ALL` tries forty times as many.

use fastrand::Rng;
use refkern::{Finding, FindingKind, MemoryKind, NdRange, args};

use crate::{
    engines::{Engine, INTERPRETER, JITS, checked},
    expect_none,
    random::pick,
};

const WORDS: usize = 1 << 13;

/// Launches each body three times with other arguments, and wants what `key` makes of the findings
/// to be the same on the interpreter and a JIT. Many launches must have some, and many none.
fn agree<K: PartialEq + std::fmt::Debug>(
    count: u64,
    body: fn(&mut Rng) -> String,
    key: fn(&Finding) -> K,
) {
    let count = if std::env::var_os("REFKERN_TEST_ALL").is_some() { 40 * count } else { count };
    let (mut failures, mut clean) = (Vec::new(), 0);
    for seed in 0..count {
        let mut rng = Rng::with_seed(seed);
        let source = format!(
            "kernel void k(global int *a, global int *b, int n) {{ local int t[512];
            int x = get_global_id(0), y = get_global_id(1), lx = get_local_id(0), ly = get_local_id(1), s = 0;\n{} }}",
            body(&mut rng)
        );
        let program = refkern::compile("k.cl", &source, "").unwrap_or_else(|e| panic!("{e}"));
        let local = [[4, 2], [8, 1], [6, 2], [20, 1], [1, 3]][rng.usize(..5)];
        let global = [2 * local[0], rng.usize(1..3) * local[1]];
        let launches = [(); 3].map(|()| {
            let n = [local[0], global[0], global[0]][rng.usize(..3)] as i32 + rng.i32(-1..=1);
            (n, [0, 1, 200, 2000][rng.usize(..4)])
        });
        let find = |engine: &Engine| {
            let (device, range) =
                (&engine.device, NdRange::new(global).local(local).offset([seed as usize % 2, 0]));
            let kernel = device.kernel(&program, "k").unwrap();
            launches.map(|(n, shift)| {
                let a = device.alloc_from(MemoryKind::Shared, &vec![0i32; WORDS]).unwrap();
                let args = args![&a, &a.slice(shift..).unwrap(), n];
                let event = device.queue().launch_with(&kernel, &range, args, &checked()).unwrap();
                event.wait().unwrap().findings.iter().map(key).collect::<Vec<K>>()
            })
        };
        let jit = &JITS[seed as usize % JITS.len()];
        let (wanted, got) = (find(&INTERPRETER), find(jit));
        clean += wanted.iter().filter(|found| found.is_empty()).count() as u64;
        if got != wanted {
            failures.push(format!("seed {seed}, {global:?} by {local:?}, {launches:?}\n{source}\n{} found {got:?}, not {wanted:?}", jit.name));
        }
    }
    expect_none(failures);
    assert!(
        (count / 2..=count * 5 / 2).contains(&clean),
        "{clean} of {} launches were clean",
        3 * count
    );
}

fn races(rng: &mut Rng) -> String {
    const GLOBAL: &[&str] = &[
        "y * n + x",
        "y * n + x",
        "2 * (y * n + x)",
        "x * n + y",
        "900 - y * n - x",
        "y * get_global_size(0) + x",
        "x",
        "get_group_id(0) + 2 * y",
        "(uchar)(y * 255 + x)",
        "y * 64 + x / n * n + x % n",
        "y * 64 + x / n * (n - 1) + x % n",
        "y * 64 + (x >> 2) * 4 + (x & 3)",
        "y * 64 + (x >> 1) * 4 + (x & 3)",
        "y * 64 + x / 3 * 2 + x % 3",
        "y * n + get_group_id(0) * get_local_size(0) + lx",
        "y * 64 + (x >> 2) * 2 + (x & 3)",
        "(y * 41 + x) * 0x40000000u / 0x40000000u",
        "y * 64 + (x << 30 >> 30) + 2",
        "(x * 0x40000000u + y) % 4096",
    ];
    const LOCAL: &[&str] = &[
        "ly * n + lx",
        "ly * 20 + lx",
        "2 * (ly * n + lx)",
        "lx",
        "ly * n + x",
        "lx * 3 + ly",
        "60 - lx - ly * n",
    ];
    const CONDITIONS: &[&str] = &[
        "1",
        "1",
        "1",
        "x < n",
        "x <= n",
        "n > x & y < 1",
        "lx == 0",
        "lx < 2",
        "lx >= 2",
        "!(ly > 0 | x >= n)",
        "lx != 1",
        "(uint)(lx - 1) < 1",
        "x + y < n",
    ];
    const BETWEEN: &[&str] = &[
        "",
        "",
        "barrier(CLK_LOCAL_MEM_FENCE);",
        "barrier(CLK_GLOBAL_MEM_FENCE);",
        "if (n & 1) barrier(CLK_LOCAL_MEM_FENCE);",
        "barrier(n & 1);",
    ];
    let is_local = rng.bool();
    let (arrays, indices) =
        if is_local { (&["t"][..], LOCAL) } else { (&["a", "a", "b"][..], GLOBAL) };
    let (usual, has_barriers) = (pick(rng, indices), is_local || rng.bool());
    let mut text = String::new();
    for step in 0..rng.u32(1..4) {
        let index = if rng.u32(..5) == 0 { pick(rng, indices) } else { usual };
        let place = format!(
            "{}[{index} + {}]",
            pick(rng, arrays),
            pick(rng, &["0", "0", "0", "1", "2", "n", "200"])
        );
        let access = match rng.u32(..5) {
            0 | 1 => format!("s ^= {place};"),
            2 => format!("atomic_inc(&{place});"),
            _ => format!("{place} = 1000 * {step} + 100 * y + x + 1;"),
        };
        text += &format!(
            "if ({}) {access}\n{}\n",
            pick(rng, CONDITIONS),
            if has_barriers { pick(rng, BETWEEN) } else { "" }
        );
    }
    match rng.u32(..4) {
        0 => format!("for (int k = 0; k < n % 2 + 1; k++) {{\n{text}}}"),
        1 if !has_barriers => format!("if (x >= n) return;\n{text}"),
        _ => text,
    }
}

#[test]
fn no_race_is_proved_away() {
    agree(400, races, |finding| (finding.kind, finding.lines()));
}

#[test]
fn overflows_of_ids_are_found_and_counted() {
    fn body(rng: &mut Rng) -> String {
        const FORMS: &[&str] = &[
            "x + (INT_MAX - n)",
            "(INT_MIN + n) - x",
            "x * (INT_MAX / (n + 1))",
            "(n - x) * (INT_MAX / 9)",
            "(int)(x + 0x7ffffff8u) + -n",
            "(int)(x * 0x10000000u) - n",
            "x + (y + 1) * (lx + INT_MAX / 4 - n)",
            "(int)(x + 0x7ffffff8u) * (n % 2 - 1)",
        ];
        format!(
            "for (int k = 0; k < n % 3; k++) if ({}) s ^= {};",
            pick(rng, &["1", "1", "x < n"]),
            pick(rng, FORMS)
        )
    }
    agree(40, body, |finding| {
        assert_eq!(finding.kind, FindingKind::SignedOverflow);
        (finding.lines(), finding.count, finding.work_item)
    });
}

#[test]
fn no_missed_barrier_is_proved_away() {
    fn body(rng: &mut Rng) -> String {
        // The last three may be the same within each gang, and yet differ within a group.
        const NUMBERS: &[&str] = &["n", "get_group_id(0)", "ly", "y", "lx / 4"];
        const SHAPES: &[&str] = &[
            "if (N & 1) B",
            "for (int k = 0; k < N % 3; k++) B",
            "if (N == 1) return; B",
            "for (int k = 0; k < N % 3; k++) if (n > 0) return; B",
            "for (int k = 0; k < N % 3; k++) s++; if (s) B",
            "if (N & 1) a[y * 64 + x] = s = 1; if (s) B",
            "for (int k = 0; k < 2 + n % 2; k++) { if (k % 2 == N % 2) continue; B }",
            "for (int k = 0; k < N % 3; k++) a[y * 64 + x] = k; B",
        ];
        pick(rng, SHAPES)
            .replace('N', pick(rng, NUMBERS))
            .replace('B', "barrier(CLK_LOCAL_MEM_FENCE);")
    }
    agree(80, body, |finding| (finding.kind, finding.lines()));
}

#[test]
fn no_race_in_a_loop_or_among_digits_is_proved_away() {
    fn body(rng: &mut Rng) -> String {
        // `g` numbers the work-items from 0, and `all` counts them.
        const LOOPS: &[&str] = &[
            "for (int i = g; i < 150; i += all)",
            "for (int i = g; i < 150; i += all - 1)",
            "for (int i = g; i < 150; i += n)",
            "for (uint i = g; i < 150; i += 2 * all)",
            "for (int i = 150 - g; i >= 0; i -= all)",
            "for (int i = g * n; i < g * n + n; i++)",
            "for (int i = g * n; i <= g * n + n; i++)",
            "for (int i = g * n; i < min(g * n + n, 90); i++)",
            "for (int i = g * 8; i < max(g * 8 + 8, 20 - n); i++)",
            "for (int k = 0, i = g * 8; k < n; k++, i++)",
            "for (int k = 0; k < n % 3 + 1; k++) for (int i = g + k * all; i < 150; i += 3 * all)",
            "for (int k = 0; k < n % 3 + 2; k++) for (int i = g + k * all; i < 150; i += 3 * all + k)",
            "for (uint k = 0, i = g; k < n; k++, i += 0x40000000u)",
            "for (uchar k = 0, i = g; k < n; k++, i += 100)",
            "for (int i = g, k = 0; k < 1; k++)",
            "for (int i = g, k = 0; k < 1; k++) if (i % 4 == 0)",
        ];
        const INDICES: &[&str] = &[
            "i",
            "i",
            "i",
            "2 * i",
            "i / 4 + i % 4 * 64",
            "i / 4 + i % 4 * n",
            "2 * i - (i & 3)",
            "(i & ~3) * 2 + (i & 3)",
            "(i & ~3) + (i & 1)",
            "(i >> 2) << 3 | i & 3",
            "(i >> 2) << 1 | i & 3",
            "(i - 5) / 2 * 2 + (i - 5) % 2 + 9",
            "((i - 5) >> 1) * 2 + ((i - 5) & 1) + 9",
            "i % n * 40 + i / n",
            "min((int)i, 30)",
            "i ^ 4",
        ];
        let is_local = rng.u32(..4) == 0;
        let numbering = match is_local {
            true => {
                "int g = ly * get_local_size(0) + lx, all = get_local_size(0) * get_local_size(1);"
            }
            false => {
                "int g = y * get_global_size(0) + x - get_global_offset(0), all = get_global_size(0) * get_global_size(1);"
            }
        };
        let (usual, mut accesses) = (pick(rng, INDICES), String::new());
        for step in 0..rng.u32(1..3) {
            let index = if rng.u32(..6) == 0 { pick(rng, INDICES) } else { usual };
            let shift = pick(rng, &["0", "0", "0", "1", "4", "all", "1000"]);
            let place = match is_local {
                true => format!("t[(({index}) + {shift}) & 511]"),
                false => format!("a[(({index}) + {shift}) & 8191]"),
            };
            let is_read = step > 0 && rng.bool();
            accesses += &if is_read {
                format!("s ^= {place};\n")
            } else {
                format!("{place} = 1000 * {step} + g;\n")
            };
        }
        format!("{numbering}\n{} {{\n{accesses}}}", pick(rng, LOOPS))
    }
    agree(250, body, |finding| (finding.kind, finding.lines()));
}
