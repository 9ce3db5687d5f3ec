//! What is accepted beyond the specification is noted, and nothing else is.

use refkern_frontend::{Settings, compile_with};

use crate::kernel;

const FP16: &str = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n";

#[track_caller]
fn notes(source: &str, options: &str) -> Vec<String> {
    let compiled = compile_with("test.cl", source, options, &Settings::default());
    let notes = compiled.unwrap_or_else(|errors| panic!("{errors}")).unportable;
    notes.iter().map(|note| note.message.clone()).collect()
}

#[track_caller]
fn assert_noted(source: &str, options: &str, what: &str) {
    let notes = notes(source, options);
    assert!(notes.iter().any(|note| note.contains(what)), "{source}\nhas no `{what}` in {notes:?}");
}

#[track_caller]
fn assert_portable(source: &str, options: &str) {
    assert_eq!(notes(source, options), [""; 0], "{source}");
}

#[test]
fn declarations() {
    for (source, what) in [
        ("kernel void k(size_t n) {}", "'size_t'"),
        ("typedef ptrdiff_t T; struct S { T a[2]; }; kernel void k(struct S s) {}", "'ptrdiff_t'"),
        ("struct S { struct { bool b; } in; }; kernel void k(struct S s) {}", "'bool'"),
        ("struct S { global int *p; }; kernel void k(struct S s) {}", "struct's pointer"),
        ("kernel void k(global int *global *p) {}", "pointer to a pointer"),
        ("kernel void k(half h) {}", "cl_khr_fp16"),
        ("kernel void k(global half4 *h) {}", "cl_khr_fp16"),
        ("kernel void a(void) { local int x; } kernel void b(void) { a(); }", "also called"),
        ("void f(void) { static constant int t = 1; }", "'static' variable"),
        ("struct S { int n, a[]; };", "flexible"),
        ("struct S { int n, a[0]; };", "no elements"),
        ("struct S {};", "no members"),
        ("struct S { union { int a; }; };", "no name"),
        ("struct S { int a };", "no ';'"),
        ("void f(void) {};", "ends no declaration"),
        ("int;", "declares nothing"),
        ("enum { BIG = 0x80000000 };", "enumerator"),
        ("typedef int T; typedef int T;", "repeated typedef"),
        ("typedef unsigned int uint;", "reserved name 'uint'"),
        ("typedef float float4x4[16];", "reserved name"),
        ("struct S { int generic; };", "'generic' as a name"),
        ("void f(inline int a) {}", "anything but a function"),
        ("__attribute__((vec_type_hint(int))) void f(void) {}", "anything but a kernel"),
        ("__attribute__((work_group_size_hint(1))) kernel void k(void) {}", "these arguments"),
        ("private int f(void);", "function's result"),
        ("void f(int a[2][static 3]);", "brackets"),
        ("extern constant int a; static constant int a = 1;", "disagree"),
        ("constant int a = 1; constant int a;", "neither 'extern'"),
        ("float sqrt(float);", "built-in 'sqrt'"),
        ("constant int step = 1;", "built-in 'step'"),
        ("void main(void) {}", "'main'"),
        ("void f(int) {}", "no name"),
        ("void f(void); static void f(void) {}", "'static' declaration"),
        ("void f(restrict int x) {}", "'restrict'"),
        ("__attribute__((overloadable)) void f(int x) {}", "'overloadable'"),
        ("typedef int V __attribute__((ext_vector_type(2)));", "'ext_vector_type'"),
        ("_Static_assert(1, \"\");", "'_Static_assert'"),
        ("constant int a = 1, b = a + 1;", "value of a variable"),
        ("constant float f = as_float(1);", "a call in a constant"),
        ("constant int n = INT_MAX + 1;", "overflow"),
        ("enum { N = (int)(1.5f * 2) };", "operation on floats"),
        ("void f(void) {} void g(void) { return f(); }", "after 'return'"),
    ] {
        assert_noted(source, "", what);
    }
}

