//! What the preprocessor accepts beyond C99, and what it learns that a source asks of its compiler.

use refkern_frontend::{Settings, compile_object, compile_with, link, preprocess, questions};

use crate::{assert_refused_for, kernel, run};

fn expanded(source: &str) -> String {
    preprocess("k.cl", source, "", &Settings::default()).unwrap().concat()
}

/// The examples of C23, 6.10.5.1.
#[test]
fn va_opt_expands_as_the_standard_shows() {
    let macros = "#define F(...) f(0 __VA_OPT__(,) __VA_ARGS__)
        #define SDEF(sname, ...) S sname __VA_OPT__(= { __VA_ARGS__ })
        #define EMP
        #define H2(X, Y, ...) __VA_OPT__(X ## Y,) __VA_ARGS__
        #define H3(X, ...) #__VA_OPT__(X##X X##X)
        #define H4(X, ...) __VA_OPT__(a X ## X) ## b
        #define H5A(...) __VA_OPT__()/**/__VA_OPT__()
        #define H5B(X) a ## X ## b
        #define H5C(X) H5B(X)\n";
    for (call, tokens) in [
        ("F(a, b, c)", "f ( 0 , a , b , c )"),
        ("F()", "f ( 0 )"),
        ("F(EMP)", "f ( 0 )"),
        ("SDEF(foo);", "S foo ;"),
        ("SDEF(bar, 1, 2);", "S bar = { 1 , 2 } ;"),
        ("H2(a, b, c, d)", "ab , c , d"),
        ("H3(, 0)", "\"\""),
        ("H4(, 1)", "a b"),
        ("H5C(H5A())", "ab"),
    ] {
        let made = preprocess("k.cl", &format!("{macros}{call}"), "", &Settings::default());
        assert_eq!(made.unwrap().join(" "), tokens, "{call}");
    }
    assert_refused_for("#define F(...) __VA_OPT__(", "in parentheses");
    assert_refused_for("#define F(...) __VA_OPT__(__VA_OPT__())", "within another");
    assert_refused_for("#define F(X, ...) X __VA_OPT__(##) __VA_ARGS__", "either end");
}

#[test]
fn each_feature_test_has_its_own_names() {
    let tests = "__has_builtin(__builtin_expect) __has_builtin(__builtin_none) \
        __has_builtin(packed) __has_attribute(__packed__) __has_extension(c_static_assert)";
    assert_eq!(expanded(tests), "10011");
    assert_eq!(expanded("#if 0\n#elifdef INT_MAX\nyes\n#else\nno\n#endif"), "yes");
}

fn notes(source: &str, options: &str) -> String {
    compile_with("k.cl", source, options, &Settings::default()).unwrap().unportable.to_string()
}

