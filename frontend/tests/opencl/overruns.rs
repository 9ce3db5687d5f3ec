//! Faults that the way of lowering an expression could hide from the checks.

use refkern_runtime::FindingKind::{OutOfBounds, UseAfterFree};

use crate::{accepted, assert_refused_for, findings, kernel, run};

#[test]
fn an_offset_that_wraps_is_out_of_bounds() {
    for access in [
        "*out = vload4((1UL << 62) + *out, a).x",
        "*out = vload3(0x5555555555555556UL + *out, a).x",
        "vstore2((uint2)1, (1UL << 63) + *out, a)",
        "*out = vload_half4((1UL << 62) + *out, (half *)a).x",
        "*out = a[((unsigned long long)1 << 64) + *out]",
        "*out = a[(long long)1 << 64]",
    ] {
        assert_eq!(findings(&format!("uint a[8] = {{0}}; {access};")), [OutOfBounds], "{access}");
    }
    let backward = "uint a[8] = {1, 2, 3, 4, 5, 6, 7, 8}; long long back = -1LL - *out;
        *out = vload3(-1, a + 4).x * 100 + vload4(-1, a + 6).x * 10 + (a + 5)[back];";
    let (results, report) = run(accepted(&kernel(backward)), &[0]);
    assert_eq!((results[0], report.findings.len()), (235, 0));
}

#[test]
fn a_size_known_only_at_run_time_is_held_to_a_member() {
    for (size, expected) in [(7, &[][..]), (8, &[]), (10, &[OutOfBounds]), (12, &[OutOfBounds])] {
        for call in ["memcpy(s.a, from", "memmove(s.a, from", "memset(s.a, 1"] {
            let body = format!(
                "struct {{ int a[2], b; }} s = {{0}}; int from[3] = {{0}};
                __builtin_{call}, {size} + *out);"
            );
            assert_eq!(findings(&body), expected, "{body}");
        }
    }
}

#[test]
fn a_move_of_any_size_may_overlap() {
    let body = "uchar b[4] = {1, 2, 3, 4}; uint n = out[get_global_id(0)];
        __builtin_memmove(b + (n >> 4 & 1), b + (n >> 5), n & 3);
        out[get_global_id(0)] = b[0] | b[1] << 8 | b[2] << 16 | b[3] << 24;";
    let moves: Vec<u32> = (0..4).flat_map(|size| [size | 16, size | 32]).collect();
    let expected = moves.iter().map(|&n| {
        let (mut bytes, from) = ([1, 2, 3, 4], n as usize >> 5);
        bytes.copy_within(from..from + (n as usize & 3), 1 - from);
        u32::from_le_bytes(bytes)
    });
    assert_eq!(run(accepted(&kernel(body)), &moves).0, expected.collect::<Vec<_>>());
}

#[test]
fn a_statement_expression_ends_its_variables() {
    assert_eq!(findings("int *p; ({ int x = 1; p = &x; 0; }); *out = *p;"), [UseAfterFree]);
    assert_eq!(findings("*out = ({ int x = 1, *p = &x; *p; });"), []);
}

#[test]
fn a_printed_string_needs_an_end() {
    let printing =
        |format| findings(&format!("constant char s[2] = \"ab\"; printf(\"{format}\", s);"));
    assert_eq!(printing("%s"), [OutOfBounds]);
    assert_eq!(printing("%.2s"), []);
}

#[test]
fn a_field_too_wide_to_print_is_refused() {
    accepted(&kernel("printf(\"%32768d\", 1);"));
    assert_refused_for(&kernel("printf(\"%32769d\", 1);"), "limit of 32768");
    assert_refused_for(&kernel("printf(\"%.40000f\", 1.0f);"), "limit of 32768");
}