#[test]
fn statements_and_expressions() {
    for (body, what) in [
        ("float4 v = 0; v++;", "on floats"),
        ("float f = 0; --f;", "on floats"),
        ("1.5f ? 1 : 2;", "condition of '?:'"),
        ("long long x;", "128 bits"),
        ("1ULL;", "128 bits"),
        ("9223372036854775808;", "128 bits"),
        ("0b1;", "binary"),
        ("'\\e';", "escape"),
        ("__typeof__(1) x; ", "'__typeof__'"),
        ("__auto_type x = 1;", "'__auto_type'"),
        ("__builtin_expect(1, 1);", "'__builtin_expect'"),
        ("({ 1; });", "statement expression"),
        ("*out ?: 1;", "middle operand"),
        ("switch (1) { case 1 ... 2:; }", "range"),
        ("int a[2] = {[0 ... 1] = 1};", "range"),
        ("int a[2] = {};", "empty initialiser"),
        ("int x = {{1}};", "two pairs"),
        ("\"\\u0041\";", "escape"),
        ("(local int){1};", "compound literal"),
        ("__attribute__((opencl_unroll_hint)) *out = 1;", "anything but a loop"),
        ("prefetch((global void *)out, 1);", "'prefetch' on 'void'"),
        ("vloada_half(0, (global half *)out);", "no count"),
        ("vstore_half(1, 0, (global half *)out);", "an integer"),
        ("int a[1] = {1, 2};", "more items"),
        ("char s[1] = \"ab\";", "longer than"),
        ("int2 v = {1, 2};", "braces"),
        ("const int n = 2; int a[n];", "value of a variable"),
        ("int4 v = 0; v[1];", "index into a vector"),
        ("(global void *)out + 1;", "arithmetic"),
        ("sizeof(void);", "'void'"),
        ("end: int x;", "label"),
        ("global float *p = out;", "changes the type"),
        ("const int x = 1; int *p = &x;", "drops qualifiers"),
        ("int *p; const int **q = &p;", "changes the type"),
        ("out == (global float *)out;", "different types"),
        ("out > 0;", "ordering"),
        ("*out ? (void)0 : 1;", "only one side"),
        ("as_ulong(out);", "reinterpreting"),
        ("*out = *(global half *)out;", "cl_khr_fp16"),
        ("convert_half(1);", "cl_khr_fp16"),
        ("atomic_inc((global long *)out);", "'atomic_inc' on 'long'"),
        ("atom_max((global long *)out, 1);", "cl_khr_int64_extended_atomics"),
        ("atom_inc(out);", "cl_khr_global_int32_base_atomics"),
        ("pow((float2)1, 2.0f);", "scalar in place"),
        ("clamp((int2)1, (int2)0, 2);", "scalar in place"),
        ("vstore2(1u, 0, out);", "scalar in place"),
        ("vstore2((uint2)1, 0, (global const uint *)out);", "qualifiers"),
        ("frexp(1.0f, out);", "signed integers"),
        ("printf(\"%s\", *out ? \"a\" : \"b\");", "string literal"),
        ("printf(\"%zu\", sizeof(int));", "length 'z'"),
    ] {
        assert_noted(&kernel(body), "", what);
    }
}

#[test]
fn later_versions_have_more() {
    for (body, lacking, having) in [
        ("get_global_linear_id();", "1.2", "3.0"),
        ("((int4)0).rg;", "1.2", "3.0"),
        ("static constant int t = 1;", "1.2", "3.0"),
        ("popcount(1);", "1.1", "1.2"),
        ("printf(\"\");", "1.1", "1.2"),
        ("__func__;", "1.1", "1.2"),
        ("extern constant int t;", "1.1", "1.2"),
        ("double d;", "1.1", "1.2"),
        ("int3 v;", "1.0", "1.1"),
        ("atomic_inc(out);", "1.0", "1.1"),
        ("*(global char *)out = 1;", "1.0", "1.1"),
    ] {
        assert_noted(&kernel(body), &format!("-cl-std=CL{lacking}"), "needs");
        assert_portable(&kernel(body), &format!("-cl-std=CL{having}"));
    }
}

#[test]
fn a_pragma_holds_until_it_is_undone() {
    let user = kernel("half h = 1; *out = h;");
    assert_portable(&format!("{FP16}{user}\n#pragma OPENCL EXTENSION all : disable"), "");
    assert_noted(&format!("{user}\n{FP16}"), "", "cl_khr_fp16");
    assert_noted(
        &format!("{FP16}#pragma OPENCL EXTENSION all : disable\n{user}"),
        "",
        "cl_khr_fp16",
    );
}