#[test]
fn what_no_standard_has_is_not_portable() {
    for (source, options, words) in [
        ("", "-O2", "'-O2'"),
        ("", "-w -UX", "'-U'"),
        ("", "-g", "'-g'"),
        ("", "-cl-std=CL1.0", "CL1.0"),
        ("", "-cl-uniform-work-group-size", "1.2 has no"),
        ("", r#"-DX=\"a\""#, "drivers differ"),
        ("", "-DX='a'", "drivers differ"),
        ("#define F(...)", "", "variadic"),
        ("#define F(rest...)", "-cl-std=CL3.0", "a name for"),
        ("#define F(...) f(0, ##__VA_ARGS__)", "-cl-std=CL3.0", "##"),
        ("#define F(...) __VA_OPT__()", "-cl-std=CL3.0", "__VA_OPT__"),
        ("#define F(a, ...)\nF(1)", "-cl-std=CL3.0", "no argument"),
        ("#define A 1\n#define A 2", "", "redefined"),
        ("#define M_PI_F 3.14f", "", "redefined"),
        ("#define A \\ \n 1", "", "blanks"),
        ("#define D defined(X)\n#if D\n#endif", "", "'defined'"),
        ("#define F(a)\nF(\n#undef X\n)", "", "among"),
        ("#if 1\n#endif X", "", "extra text"),
        ("#if __has_include(<a.h>) + __COUNTER__\n#endif", "", "__COUNTER__"),
        ("#warning hello", "", "#warning"),
        ("# 3 \"a.cl\"", "", "line marker"),
        ("#pragma pack(1)", "", "pack"),
        ("#pragma OPENCL EXTENSION all : enable", "", "all extensions"),
        ("#pragma OPENCL EXTENSION cl_none : enable", "", "cl_none"),
        ("constant int a$ = 1;", "", "'$'"),
        ("int f(global int *p) { return p == NULL; }", "", "NULL"),
    ] {
        let notes = notes(source, options);
        assert!(
            notes.contains("not portable") && notes.contains(words),
            "{source} {options}: {notes}"
        );
    }
    let portable = "#define A 1\n#define A 1\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable
        /* \\ \n */\n#ifdef __has_builtin\n#if __has_builtin(x)\n#endif\n#endif\n#pragma vendor";
    assert_eq!(notes(portable, r#"-D X=1 -DY -I "a b" -cl-std=CL1.2 -Werror"#), "");
    assert_eq!(notes("#define F(...)", "-cl-std=CL3.0 -g"), "");
}

#[test]
fn a_link_warns_again_of_what_is_not_portable() {
    for (options, is_shown) in [("-O2", true), ("-O2 -w", false)] {
        let (object, warnings) = compile_object("k.cl", "", options, &Settings::default()).unwrap();
        for log in [warnings, link(&[&object]).unwrap().warnings] {
            assert_eq!(log.to_string().contains("not portable"), is_shown);
        }
    }
}

#[test]
fn only_what_a_compiler_may_decide_is_an_open_question() {
    let open = |source: &str| {
        let asked = questions("k.cl", source, "-D __GIVEN", &Settings::default());
        let open = asked.into_iter().filter(|question| question.is_open());
        open.map(|question| question.text).collect::<Vec<_>>().join(" ")
    };
    for condition in [
        "defined TILE || HALF_WIDTH > 2",
        "defined __GIVEN",
        "defined __MY_HEADER_H__",
        "defined __OPENCL_VERSION__ && INT_MAX > 0",
        "defined __cplusplus || __FAST_RELAXED_MATH__",
    ] {
        assert_eq!(open(&format!("#if {condition}\n#endif")), "", "{condition}");
    }
    assert_eq!(open("barrier((CLK_LOCAL_MEM_FENCE)); printf(__FILE__); M_PI; sin(1)"), "");
    for (source, expected) in [
        ("#ifndef __clang__\n#error\n#endif", "__clang__"),
        ("#if __OPENCL_C_VERSION__ > CL_VERSION_1_1\n#endif", "__OPENCL_C_VERSION__"),
        ("#if defined(FP_FAST_FMAF) || defined(max)\n#endif", "FP_FAST_FMAF max"),
        ("#if __has_include(\"none.h\")\n#endif", "__has_include(<none.h>)"),
        ("x = FP_ILOGB0 + sizeof __FILE__;", "FP_ILOGB0 __FILE__"),
        ("x = CLK_LOCAL_MEM_FENCE;", "CLK_LOCAL_MEM_FENCE CLK_GLOBAL_MEM_FENCE"),
    ] {
        assert_eq!(open(source), expected);
    }
}

#[test]
fn another_compilers_answers_replace_refkerns() {
    let mut settings = Settings::default();
    let answers = [("__V", Some("7")), ("__REFKERN__", None), ("min", Some("_cl_min"))];
    settings.answers = answers.map(|(name, text)| (name.into(), text.map(Into::into))).into();
    let body =
        "\n#if __V > 3 && !defined __REFKERN__ && defined min\n*out = min(__V, 9);\n#endif\n";
    let compiled = compile_with("k.cl", &kernel(body), "", &settings).unwrap();
    assert_eq!(run(link(&[&compiled.object]).unwrap().module, &[0]).0, [7]);
}

/// As on clang 14 and PoCL 7.1.
#[test]
fn a_condition_has_128_bits() {
    for condition in [
        "~0UL != 0xffffffffffffffffUL",
        "(1ULL << 64) > 1",
        "0xffffffffffffffff + 1 > 0 && -0x8000000000000000 < 0",
        "-7 / 2 == -3 && -7 % 2 == -1 && -1 >> 100 == -1 && -1 > 0u",
        "__SIZEOF_INT128__ == 16",
    ] {
        crate::accepted(&format!("#if !({condition})\n#error\n#endif"));
    }
}

#[test]
fn an_unknown_extension_is_refused_under_werror() {
    let source = "#pragma OPENCL EXTENSION cl_none : enable";
    let errors = compile_with("k.cl", source, "-Werror", &Settings::default()).err().unwrap();
    assert!(errors.to_string().contains("cl_none"), "{errors}");
}
