//! Clang's built-ins against Rust's arithmetic, and the findings that extensions have.

use refkern_runtime::FindingKind::{OutOfBounds, SignedOverflow, Uninitialized};

use crate::{accepted, evaluate, findings, kernel, run};

/// Each type, with its least and its greatest value. Those of 128 bits are tested apart.
const TYPES: [(&str, i128, i128); 5] = [
    ("char", i8::MIN as i128, i8::MAX as i128),
    ("int", i32::MIN as i128, i32::MAX as i128),
    ("uint", 0, u32::MAX as i128),
    ("long", i64::MIN as i128, i64::MAX as i128),
    ("ulong", 0, u64::MAX as i128),
];

type Checked = fn(i128, i128) -> Option<i128>;
const OPS: [(&str, Checked); 3] =
    [("add", i128::checked_add), ("sub", i128::checked_sub), ("mul", i128::checked_mul)];

fn all_pairs(xs: &[i128], ys: &[i128]) -> Vec<[u128; 2]> {
    xs.iter().flat_map(|&x| ys.iter().map(move |&y| [x, y].map(i128::cast_unsigned))).collect()
}

#[test]
fn overflow_tests_take_any_three_types() {
    let edges = |least: i128, greatest: i128| {
        [least, least / 2, least.max(-1), 0, 1, 2, greatest / 2 + 1, greatest]
    };
    for (name, op) in OPS {
        for (x, y) in TYPES.into_iter().flat_map(|x| TYPES.map(|y| (x, y))) {
            let pairs = all_pairs(&edges(x.1, x.2), &edges(y.1, y.2));
            for (result, least, greatest) in TYPES {
                // The greatest long long stands for an overflow.
                let call = format!("__builtin_{name}_overflow(x, y, &r)");
                let expression = format!("({{ {result} r; {call} ? ~0ULL >> 1 : r; }})");
                let exact = |[x, y]: &[u128; 2]| op(x.cast_signed(), y.cast_signed());
                let fitting =
                    pairs.iter().map(|pair| exact(pair).filter(|r| (least..=greatest).contains(r)));
                let expected = fitting.map(|r| r.unwrap_or(i128::MAX).cast_unsigned()).collect();
                assert_eq!(
                    evaluate([x.0, y.0], &expression, &pairs),
                    (expected, vec![]),
                    "{} {name} {} as {result}",
                    x.0,
                    y.0
                );
            }
        }
    }
}

#[test]
fn overflow_tests_take_128_bits() {
    let edges = [i128::MIN, -1 << 64, -1 << 63, -1, 0, 1, 3, 1 << 63, 1 << 64, i128::MAX];
    let pairs = all_pairs(&edges, &edges);
    let unsigned_ops = [u128::checked_add, u128::checked_sub, u128::checked_mul];
    for ((name, signed), unsigned) in OPS.into_iter().zip(unsigned_ops) {
        let results = |ty: &str, sign: &str| {
            let call = format!("__builtin_{sign}{name}ll_overflow(x, y, &r)");
            evaluate([ty; 2], &format!("({{ {ty} r; {call} ? 77 : r; }})"), &pairs)
        };
        let expected =
            pairs.iter().map(|[x, y]| signed(x.cast_signed(), y.cast_signed()).unwrap_or(77));
        assert_eq!(
            results("long long", "s"),
            (expected.map(i128::cast_unsigned).collect(), vec![]),
            "{name}"
        );
        let expected = pairs.iter().map(|&[x, y]| unsigned(x, y).unwrap_or(77));
        assert_eq!(results("unsigned long long", "u"), (expected.collect(), vec![]), "{name}");
    }
}

#[test]
fn bits_are_counted_reversed_and_rotated() {
    type Model = fn(u128, u32) -> u128;
    let models: [(&str, Model); 17] = [
        ("clz(x | 1)", |x, _| (x as u32 | 1).leading_zeros().into()),
        ("clzs(x | 1)", |x, _| (x as u16 | 1).leading_zeros().into()),
        ("clzll(x)", |x, _| x.leading_zeros().into()),
        ("ctzl(x | 1UL << 63)", |x, _| (x as u64 | 1 << 63).trailing_zeros().into()),
        ("ctzll(x)", |x, _| x.trailing_zeros().into()),
        ("ffs(x)", |x, _| (((x as u32).trailing_zeros() + 1) % 33).into()),
        ("ffsll(x)", |x, _| (x.trailing_zeros() + 1).into()),
        ("popcountll(x)", |x, _| x.count_ones().into()),
        ("parityl(x)", |x, _| ((x as u64).count_ones() % 2).into()),
        ("bswap16(x)", |x, _| (x as u16).swap_bytes().into()),
        ("bswap32(x)", |x, _| (x as u32).swap_bytes().into()),
        ("bswap64(x)", |x, _| (x as u64).swap_bytes().into()),
        ("bitreverse8(x)", |x, _| (x as u8).reverse_bits().into()),
        ("bitreverse64(x)", |x, _| (x as u64).reverse_bits().into()),
        ("rotateleft8(x, y)", |x, y| (x as u8).rotate_left(y).into()),
        ("rotateright64(x, y)", |x, y| (x as u64).rotate_right(y).into()),
        ("llabs(x)", |x, _| x.cast_signed().unsigned_abs()),
    ];
    let pairs =
        all_pairs(&[1, -1, 0x60, 5 << 70, -0x0123_4567_89ab_cdef_1357_9bdf_0248], &[0, 3, 8, 69]);
    for (call, model) in models {
        let expected: Vec<u128> = pairs.iter().map(|&[x, y]| model(x, y as u32)).collect();
        let assertions: String = (pairs.iter().zip(&expected))
            .map(|([x, y], wanted)| format!("_Static_assert(F({x}ULL, {y}) == {wanted}ULL);\n"))
            .collect();
        accepted(&format!("#define F(x, y) __builtin_{call}\n{assertions}"));
        let results = evaluate(["__uint128_t", "uint"], &format!("__builtin_{call}"), &pairs);
        assert_eq!(results, (expected, vec![]), "{call}");
    }
}

