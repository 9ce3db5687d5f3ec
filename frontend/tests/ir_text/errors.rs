//! Bad text gets an error with its place, and never a panic.

use refkern_frontend::parse_ir;
use refkern_ir::limits;

use crate::{EVERY_FORM, SHORTHAND, parse};

/// `~` marks where the error must point.
#[track_caller]
fn assert_refused(marked: &str, message: &str) {
    let (before, _) = marked.split_once('~').expect("the place is marked");
    let line = before.matches('\n').count() + 1;
    let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
    let errors = parse_ir("test.rk", &marked.replace('~', "")).expect_err(marked);
    let error = errors.iter().next().expect("there is an error");
    assert!(error.message.contains(message), "{errors}");
    let place = error.location.as_ref().map(ToString::to_string);
    assert_eq!(place, Some(format!("test.rk:{line}:{column}")), "{errors}");
}

#[test]
fn errors_in_items_name_their_cause_and_place() {
    for (text, message) in [
        ("~version 2", "of version 2"),
        ("~hello", "expected `kernel`"),
        ("kernel ~k() {}", "starts with `@`"),
        ("fn @f() {} ~}", "expected `kernel`"),
        ("fn @f() ~{\nfn @g() {}", "expected a statement or `}`"),
        ("fn @f() {}\nfn ~@f() {}", "defined already"),
        ("kernel @k() {}\nkernel ~@k.1() {}", "two kernels"),
        ("kernel ~@k(%b: bool) {}", "cannot be bool"),
        ("fn @f() { ~@f() }", "recursion"),
        ("fn @f(%x: ~f32x5) {}", "is no type"),
        ("fn @f(%x: ~#S) {}", "no struct `#S`"),
        ("struct #A ~{ b: #B }\nstruct #B { a: [#A; 2] }", "holds itself"),
        ("struct #A { x: u8 }\nstruct #B ~{ x: u32, y: u8 at 2 }\nstruct #C {}", "byte 2"),
        ("struct #A ~{ x: u8 } align 0", "power of two"),
        ("struct #A ~{ x: [[u64; 4000000000]; 4000000000] }", "in `A`"),
        ("const @c: [u8; 2] = {1, 2, ~3}", "only 2 parts"),
        ("const @c: [u8; ~0] = zero", "length of an array"),
        ("const ~@c: *global u8 = &@c", "not of type"),
        ("const ~@\"c: u8 = 1", "not closed"),
        ("const ~@\"\\xff\": u8 = 1", "UTF-8"),
        ("// π\n~π", "unexpected `π`"),
    ] {
        assert_refused(text, message);
    }
}

