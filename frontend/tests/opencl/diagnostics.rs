//! Where messages point, and how many one run gives.

use refkern_frontend::{Diagnostics, Settings, Severity, compile, compile_with};

use crate::{kernel, refused};

fn places(diagnostics: &Diagnostics) -> Vec<String> {
    diagnostics.iter().map(|d| d.location.as_ref().unwrap().to_string()).collect()
}

#[test]
fn an_error_shows_its_line_with_a_caret() {
    let shown = refused("kernel void k(global int *out) {\n  out[0] = missing + 1;\n}").to_string();
    let lines = [
        "error: undeclared name 'missing'",
        "  --> test.cl:2:12",
        "  |",
        "2 |   out[0] = missing + 1;",
        "  |            ^^^^^^^",
    ];
    assert_eq!(shown.lines().collect::<Vec<_>>(), lines);
}

#[test]
fn one_run_reports_each_error_once() {
    let source = "void f(int x) {
int y = one;
for (int i = two; i < y; i++) { x++; }
if (x) { y = three; } else { y = four; }
y = (x;
}
void g(five z) { z++; }
void h(void) { f(1, 2); }";
    let expected = ["2:9", "3:14", "4:14", "4:34", "5:7", "7:8", "8:16"];
    assert_eq!(places(&refused(source)), expected.map(|at| format!("test.cl:{at}")));
}

#[test]
fn reporting_stops_at_twenty_errors() {
    assert_eq!(refused(&kernel(&"missing;".repeat(100))).iter().count(), 20);
}

#[test]
fn a_macro_is_blamed_where_it_is_used_and_an_argument_where_it_is_written() {
    let source = "#define INNER missing\n#define OUTER(x) (x + INNER)\nvoid f(void) {
  OUTER(1);\n  OUTER(\n    absent);\n}";
    assert_eq!(places(&refused(source)), ["test.cl:4:3", "test.cl:6:5"]);
}

#[test]
fn line_directives_and_splices_move_the_place() {
    assert_eq!(places(&refused("#line 40 \"made.cl\"\n\nmissing x;")), ["made.cl:41:1"]);
    assert_eq!(places(&refused("void f(void) { in\\\nt x = \\\r\n missing; }")), ["test.cl:3:2"]);
}

#[test]
fn no_place_is_before_line_one() {
    for source in ["#line 0\nmissing x;", "int f(\n#line 1"] {
        let errors = refused(source);
        assert!(places(&errors)[0].starts_with("test.cl:1:"), "{errors}");
        assert!(errors.to_string().contains("test.cl:1:"), "{errors}");
    }
}

#[test]
fn a_very_long_line_is_shown_in_part() {
    let shown = refused(&kernel(&format!("{0} missing; {0}", "1;".repeat(5000)))).to_string();
    assert!(shown.contains("missing;") && shown.len() < 1000, "{shown}");
}

#[test]
fn warnings_are_shown_hidden_or_refused() {
    let source = kernel("global float *p = out;");
    let warnings =
        |options| compile_with("k.cl", &source, options, &Settings::default()).unwrap().warnings;
    assert_eq!(warnings("").iter().map(|d| d.severity).collect::<Vec<_>>(), [Severity::Warning]);
    assert!(warnings("-w").is_empty());
    let errors = compile("k.cl", &source, "-Werror").unwrap_err().to_string();
    assert!(
        errors.starts_with("error: converting 'global uint *' to 'global float *'"),
        "{errors}"
    );
}