#[test]
fn extensions_are_checked() {
    for (body, expected) in [
        ("*out = __builtin_ctz(*out);", &[Uninitialized][..]),
        ("int n = __builtin_clz(*out); if (*out) *out = n;", &[]),
        ("*out = __builtin_abs(INT_MIN + (int)*out);", &[SignedOverflow]),
        ("char c[4]; __builtin_memcpy(out, c, 4);", &[]),
        ("char c[4]; __builtin_memset(c, 0, 5 + *out);", &[OutOfBounds]),
        ("int n; __builtin_memset(&n, 1, 3); *out = n;", &[Uninitialized]),
        ("char none[0]; none[*out] = 1;", &[OutOfBounds]),
        ("long long x, y = x / 3 * x; *out = 1;", &[]),
    ] {
        assert_eq!(findings(body), expected, "{body}");
    }
}

#[test]
fn printf_takes_strings_that_are_chosen_or_passed() {
    let source = format!(
        r#"void show(constant char *s) {{ printf("%s|%5s|%-5s|%.2s|%4.1s", s, s, s, s, s); }} {}"#,
        kernel(
            r#"uint i = get_global_id(0), n = 7;
            printf("%d %s%% %d ", n++, i ? "a%c" : "", i);
            show(i ? "xyz" : "too long");
            printf(i ? " odd %d\n" : " even\n", n);"#
        )
    );
    let output = run(accepted(&source), &[0, 0]).1.output;
    let lines =
        "7 % 0 too long|too long|too long|to|   t even\n7 a%c% 1 xyz|  xyz|xyz  |xy|   x odd 8\n";
    assert_eq!(String::from_utf8_lossy(&output), lines);
}

#[test]
fn a_definition_wins_over_the_built_in_whose_prototype_it_has() {
    let user = format!("uint popcount(uint); {}", kernel("*out = popcount(7u);"));
    assert_eq!(run(accepted(&user), &[0]).0, [3]);
    let defined = user + "uint popcount(uint x) { return 10 * x; }";
    assert_eq!(run(accepted(&defined), &[0]).0, [70]);
}

/// The values follow from clang's "Language Extensions" and GCC's "Other Builtins".
#[test]
fn rarer_builtins() {
    for (expression, expected) in [
        ("__builtin_clrsb(z) * 100 + __builtin_clrsb(z - 256)", 3123),
        ("__builtin_clrsbl(z + 1)", 62),
        ("({ uint c, s = __builtin_addc(~0u, z, 1, &c); s * 10 + c; })", 1),
        ("({ uchar c, s = __builtin_subcb(z, 1, 1, &c); s * 10 + c; })", 2541),
        ("__builtin_isinf_sign(z - INFINITY) + 2 * __builtin_isinf_sign(z - 1.0f)", -1),
        ("__builtin_fpclassify(0, 1, 2, 3, 4, as_float(z + 1))", 3),
        ("__builtin_fpclassify(0, 1, 2, 3, 4, as_float(z))", 4),
        ("__builtin_fpclassify(0, 1, 2, 3, 4, z + INFINITY)", 1),
        ("__builtin_elementwise_max(z, 2) + __builtin_elementwise_abs((int2)(z - 5)).y", 7),
        ("__builtin_reduce_max((int4)(1, 7, 3, z)) * __builtin_reduce_add((int3)(1, 2, z))", 21),
        ("__builtin_reduce_min((float2)(NAN, z + 2))", 2),
        ("__builtin_strlen(\"abc\")", 3),
        (
            "({ static constant float t = __builtin_copysignf(__builtin_fabsf(-3.f), -1.f); t; })",
            -3,
        ),
        ("sizeof(struct { char c __attribute__((aligned())); })", 16),
    ] {
        let source = crate::kernel(&format!("int z = *out; *out = (int)({expression});"));
        let (results, report) = crate::run(crate::accepted(&source), &[0]);
        assert_eq!(
            (results[0].cast_signed(), report.findings.len()),
            (expected, 0),
            "{expression}"
        );
    }
}
