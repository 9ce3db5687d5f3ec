//! Past a limit, the limit is named. Long programs that nest little meet none.

use proptest::{prelude::*, test_runner::RngSeed};
use refkern_frontend::compile;
use refkern_interpreter::Interpreter;
use refkern_runtime::Device;

use crate::{accepted, assert_refused_for, kernel, refused, run};

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

#[track_caller]
fn assert_only_k_is_too_large(source: &str, limit: &str) {
    let program = accepted(&format!("{source} kernel void small(void) {{}}")).into();
    let device = Device::new(Interpreter::new());
    device.kernel(&program, "small").unwrap();
    let error = device.kernel(&program, "k").unwrap_err().to_string();
    assert!(error.contains(limit) && error.contains("test.cl:"), "{error}");
}

#[test]
fn deep_nesting_is_refused() {
    let nest =
        |open: &str, core: &str, close: &str| open.repeat(10_000) + core + &close.repeat(10_000);
    let bodies = [
        nest("(", "1", ")") + ";",
        nest("{", "", "}"),
        nest("!", "1;", ""),
        nest("(int)", "1;", ""),
        nest("sizeof ", "1;", ""),
        nest("*out = ", "1;", ""),
        nest("out[", "0", "]") + ";",
        nest("abs(", "0", ")") + ";",
        nest("1 ? ", "1", " : 1") + ";",
        nest("if (1) ", ";", ""),
        nest("for (;;) ", ";", ""),
        nest("({", "1;", "});"),
        nest("struct { ", "int x;", "} s;"),
        format!("int {};", nest("(", "x", ")")),
        format!("int {};", nest("*", "x", "")),
        format!("int {};", nest("", "x", "[1]")),
        format!("int x = {};", nest("{", "1", "}")),
        format!("\n#if {}\n#endif\n", nest("(", "1", ")")),
        format!("\n#define F(x) x\n{};", "F(".repeat(300) + &")".repeat(300)),
    ];
    bodies.iter().for_each(|body| assert_refused_for(&kernel(body), "nesting"));
}

#[test]
fn growth_by_doubling_is_refused() {
    let doubling = |first: &str, next: fn(usize, usize) -> String| {
        format!("{first}\n{}", lines(40, |index| next(index + 1, index)))
    };
    let macros = |first: &str| doubling(first, |a, b| format!("#define M{a} M{b} M{b}")) + "M40";
    assert_refused_for(&macros("#define M0 x"), "macro expansion");
    assert_refused_for(&macros("#define M0"), "macro expansion");
    let long = format!(
        "#define S \"{}\"
constant char s[] = {};",
        "a".repeat(100_000),
        "S ".repeat(1000)
    );
    assert_refused_for(&long, "macro expansion");
    let pasted =
        format!("#define P(x) x ## x\n#define D(x) P(x)\n{}x{}", "D(".repeat(40), ")".repeat(40));
    assert_refused_for(&pasted, "macro expansion");
    let calls =
        doubling("void f0(void) {}", |a, b| format!("void f{a}(void) {{ f{b}(); f{b}(); }}"));
    assert_only_k_is_too_large(&(calls + &kernel("f40();")), "1000000 statements");
    let types =
        doubling("typedef int T0;", |a, b| format!("typedef struct {{ T{b} x, y; }} T{a};"));
    assert_refused_for(&types, "size of this type");
}

/// Defines `M{n}` as 2^n copies of `text`.
fn copies(text: &str) -> String {
    format!("#define M0 {text}\n") + &lines(20, |n| format!("#define M{} M{n} M{n}", n + 1))
}

#[test]
fn too_much_code_is_refused_while_it_is_read() {
    // Reading on would meet the stray `@`.
    let one = copies("x++;") + "void f(int x) { M19 @ }";
    let many = copies("x++;") + &lines(8, |n| format!("void f{n}(int x) {{ M16 }}")) + "@";
    for source in [one, many] {
        let errors = refused(&source);
        let messages: Vec<_> = errors.iter().map(|error| error.message.as_str()).collect();
        assert_eq!(messages, ["the size of this program exceeds the limit of 1500000 operations"]);
    }
}

#[test]
fn copies_of_a_long_function_name_are_refused() {
    let source = format!("{}void {}(void) {{ M13 }}", copies("__func__;"), "f".repeat(20_000));
    assert_refused_for(&source, "skip, repeat or copy");
}

#[test]
fn constant_data_is_not_code() {
    accepted(&(copies("-1, -1,") + "constant long table[] = { M18 M16 };"));
}

#[test]
fn a_kernel_of_twenty_thousand_lines_is_accepted() {
    let body = lines(20_000, |i| format!("a = a * 1.5f + out[(n + {i}) % n] - fmax(a, {i}.0f);"));
    accepted(&kernel(&format!("float a = 0; int n = *out; {body} *out = a;")));
}

#[test]
fn large_objects_are_refused() {
    assert_refused_for(&kernel("int a[1L << 40];"), "size of this array");
    assert_only_k_is_too_large(&kernel("int a[1 << 24];"), "private memory");
    assert_refused_for("constant char a[] = {[200000000] = 1};", "skip, repeat or copy");
    assert_refused_for(
        &kernel(&format!("*out = 1{};", "+1".repeat(100_001))),
        "chain of operators",
    );
}

#[test]
fn a_header_that_includes_itself_is_refused() {
    let mut settings = refkern_frontend::Settings::default();
    settings.headers.push(("self.h".into(), "#include \"self.h\"".into()));
    let errors = refkern_frontend::compile_with("k.cl", "#include \"self.h\"", "", &settings);
    assert!(errors.unwrap_err().to_string().contains("depth of '#include'"));
}

#[test]
fn long_chains_stay_flat() {
    let chains = [
        format!("switch (x) {{ {} }}", lines(2000, |i| format!("case {i}: y = {}; break;", 3 * i))),
        format!("y = 6000; switch (x) {{ {} }}", lines(2000, |i| format!("case {i}: y -= 3;"))),
        lines(2000, |i| format!("if (x == {i}) y = {}; else", 3 * i)) + ";",
        format!("y = {} 0;", lines(2000, |i| format!("x == {i} ? {} :", 3 * i))),
        lines(2000, |i| format!("if (x == {i}) goto l{i};"))
            + &lines(2000, |i| format!("l{i}: y = {}; goto end;", 3 * i))
            + "end:;",
        format!("y = 3 * x{};", " + x - x".repeat(20_000)),
        format!("y = 3 * x * (1{});", " && x < 2000".repeat(5000)),
    ];
    for chain in chains {
        let module = accepted(&kernel(&format!(
            "uint x = out[get_global_id(0)], y; {chain} out[get_global_id(0)] = y;"
        )));
        assert_eq!(run(module, &[0, 777, 1999]).0, [0, 2331, 5997], "{chain:.40}");
    }
}

const WORDS: &str = "int float4 struct union enum typedef global constant const void x y S out \
    ( ) ( ) [ ] { } { } ; ; , = * & + - ++ ? : . -> < 0 1 2.0f \"s\" if else for switch case goto \
    return sizeof vload4 printf max # ## \n#define \n#if \n#endif \n";

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_is_accepted_or_refused_at_a_place(
        words in prop::collection::vec(prop::sample::select(WORDS.split(' ').collect::<Vec<_>>()), 0..30),
    ) {
        if let Err(errors) = compile("k.cl", &kernel(&words.join(" ")), "") {
            prop_assert!(!errors.is_empty() && errors.iter().all(|error| error.location.is_some()), "{errors}");
        }
    }
}