#[test]
fn opencl_c_has_no_notes() {
    let declarations =
        "typedef struct { int n; float3 v; } Item; struct Later; enum { N = (int)2.5f };
        constant float limits[N] = {INFINITY, 1.0f / 3}; constant float *constant last = &limits[1];
        static __attribute__((always_inline)) void f(size_t n, bool b) {}
        extern constant int later; constant int later = 1; void h(int a[const static 2]);
        __attribute__((work_group_size_hint(8, 1, 1), vec_type_hint(float4)))
        kernel void g(Item item, ulong n, global size_t *restrict sizes, global half *h) {
            vstore_half(vload_half(0, &h[1]), sizeof *h, h);
        }";
    assert_portable(declarations, "");
    for body in [
        "float4 v = 1; clamp(v, 0.0f, 1.0f); mix(v, v, 0.5f); step(0.5f, v); ldexp(v, 2); fmax(v, 0.0f);",
        "int length = 1, quad = 0; const float x = length * 2.0f; const int n = 2, m = n + 1;",
        "global const void *p = out; p == out; out == 0; out < out + 1; (global uint *)0;",
        "printf(\"%s %v2hlf %lu\\n\", \"text\", (float2)NAN, ULONG_MAX); LONG_MIN; INT_MIN;",
        "__attribute__((opencl_unroll_hint(2))) for (int i = 0;;) { if (i) goto end; switch (i) { case 0: break; } } end:;",
        "atomic_xchg((volatile global float *)out, 1.0f); int a[2] = {0}; char s[2] = \"ab\";",
    ] {
        assert_portable(&kernel(body), "");
    }
}

/// How many notes a source has, and how many of them say that its meaning may differ.
fn risks(source: &str, options: &str) -> (usize, usize) {
    let compiled = compile_with("test.cl", source, options, &Settings::default());
    let compiled = compiled.unwrap_or_else(|errors| panic!("{errors}"));
    (compiled.unportable.iter().count(), compiled.ambiguous.iter().count())
}

const LOOP: &str = "for (int i = 0; i < 2; i++) ++*out;";

#[test]
fn some_notes_risk_only_a_refusal() {
    for body in [
        "int n = 2;\n#pragma unroll n\nLOOP",
        "#pragma unroll UNDEFINED\nLOOP",
        "#pragma unroll 0\nLOOP",
        "#pragma unroll\n#pragma unroll 2\nLOOP",
        "#pragma unroll\n*out = 1;",
        "_Pragma(\"nounroll\") if (*out) *out = 1;",
        "*out = 1;\n#pragma OPENCL FP_CONTRACT OFF",
        "*out = 1;\n#pragma STDC FP_CONTRACT ON",
        "#pragma clang diagnostic error \"-Wunused-variable\"",
        "#pragma GCC error \"x\"",
        "#pragma once",
        "#define F(...)",
        "*out = out == NULL;",
        "int __SPIR__;",
        "struct { int __generic; } s;",
        "__attribute__((opencl_unroll_hint(0))) LOOP",
        "int n = 2; __attribute__((opencl_unroll_hint(n))) LOOP",
        "__attribute__((noinline(3))) int f(void);",
        "__attribute__((unavailable)) int f(void);",
        "*out = ({ 0b1; });",
    ] {
        let source = kernel(&format!("\n{}\n", body.replace("LOOP", LOOP)));
        assert!(matches!(risks(&source, ""), (1.., 0)), "{body}");
    }
    assert_eq!(risks("", "-g -O2"), (2, 0));
}

#[test]
fn other_notes_risk_another_meaning() {
    for body in [
        "#pragma clang loop vectorize(assume_safety)\nLOOP",
        "#pragma STDC FENV_ROUND FE_UPWARD",
        "__attribute__((const)) int f(void);",
        "__attribute__((noreturn)) void f(void);",
        "typedef int T __attribute__((aligned(16))); T a[2];",
        "#if 0xFFFFFFFFFFFFFFFF + 1 > 0\n#endif",
        "#if 1ULL << 64\n#endif",
        "#define T(x) #x\n#define S(x) T(x)\n*out = sizeof S(INT_MAX);",
        "*out = 'ab';",
        "int a[2] = {[0] = ++*out, [0] = 7};",
    ] {
        let source = kernel(&format!("\n{}\n", body.replace("LOOP", LOOP)));
        assert!(matches!(risks(&source, ""), (_, 1..)), "{body}");
    }
}

#[test]
fn ordinary_hints_have_no_note() {
    let body = format!(
        "
        #pragma OPENCL FP_CONTRACT OFF
        #define N 4
        #define SAME(x) x
        #pragma unroll
        {LOOP}
        #pragma unroll (N / 2)
        {LOOP}
        SAME(*out = 0; _Pragma(\"unroll\") {LOOP})
        __attribute__((opencl_unroll_hint(N))) {LOOP}
        #pragma clang diagnostic ignored \"-Wall\"
        #if ULONG_MAX > UINT_MAX && -1 > 0u && LONG_MIN < 0
        __attribute__((unused)) int a[2] = {{[0] = 1, [0] = 7}};
        #endif
        "
    );
    assert_portable(&kernel(&body), "");
}
