//! Headers, build options, settings, and text as editors save it.

use std::fs;

use refkern_frontend::{Settings, compile, compile_with};
use refkern_ir::decode_source;

use crate::{accepted, kernel, run};

#[test]
fn headers_are_found_beside_their_includer_and_then_by_option() {
    let root = tempfile::tempdir().unwrap();
    let library = root.path().join("a library");
    fs::create_dir_all(library.join("detail")).unwrap();
    fs::write(root.path().join("once.h"), b"#pragma once\r\n// caf\xe9\r\nconstant uint a = 1;")
        .unwrap();
    fs::write(library.join("once.h"), "#error hidden by the one beside the source").unwrap();
    fs::write(library.join("detail/outer.h"), "#include \"inner.h\"").unwrap();
    fs::write(
        library.join("detail/inner.h"),
        "#ifndef B\n#define B 20\n#else\n#define C 300\n#endif",
    )
    .unwrap();
    let source = format!(
        "#include \"once.h\"\n#include \"./once.h\"\n#define OUTER <detail/outer.h>
        #include OUTER\n#if __has_include(OUTER) && !__has_include(\"absent.h\")
        #include OUTER\n#endif\n{}",
        kernel("*out = a + B + C;")
    );
    let name = root.path().join("k.cl").display().to_string();
    let module = compile(&name, &source, &format!("-I \"{}\"", library.display())).unwrap();
    assert_eq!(run(module, &[0]).0, [321]);

    let mut settings = Settings::default();
    settings.read_files = false;
    let errors = compile_with(&name, &source, "", &settings).unwrap_err();
    assert!(errors.to_string().contains("cannot find the header 'once.h'"), "{errors}");
}

#[test]
fn an_error_in_a_given_header_names_that_header() {
    let mut settings = Settings::default();
    settings.headers.push(("lib/bad.h".into(), "\nmissing x;".into()));
    let errors = compile_with("k.cl", "#include <lib/bad.h>", "", &settings).unwrap_err();
    assert!(errors.to_string().contains("lib/bad.h:2:1"), "{errors}");
}

#[test]
fn options_define_and_undefine_in_order() {
    let source = format!("#ifdef GONE\n#error\n#endif\n{}", kernel("*out = VALUE;"));
    let value = |options| run(compile("k.cl", &source, options).unwrap(), &[0]).0[0];
    assert_eq!(value("-D GONE -DVALUE -U GONE -cl-mad-enable"), 1);
    assert_eq!(value(r#"-D "VALUE=2 + 3""#), 5);
    assert_eq!(value("-DVALUE=sizeof(1.0)"), 8);
    assert_eq!(value("-DVALUE=sizeof(1.0) -cl-single-precision-constant"), 4);
    assert_eq!(value("-DVALUE=__OPENCL_C_VERSION__ -cl-std=CL1.1"), 110);
    assert_eq!(value("-DVALUE=__OPENCL_VERSION__ -cl-std=CL1.1"), 300);
    assert_eq!(value("-DVALUE=__FAST_RELAXED_MATH__ -cl-fast-relaxed-math"), 1);
}

/// The values are those that PoCL 7.1 or Intel's runtime gives, and both where both accept it.
#[test]
fn options_are_split_as_drivers_split_them() {
    for (options, expected) in [
        ("-DVALUE='A'", 65),
        (r"-DVALUE='\n' -w", 10),
        (r"-DVALUE='\\' -w", 92),
        (r"-D VALUE='\''", 39),
        (r#"-DVALUE="2 + 3""#, 5),
        (r#"-DVALUE=2" + "3"#, 5),
        (r#"-DVALUE=sizeof(\"abc\")"#, 4),
        ("-DOTHER=1\n\t-DVALUE=7", 7),
    ] {
        let module = compile("k.cl", &kernel("*out = VALUE;"), options).unwrap();
        assert_eq!(run(module, &[0]).0, [expected], "{options}");
    }
}

#[test]
fn a_bad_option_is_named() {
    let cases = [
        ("-cl-fast-math", "'-cl-fast-math'"),
        ("-cl-std=CL2.2", "'-cl-std=CL2.2'"),
        ("-I", "needs a value"),
        ("-D \"open", "quotes"),
        ("-DX='a b'", "only double quotes"),
        ("-D 1x", "macro's name"),
    ];
    for (options, reason) in cases {
        let errors = compile("k.cl", "", options).unwrap_err().to_string();
        assert!(errors.contains(reason), "{options}: {errors}");
    }
}

#[test]
fn without_the_extension_there_is_no_double() {
    let mut settings = Settings::default();
    settings.extensions.retain(|extension| extension != "cl_khr_fp64");
    let source = format!("#ifdef cl_khr_fp64\n#error\n#endif\n{}", kernel("*out = sizeof 1.0;"));
    assert_eq!(run(compile_with("k.cl", &source, "", &settings).unwrap().module, &[0]).0, [4]);
    let errors = compile_with("k.cl", &kernel("double d;"), "", &settings).unwrap_err();
    assert!(errors.to_string().contains("cl_khr_fp64"), "{errors}");
}

#[test]
fn line_endings_and_a_byte_order_mark_change_nothing() {
    let clean =
        "#define SUM 1 + \\\n 2 // \u{fffd}\nkernel void k(global uint *out) {\n*out = SUM;\n}\n";
    let saved = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    assert_eq!(accepted(&saved).to_string(), accepted(clean).to_string());
}

#[test]
fn bytes_that_are_not_utf_8_reach_literals_unchanged() {
    let root = tempfile::tempdir().unwrap();
    fs::write(root.path().join("latin.h"), b"#define HEADER \"\xe9\"").unwrap();
    let source = b"#include \"latin.h\"
        constant uchar text[] = HEADER OPTION \"\xff\xf4\x8f\xbb\xa9\";
        kernel void k(global uint *out) {
            size_t i = get_global_id(0);
            out[i] = i < sizeof text ? text[i] : (uchar)'\xa7';
        }";
    let name = root.path().join("k.cl").display().to_string();
    let options = decode_source(b"-DOPTION=\\\"\x80\\\"");
    let module = compile(&name, &decode_source(source), &options).unwrap();
    assert_eq!(run(module, &[0; 9]).0, [0xe9, 0x80, 0xff, 0xf4, 0x8f, 0xbb, 0xa9, 0, 0xa7]);
}

#[test]
fn a_bare_carriage_return_ends_a_line_of_a_header() {
    let mut settings = Settings::default();
    settings.headers.push((
        "old.h".into(),
        "// one\r#define A \\\r 1\r#if __LINE__ == 4\rmissing x;\r#endif".into(),
    ));
    let errors = compile_with("k.cl", "#include <old.h>", "", &settings).unwrap_err();
    assert!(errors.to_string().contains("old.h:5:1"), "{errors}");
}
