//! Invalid programs are refused with the reason, and unsupported ones by name.

use crate::{assert_refused_for, kernel};

#[track_caller]
fn programs(cases: &[(&str, &str)]) {
    cases.iter().for_each(|(source, reason)| assert_refused_for(source, reason));
}

#[track_caller]
fn bodies(cases: &[(&str, &str)]) {
    cases.iter().for_each(|(body, reason)| assert_refused_for(&kernel(body), reason));
}

#[test]
fn address_spaces() {
    programs(&[
        ("int x = 1;", "must be in the constant address space"),
        ("constant int x;", "must be initialised"),
        ("void f(void) { local int x; }", "kernel's outermost block"),
        ("void f(void) { constant int x = 1; }", "kernel's outermost block"),
        ("kernel void k(int *p) {}", "global, constant or local"),
        ("void f(global int x) {}", "cannot itself be in the global"),
        ("constant int x = 1; void f(void) { x = 2; }", "constant address space"),
    ]);
    bodies(&[
        ("uint *p = out;", "address spaces differ"),
        ("local uint *p = (local uint *)out;", "address spaces differ"),
        ("uint x; out[0] = out == &x;", "address spaces differ"),
        ("char *s = \"text\";", "address spaces differ"),
        ("global int x;", "global address space"),
        ("global local int *p;", "two address spaces"),
        ("local int x = 1;", "cannot have an initialiser"),
        ("{ local int x; }", "outermost block"),
        ("static int x;", "constant address space"),
        ("int x; atomic_inc(&x);", "no 'atomic_inc' takes (int *)"),
    ]);
}

#[test]
fn vectors() {
    bodies(&[
        ("int4 i = 0; float4 f = i;", "convert_float4"),
        ("int4 i = 0; (uint4)i;", "convert_uint4"),
        ("int4 i = 0; uint4 u = 0; i + u;", "do not convert implicitly"),
        ("float4 f = 0; f * 2.0;", "greater rank"),
        ("uchar4 c = 0; c + 1;", "greater rank"),
        ("(int4)(1, 2, 3);", "has 4 components, but 3 are given"),
        ("int2 v = 0; v.z;", "no components 'z'"),
        ("int4 v = 0; v.xx = 1;", "components that repeat"),
        ("int4 v = 0; v.zx[*out] = 1;", "not an lvalue"),
        ("int4 v = 0; &v.x;", "no address"),
        ("int4 v = 0; if (v) {}", "must be a scalar"),
        ("int4 v = 0; 1 << v;", "'<<' does not take"),
        ("as_int(1L);", "same size"),
        ("convert_int4((float2)0);", "no 'convert_int4' takes"),
    ]);
}

#[test]
fn types_and_declarations() {
    programs(&[
        ("void f(void) { f(); }", "recursion"),
        ("void g(void); void f(void) { g(); } void g(void) { f(); }", "recursion"),
        ("void g(void); kernel void k(void) { g(); }", "'g' is declared but never defined"),
        ("void f(int x); void f(long x);", "another type"),
        ("void f(void) {} void f(void) {}", "already defined"),
        ("kernel int k(void) { return 1; }", "must return 'void'"),
        ("kernel void k(bool b) {}", "cannot be 'bool'"),
        ("struct S { int a : 3; };", "bit-fields"),
        ("struct S { struct S s; };", "incomplete type 'struct S'"),
        ("struct S { int a; union { int a; }; };", "'a' is repeated"),
        ("void f(int, ...);", "variadic"),
        ("void (*p)(void);", "function pointers"),
        ("constant int x = 1 / 0;", "division by zero"),
        ("_Static_assert(sizeof(int) == 8, \"narrow\");", "static assertion failed: narrow"),
    ]);
    bodies(&[
        ("int a[*out];", "variable length arrays"),
        ("int x; int x;", "'x' is already declared"),
        ("const int x = 1; x++;", "const"),
        ("1 = 2;", "not an lvalue"),
        ("int a[2] = {[2] = 1};", "no element 2"),
        ("1.0f % 2;", "'%' does not take"),
        ("max(1, 2u);", "ambiguous"),
        ("out = 5;", "without a cast"),
        ("0x100000000000000000000000000000000;", "too large"),
        ("ulong2 v = 0; v + 1LL;", "cannot combine"),
        ("__auto_type x;", "an initialiser"),
        ("__auto_type x = x;", "undeclared name 'x'"),
        ("__builtin_memset(\"text\", 0, 1);", "no '__builtin_memset' takes"),
        ("__builtin_add_overflow(1, 2.0f, out);", "no '__builtin_add_overflow' takes"),
        ("printf(\"%s\", 1);", "takes a string"),
        ("08;", "not a valid integer"),
        ("add(1, 2);", "undeclared name 'add'"),
        ("printf(\"%d\");", "more arguments"),
    ]);
}

#[test]
fn control_flow() {
    bodies(&[
        ("break;", "not within a loop"),
        ("switch (1) { case 1: continue; }", "not within a loop"),
        ("switch (1) { case 1: case 2 - 1:; }", "already has this case"),
        ("goto nowhere;", "no label 'nowhere'"),
        ("goto in; ({ in:; });", "outside an expression"),
        ("if (*out) goto in; while (*out) { barrier(0); in: ++*out; }", "irreducible"),
        ("if (*out) goto in; while (barrier(0), *out) { in: ++*out; }", "irreducible"),
        ("if (*out) goto b; a: ({ barrier(0); }); b: if (--*out) goto a;", "irreducible"),
        ("({ if (*out) goto b; }); a: barrier(0); b: if (--*out) goto a;", "irreducible"),
        (
            "switch (*out) { case 0: do { event_t e; wait_group_events(1, &e); case 1:; } while (*out); }",
            "irreducible",
        ),
    ]);
    let body = "if (*out) goto b; a: for (;*out;) outer(); b: if (--*out) goto a;";
    let helpers = "void inner(void) { barrier(0); } void outer(void) { inner(); }";
    assert_refused_for(&format!("{helpers} {}", kernel(body)), "irreducible");
}

#[test]
fn preprocessing() {
    programs(&[
        ("#if 1\n", "no '#endif'"),
        ("#if 1\n#else\n#else\n#endif", "follows '#else'"),
        ("#if 1 / 0\n#endif", "division by zero"),
        ("#error stop  here", "#error stop here"),
        ("#define F(a, b) a\nF(1)", "takes 2 arguments, not 1"),
        ("#define F(a) a\nF(1", "has no ')'"),
        ("#define P(a, b) a ## b\nP(+, -)", "'+-'"),
        ("#include \"absent.h\"", "cannot find the header 'absent.h'"),
        ("/* open", "never closed"),
    ]);
}

#[test]
fn unsupported_features_are_named() {
    programs(&[
        ("kernel void k(pipe int p) {}", "pipes are not supported"),
        ("kernel void k(global atomic_int *p) {}", "OpenCL C 2.0"),
    ]);
    bodies(&[
        ("work_group_reduce_add(1);", "OpenCL C 2.0"),
        ("generic uint *p = out;", "OpenCL C 2.0"),
        ("sub_group_elect();", "OpenCL C 2.0"),
        ("asm volatile(\"nop\");", "inline assembly"),
    ]);
}
