//! Separate compilation.

use std::fs;

use refkern_frontend::{Object, Settings, compile_object, link, link_library};

use crate::{kernel, run};

fn objects(sources: &[&str]) -> Vec<Object> {
    let compile = |(index, source)| {
        let compiled = compile_object(&format!("{index}.cl"), source, "", &Settings::default());
        compiled.unwrap_or_else(|errors| panic!("{errors}")).0
    };
    sources.iter().copied().enumerate().map(compile).collect()
}

fn linked(sources: &[&str]) -> Result<u32, String> {
    let program = link(&objects(sources).iter().collect::<Vec<_>>()).map_err(|e| e.to_string())?;
    Ok(run(program.module, &[0]).0[0])
}

#[test]
fn functions_and_constants_cross_objects_and_static_ones_do_not() {
    let user = "extern constant uint table[]; extern constant uint *constant second;
        uint theirs(void); static uint own(void) { return 1; } static constant uint hidden = 2;";
    let user =
        format!("{user} {}", kernel("*out = own() + hidden + theirs() + table[2] + *second;"));
    let owner =
        "constant uint table[] = {0, 4000, 500}; constant uint *constant second = table + 1;
        static uint own(void) { return 10; } static constant uint hidden = 20;
        uint theirs(void) { return own() + hidden; }";
    assert_eq!(linked(&[&user, owner]), Ok(4533));
    assert_eq!(linked(&[owner, &user]), Ok(4533));
}

#[test]
fn a_struct_is_one_type_in_every_object() {
    let node = "typedef struct Node { struct Node *next; uint weight; } Node;";
    let body = kernel("Node last = make(5), first = {&last, 30}; *out = forward(&first);");
    let user = format!("{node} Node make(uint); uint forward(Node *); {body}");
    let opaque = "struct Node; uint sum(const struct Node *);
        uint forward(struct Node *list) { return sum(list); }";
    let owner = format!(
        "{node} Node make(uint weight) {{ return (Node){{0, weight}}; }}
        uint sum(const Node *n) {{ uint s = 0; for (; n; n = n->next) s += n->weight; return s; }}"
    );
    assert_eq!(linked(&[&user, opaque, &owner]), Ok(35));
    assert_eq!(linked(&[opaque, &owner, &user]), Ok(35));
}

#[test]
fn inline_functions_repeat_and_overloads_link_by_type() {
    let header = "inline uint twice(uint x) { return 2 * x; }
        __attribute__((overloadable)) uint pick(float); __attribute__((overloadable)) uint pick(int);";
    let user = format!("{header} {}", kernel("*out = twice(pick(1)) + pick(1.0f);"));
    let of_int = format!("{header} uint pick(int x) {{ return twice(1); }}");
    let of_float = format!("{header} uint pick(float x) {{ return 50; }}");
    assert_eq!(linked(&[&user, &of_int, &of_float]), Ok(54));
}

#[test]
fn a_link_error_names_the_symbol_and_the_places() {
    let user = format!("uint f(int); extern constant uint c; {}", kernel("*out = f(0) + c;"));
    let (f, c) = ("uint f(int x) { return 1; }", "constant uint c = 1;");
    let cases: [(&[&str], &[&str]); 9] = [
        (&["void g(void *);", "void g(uchar *p) {}"], &["'g' is defined with another type"]),
        (&[&user, c], &["'f' is declared but never defined", "0.cl:1"]),
        (&[&user, f], &["'c' is declared but never defined"]),
        (&[&user, c, "static uint f(int x) { return 1; }"], &["'f' is declared but never"]),
        (&[&user, c, f, f], &["'f' is defined in more than one object", "2.cl:1", "3.cl:1"]),
        (&[&user, c, f, c], &["'c' is defined in more than one object", "1.cl:1", "3.cl:1"]),
        (&[&user, c, "uint f(float x) { return 1; }"], &["'f' is defined with another", "2.cl:1"]),
        (&[&user, f, "constant float c = 1;"], &["'c' is defined with another type"]),
        (
            &[
                "struct S { int a; }; void g(struct S);",
                "struct S { float a; }; void g(struct S s) {}",
            ],
            &["'g' is defined with another type"],
        ),
    ];
    for (sources, parts) in cases {
        let errors = linked(sources).unwrap_err();
        assert!(parts.iter().all(|part| errors.contains(part)), "{parts:?}: {errors}");
    }
}

#[test]
fn a_library_may_leave_names_open_but_not_repeat_them() {
    let user = format!("uint f(void); {}", kernel("*out = f();"));
    let all = objects(&[
        &user,
        "uint g(void); uint f(void) { return g(); }",
        "uint g(void) { return 9; }",
    ]);
    let library = link_library(&[&all[0], &all[1]]).unwrap();
    assert_eq!(run(link(&[&library, &all[2]]).unwrap().module, &[0]).0, [9]);
    assert!(link_library(&[&library, &all[1]]).is_err());
}

#[test]
fn an_object_keeps_its_options_and_headers() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("disk.h"), "#pragma once\nconstant uint disk = 20;").unwrap();
    let mut settings = Settings::default();
    settings.headers.push(("given.h".into(), "#include <disk.h>\n#define GIVEN 300".into()));
    let source = format!(
        "#if !__has_include(<absent.h>)\n#include \"given.h\"\n#include <disk.h>\n#endif\n{}",
        kernel("*out = OPTION + disk + GIVEN;")
    );
    let options = format!("-D OPTION=1 -I \"{}\"", folder.path().display());
    let (object, _) = compile_object("k.cl", &source, &options, &settings).unwrap();
    folder.close().unwrap();
    let program = link(&[&object]).unwrap();
    assert_eq!(program.object, object);
    assert_eq!(run(program.module, &[0]).0, [321]);
}