#[test]
fn errors_in_statements_name_their_cause_and_place() {
    for (body, message) in [
        ("%x = ~add(1i32, 1u32)", "`add` does not take (i32, u32)"),
        ("%x = add(~1, 2)", "needs a type"),
        ("%x = ~sin(1f32, 2)", "takes 1 operand, not 2"),
        ("%x = ~sine(1f32)", "`sine` is no operation"),
        ("%x = ~load.fast(%p)", "`.fast`"),
        ("%x = ~atomic(%p, 1)", ".cmpxchg"),
        ("%x = ~atomic.add.acquire(%p, 1)", "an order needs a scope"),
        ("~fence.device(global)", "an order needs a scope"),
        ("~barrier.release(global)", "`.release`"),
        ("~fence.loads.acquire.device(global)", "`.loads`"),
        ("%x = ~atomic_load.acquire.release.device(%p)", "`.release`"),
        ("%x = ~atomic_load.acquire.warp(%p)", "an order needs a scope"),
        ("%x = ~sub_group.sum(1i32)", "names no collective"),
        ("%x = ~sub_group.reduce(1i32)", "needs one of .add"),
        ("%x = ~work_group.elect()", "there is no `work_group.elect`"),
        ("%x = ~active.reduce.add.cluster3(1i32)", "a power of two"),
        ("%x = ~cast_space<*local i32>(%p)", "no such cast"),
        ("%x = ~atomic_load.release.device(%p)", "a load cannot release"),
        ("%x = ~atomic_load.acq_rel.device(%p)", "a load cannot release"),
        ("~atomic_store.acquire.device(%p, 1)", "a store cannot acquire"),
        ("%x = ~atomic.cmpxchg.seq_cst.else_release.device(%p, 0, 1)", "fails cannot release"),
        ("%x = ~atomic_load(bitcast<*global u8>(%p))", "no atomic takes u8"),
        ("var $v: i32\n~atomic_store(&$v, 1)", "global and local memory only"),
        ("~%x: u32 = load(%p)", "is i32, not u32"),
        ("if true { %x = 1i32 }\nstore(%p, ~%x)", "no value `%x`"),
        ("loop { ~%p = offset(%p, 1) }", "defined already"),
        ("block { ~break }", "no loop"),
        ("loop ^a {}\nbreak ~^a", "no label"),
        ("\n  ~store(%p, 1f32)", "must be i32, not f32"),
        ("~if 1i32 {}", "must be bool"),
        ("store(%p ~1)", "expected `,`"),
        ("printf(~\"\\q\")", "unknown escape"),
        ("if true { local ~$x: i32 }", "outermost"),
    ] {
        assert_refused(&format!("kernel @k(%p: *global i32) {{\n{body}\n}}"), message);
    }
}

#[test]
fn deep_nesting_is_refused_and_the_limit_itself_is_read() {
    let nest = |open: &str, middle: &str, close: &str, depth: usize| {
        format!("fn @f() {{ {}{middle}{} }}", open.repeat(depth), close.repeat(depth))
    };
    let deepest = parse(&nest("loop {", "block {}", "}", limits::NESTING)).to_string();
    assert_eq!(parse(&deepest).to_string(), deepest);
    let chain = |n: usize| format!("struct #s{n} {{ inner: #s{} }}\n", n + 1);
    for text in [
        nest("loop {", "", "}", 100_000),
        nest("not(", "true", ")", 100_000),
        nest("if true {} else ", "{}", "", 100_000),
        format!("const @c: {}u8 = zero", "*global ".repeat(100_000)),
        (0..20_000).map(chain).collect::<String>() + "struct #s20000 { x: u8 }",
    ] {
        let error = parse_ir("test.rk", &text).expect_err("it nests too deep").to_string();
        assert!(error.contains("limit") && error.contains("test.rk:"), "{error}");
    }
}

#[test]
fn very_long_tokens_are_read() {
    let long = |piece: &str| piece.repeat(1 << 20);
    let (name, format, zeros) = (long("e"), long("\\n"), long("0e"));
    parse(&format!("//{name}\nfn @{name}() {{ printf(\"{format}\", 1.{}f16) }}", long("0")));
    assert!(parse_ir("test.rk", &format!("const @c: f32 = {zeros}")).is_err());
}

#[test]
fn damaged_text_is_refused_with_a_place_or_round_trips() {
    let (mut refused, mut accepted) = (0, 0);
    let mut check = |text: String| match parse_ir("test.rk", &text) {
        Ok(module) => {
            let printed = module.to_string();
            assert_eq!(parse(&printed).to_string(), printed);
            accepted += 1;
        }
        Err(errors) => {
            assert!(errors.iter().all(|error| error.location.is_some()), "{errors}\n{text}");
            refused += 1;
        }
    };
    for text in [EVERY_FORM, SHORTHAND] {
        let pieces: Vec<&str> = text.split_inclusive([' ', '\n', '(', ')', '<']).collect();
        for (at, removed) in text.char_indices() {
            let (before, after) = (&text[..at], &text[at + removed.len_utf8()..]);
            check(before.to_owned());
            check(format!("{before}{after}"));
            check(format!("{before}{}{after}", pieces[at * 7919 % pieces.len()]));
        }
    }
    assert!(refused > 1000 && accepted > 1000, "{refused} refused, {accepted} accepted");
}
