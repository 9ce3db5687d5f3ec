//! What the IR says of the places where C lets another compiler compute something else.

use refkern_ir::{OperandMark, StmtKind};

use crate::{accepted, kernel};

/// The kernel's marks, as brackets and commas.
fn marks(body: &str) -> String {
    let helpers = "int f(int x) { return x; } void g(int x, int y, int z) {}";
    let body = format!("int i = 0, fixed = 1, a[4]; float y; i++; {body}");
    let module = accepted(&format!("{helpers} {}", kernel(&body)));
    let mut found = String::new();
    module.functions[module.kernel("k").unwrap()].body.visit(&mut |stmt| match stmt.kind {
        StmtKind::Unsequenced(OperandMark::First) => found.push('('),
        StmtKind::Unsequenced(OperandMark::Next) => found.push(','),
        StmtKind::Unsequenced(OperandMark::End) => found.push(')'),
        _ => {}
    });
    found
}

#[test]
fn operands_are_marked_where_their_order_could_matter() {
    for (body, expected) in [
        ("g(i++, 1, i);", "(,)"),
        ("g(i++, f(1) + f(2), *out);", "(,(,),)"),
        ("out[i] = f(0);", "(,)"),
        ("i += f(0);", "(,)"),
        ("(out + i++)[i];", "(,)"),
        ("max(atomic_inc(out), *out);", "(,)"),
        ("fract(1.5f, &y) + y;", "(,)"),
        ("(int2)(i, i = 2);", "(,)"),
        ("int b[3] = {i++, 0, i++};", "(,)"),
        ("i = i++ + 1;", "(,)"),
        ("i + ({ if (*out) return; i++; });", "(,)"),
    ] {
        assert_eq!(marks(body), expected, "{body}");
    }
}

#[test]
fn other_operands_get_no_marks() {
    for body in [
        "out[i] = out[i + 1] * i;",
        "out[fixed] = f(fixed) + 1;",
        "i = f(i++);",
        "i = (i++, i + 1);",
        "i += i;",
        "a[i++]++;",
        "i++ && i++ ? i++ : i--;",
        "int b[3] = {i, i, *out};",
    ] {
        assert_eq!(marks(body), "", "{body}");
    }
}

/// The first and the last unspecified byte of each item of the constant `c`.
fn unspecified(declarations: &str) -> Vec<(u64, u64)> {
    // The square is 1 + 2^-11 + 2^-24, whose last term a rounded product loses.
    let source =
        format!("#define X (1 + 0x1p-12f)\n{declarations}\n{}", kernel("*out = (ulong)&c;"));
    let module = accepted(&source);
    let constant = module.globals.values().find(|global| global.name == "c").unwrap();
    constant.unspecified.iter().map(|(bytes, _)| (bytes.start, bytes.end - 1)).collect()
}

#[test]
fn constants_that_fusing_would_change_are_unspecified() {
    for (declarations, expected) in [
        (
            "constant float c[] = {X * 2 + 1, X * X - 1, X * X, 1 + -(X * X)};",
            &[(4, 7), (12, 15)][..],
        ),
        ("constant float4 c = (float4)(0, 1, 1 - X * X, 3);", &[(8, 11)]),
        ("constant struct { char a; long b; } c = {1, (X * X - 1) * 1e9f};", &[(8, 15)]),
        ("constant float t[] = {1, X * X - 1}; constant float c[] = {t[1] * 2, t[0]};", &[(0, 3)]),
        ("constant uchar c[] = {255.5f, 256.0f};", &[(1, 1)]),
        ("constant float c = 1.0f / 3.0f;", &[]),
        ("constant float square = X * X; constant float c = square - 1;", &[]),
        ("#pragma OPENCL FP_CONTRACT OFF\nconstant float c = X * X - 1;", &[]),
    ] {
        assert_eq!(unspecified(declarations), expected, "{declarations}");
    }
}
