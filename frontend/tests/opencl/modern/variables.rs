//! Program-scope and static variables.

use refkern_frontend::{Settings, compile_object, link};

use super::{assert_gives, assert_portable, assert_refused, program};

#[test]
fn declarations_follow_cs_rules() {
    assert_portable(&[
        ("int a; int a; int a = 1; extern int a; global int a;", "a++;"),
        (
            "static int a; extern int b[]; int b[2];",
            "static int c; static global int d = 1; a = b[1];",
        ),
        ("int a[];", "*out = *a;"),
        ("struct S s; struct S { int a; };", "s.a = 1;"),
        ("int a; global int *constant p = &a; int *q = &a + 1;", "*p = q[-1];"),
        ("constant int c = 1; constant int *p = &c;", "*out = *p;"),
    ]);
    assert_refused(&[
        ("int a = 1; int b = a;", "", "not a constant"),
        ("int a = 1; int a = 2;", "", "already defined"),
        ("int a; extern constant int a;", "", "another type"),
        ("int a = 2;", "int b[a];", "constant integer"),
        ("local int a;", "", "global or the constant"),
        ("event_t e;", "", "'event_t'"),
        ("struct S s;", "", "incomplete"),
        ("int a; constant int *p = &a;", "", "address spaces differ"),
        ("", "global int a;", "'static' or 'extern'"),
        ("", "static uint a = i;", "not a constant"),
        ("extern int a;", "*out = a;", "never defined"),
    ]);
}

#[test]
fn a_variable_is_read_and_not_folded() {
    assert_gives("int a = 1;", "a = 5; const int b = a; const int c = b + 1; *out = c;", &[6]);
    assert_gives(
        "uint next(void) { static uint n = 7; return n++; }",
        "next(); *out = next();",
        &[8],
    );
    assert_gives("int *p = (int[]){1, 2};", "p[1] += 5; *out = p[1];", &[7]);
    assert_gives(
        "struct { int a, b[3]; } s = {1, {2}}; int *p = &s.b[1];",
        "*p = 4; *out = s.b[1] + s.b[2];",
        &[4],
    );
    assert_refused(&[("char text[] = \"a\";", "printf(text);", "known at compile time")]);
}

#[test]
fn variables_link_by_name_and_space() {
    let linked = |sources: [&str; 2]| {
        let objects = sources.map(|source| {
            compile_object("a.cl", source, "-cl-std=CL3.0", &Settings::default()).unwrap().0
        });
        link(&[&objects[0], &objects[1]]).map_err(|errors| errors.to_string())
    };
    let user = program(
        "extern uint table[], *last; static uint own = 1;",
        "*last += own; *out = table[1];",
    );
    let owner = "uint table[2] = {10, 20}; uint *last = table + 1; static uint own = 2;";
    assert_eq!(crate::run(linked([&user, owner]).unwrap().module, &[0]).0, [21]);
    assert!(linked(["int a;", "int a;"]).is_err());
    assert!(linked(["extern int a; int f(void) { return a; }", "constant int a = 1;"]).is_err());
}
