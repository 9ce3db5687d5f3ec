//! What the IR must keep for the checkers and the emitter.

use refkern_ir::{Expr, Op, StmtKind, Verified};

use crate::{accepted, kernel, run};

/// Each statement of the last function that `describe` has a word for, with its source text.
fn statements(module: &Verified, describe: fn(&StmtKind) -> Option<&'static str>) -> Vec<String> {
    let mut found = Vec::new();
    module.functions.values().next_back().unwrap().body.visit(&mut |stmt| {
        let text = module.sources.get(stmt.span.file).unwrap().text();
        let source = &text[stmt.span.start as usize..stmt.span.end as usize];
        found.extend(describe(&stmt.kind).map(|word| format!("{word} {source}")));
    });
    found
}

fn ops(body: &str) -> Vec<String> {
    statements(&accepted(&kernel(body)), |kind| match kind {
        StmtKind::Let(_, Expr::Op(op, _)) => Some(Op::name(*op)),
        _ => None,
    })
}

#[test]
fn signed_arithmetic_cannot_wrap_and_is_never_folded() {
    assert_eq!(ops("*out = 2147483647 + 1;"), ["add_nowrap +"]);
    assert_eq!(ops("*out = -*out * 2;"), ["neg -", "mul *"]);
    assert_eq!(ops("ushort u = 1; u * u;"), ["mul_nowrap *"]);
    assert_eq!(ops("char2 v = 1; v -= v;"), ["sub_nowrap -="]);
    assert_eq!(ops("1 / 0;"), ["div /"]);
}

#[test]
fn an_access_spans_its_own_text() {
    let module = accepted(&kernel("out[1] = 2 + out[3] * vload2(0, out).y;"));
    let accesses = statements(&module, |kind| match kind {
        StmtKind::Let(_, Expr::Load { .. }) => Some("load"),
        StmtKind::Store { .. } => Some("store"),
        _ => None,
    });
    assert_eq!(accesses, ["load out[3]", "load vload2(0, out)", "store out[1]"]);
}

#[test]
fn only_the_named_components_are_touched_in_memory() {
    let module = accepted(&kernel(
        "global uint4 *v = (global uint4 *)out; if (get_global_id(0) == 0) v->y = v->x;",
    ));
    let (result, report) = run(module, &[7, 0]);
    assert_eq!((result, report.findings), (vec![7, 7], vec![]));
}

#[test]
fn kernels_keep_their_attributes_and_unused_helpers_are_dropped() {
    let module = accepted(
        "static void unused(void) {} inline void used(void) {}
        kernel __attribute__((reqd_work_group_size(2 * 4, 2, 1), nobody_knows(\")\")))
        void k(global const int *restrict in, global int *out) { used(); }",
    );
    let names: Vec<_> = module.functions.values().map(|function| &function.name).collect();
    assert_eq!(names, ["used", "k"]);
    let k = &module.functions[module.kernel("k").unwrap()];
    assert_eq!(k.kernel.as_ref().unwrap().required_local_size, Some([8, 2, 1]));
    let hints: Vec<_> = k.params.iter().map(|param| (param.is_const, param.is_restrict)).collect();
    assert_eq!(hints, [(true, true), (false, false)]);
}

#[test]
fn printf_takes_strings_and_promotes_its_arguments() {
    let call = r#"printf("[%s|%-4s|%5.2s] %d%% %c %.1f %v2hhd\n", "5%", "ab", "xyz", (char)-3, 'q', 0.5f, (char2)(1, -2));"#;
    let (_, report) = run(accepted(&kernel(call)), &[0]);
    assert_eq!(String::from_utf8_lossy(&report.output), "[5%|ab  |   xy] -3% q 0.5 1,-2\n");
}

#[test]
fn traps_are_statements_even_within_expressions() {
    let module =
        accepted(&kernel("*out = *out ? 1 : (__builtin_trap(), 0); __builtin_unreachable();"));
    let traps = statements(&module, |kind| matches!(kind, StmtKind::Trap { .. }).then_some("trap"));
    assert_eq!(traps, ["trap __builtin_trap()", "trap __builtin_unreachable()"]);
}

#[test]
fn an_array_member_decays_to_its_first_element() {
    let module = accepted(&kernel("struct { int a[2], b; } s; int *p = s.a;"));
    let steps = statements(&module, |kind| match kind {
        StmtKind::Let(_, Expr::Field { .. }) => Some("field"),
        StmtKind::Let(_, Expr::Element { .. }) => Some("element"),
        StmtKind::Let(_, Expr::Bitcast(_)) => Some("bitcast"),
        _ => None,
    });
    assert_eq!(steps, ["field s.a", "element s.a"]);
}
