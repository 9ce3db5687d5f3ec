//! Whatever form a user's case has, the result is one readable file.

use std::{fs, path::Path, time::Duration};

use refkern_case::{Action, Case, Rows, Step};
use refkern_fuzz::reduce::{ReduceError, ReduceOptions, reduce};
use refkern_runtime::FindingKind;

use crate::{case_of, run, source};

fn has_word(case: &Case, word: i32) -> bool {
    run(case).1.concat().chunks(4).any(|bytes| bytes == word.to_le_bytes())
}

/// Writes the case into an empty folder, and reads it back.
fn moved(case: &Case) -> Case {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("moved.toml"), case.to_string()).unwrap();
    Case::read(folder.path().join("moved.toml")).unwrap()
}

#[test]
fn the_corpus_computes_the_same_once_formatted_and_renamed() {
    let mut options = ReduceOptions::default();
    options.time_budget = Some(Duration::ZERO);
    let mut all = 0;
    for folder in ["valid", "clean", "language"] {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/cases").join(folder);
        for file in fs::read_dir(folder).unwrap() {
            let case = Case::read(file.unwrap().path()).unwrap();
            let results = run(&case).1;
            let reduced = reduce(&case, |other| run(other).1 == results, &options).unwrap();
            let text = source(&reduced.case);
            assert!(!reduced.is_complete && !text.contains("#define"), "{:?}\n{text}", case.path);
            all += 1;
            let words = || text.split(|c: char| !c.is_alphanumeric());
            assert!(words().any(|word| word == "a"), "{:?}\n{text}", case.path);
        }
    }
    assert!(all >= 40);
}

#[test]
fn images_are_cropped_and_samplers_made_plain() {
    let text = "global = [3, 2]
        source = '''kernel void k(write_only image2d_t out, read_only image2d_t in, sampler_t s) {
            int2 at = (int2)(get_global_id(0), get_global_id(1));
            write_imagei(out, at, read_imagei(in, s, convert_float2(at)) * 1000 + 7);
        }'''
        [[arg]]
        image = 'image2d'
        format = 'R SIGNED_INT32'
        size = [6, 5]
        fill = 0
        [[arg]]
        image = 'image2d'
        format = 'R SIGNED_INT32'
        size = [6, 5]
        pitch_bytes = [32]
        random = [1, 9]
        [[arg]]
        sampler = { normalized = true, addressing = 'repeat' }";
    let case = Case::parse("images.toml", text).unwrap();
    let keeps = |other: &Case| {
        let is_written = |bytes: &[u8; 4]| i32::from_le_bytes(*bytes) % 1000 == 7;
        source(other).contains("read_imagei")
            && source(other).contains("write_imagei")
            && run(other).1.concat().as_chunks().0.iter().any(is_written)
    };
    let reduced = moved(&reduce(&case, keeps, &ReduceOptions::default()).unwrap().case);
    let sizes = Vec::from_iter(reduced.buffers().map(|(_, buffer)| buffer.image.unwrap().size));
    assert!(keeps(&reduced) && sizes == [[1; 3]; 2], "{reduced}");
    assert!(!reduced.to_string().contains("repeat"), "{reduced}");
}

#[test]
fn files_macros_options_and_arrays_become_one_file() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
    write("scale.h", b"#pragma once\n#define SCALED(x) ((x) * FACTOR)\ntypedef struct { int sum, spare; } Total;");
    write(
        "sum.cl",
        b"#include \"scale.h\"
        kernel void other(global int *p) { *p = 1; }
        kernel void sums(global const int *in, global int *out, int n) {
            Total total = {0, 7};
            for (int i = 0; i < n; i++) total.sum += in[i];
            out[get_global_id(0)] = SCALED(total.sum);
        }",
    );
    let header = b"{'descr': '<i4', 'fortran_order': False, 'shape': (3,), }\n";
    let data = [100, 20, 3].map(i32::to_le_bytes).concat();
    write("in.npy", &[b"\x93NUMPY\x01\0", &[header.len() as u8, 0][..], header, &data].concat());
    write(
        "case.toml",
        b"file = 'sum.cl'\nkernel = 'sums'\noptions = '-D FACTOR=3 -cl-mad-enable'\nglobal = [64]
        [[arg]]\ntype = 'int'\nfile = 'in.npy'
        [[arg]]\ntype = 'int'\nlen = 64\nfill = 0
        [[arg]]\ntype = 'int'\nvalue = 3",
    );
    let case = Case::read(folder.path().join("case.toml")).unwrap();
    let reduced = reduce(&case, |case| has_word(case, 369), &ReduceOptions::default()).unwrap();
    drop(folder);

    let case = moved(&reduced.case);
    assert_eq!(source(&case), "kernel void k(global int *a) {\n  a[0] = 369;\n}\n");
    assert!(case.global == [1] && case.options.is_empty() && reduced.is_complete, "{case}");
    assert_eq!(run(&case).1, [369_i32.to_le_bytes()]);
}

#[test]
fn ir_text_becomes_opencl_c() {
    let folder = tempfile::tempdir().unwrap();
    let mut case = case_of("kernel void f(global int *p) { p[get_global_id(0)] *= 1000; }", 8);
    fs::write(folder.path().join("f.rk"), case.compile().unwrap().module().to_string()).unwrap();
    case.source = refkern_case::Source::File(folder.path().join("f.rk"));
    let reduced = reduce(&case, |case| has_word(case, 7000), &ReduceOptions::default()).unwrap();
    assert!(reduced.lines == 3 && has_word(&moved(&reduced.case), 7000), "{}", reduced.case);
}

#[test]
fn a_macro_that_the_failure_needs_stays() {
    let text = "#define UNUSED 1\n#define TWICE(x) (2 * (x))
        kernel void f(global int *p) { int i = get_global_id(0); p[i] = TWICE(i); p[i] += 4; }";
    let needs_macro = |case: &Case| source(case).matches("TWICE").count() == 2;
    let reduced = reduce(&case_of(text, 8), needs_macro, &ReduceOptions::default()).unwrap();
    assert!(reduced.lines == 4 && !source(&reduced.case).contains("UNUSED"), "{}", reduced.case);
}

#[test]
fn very_long_expressions_do_not_overflow_the_stack() {
    let text = format!(
        "kernel void f(global int *p) {{ p[0] = p[1]{}; p[2] = 777; }}",
        " + 1".repeat(900)
    );
    let reduced = reduce(&case_of(&text, 1), |case| has_word(case, 777), &Default::default());
    assert_eq!(reduced.unwrap().lines, 3);
}

#[test]
fn a_case_that_is_faulty_or_does_not_fail_is_refused() {
    let options = ReduceOptions::default();
    let racy = case_of("kernel void f(global int *p) { p[0] = get_global_id(0); }", 8);
    let Err(ReduceError::Faulty(findings)) = reduce(&racy, |_| true, &options) else { panic!() };
    assert_eq!(findings[0].kind, FindingKind::DataRace);
    let sound = case_of("kernel void f(global int *p) { p[get_global_id(0)] = 1; }", 8);
    assert!(matches!(reduce(&sound, |_| false, &options), Err(ReduceError::DoesNotFail)));
}

#[test]
fn steps_that_do_not_matter_are_dropped() {
    let text = "
        source = 'kernel void f(global int *p, int n) { p[get_global_id(0)] += n; }'
        global = [4]
        queues = ['out-of-order', 'in-order']
        arg = [
            { type = 'int', len = 8, fill = 0 },
            { type = 'int', len = 8, fill = 0 },
            { type = 'int', len = 8, iota = true },
            { type = 'int', value = 5 },
        ]";
    let mut case = Case::parse("steps.toml", text).unwrap();
    let rows = |buffer| Rows { buffer, offset: 0, pitch: 4 };
    let actions = [
        Action::Launch { args: vec![0, 3], range: None },
        Action::Fill { to: rows(1), bits: 777, width: 3, height: 2 },
        Action::Launch { args: vec![0, 3], range: None },
        Action::Copy { from: rows(1), to: rows(2), width: 4, height: 2 },
    ];
    for (position, action) in actions.into_iter().enumerate() {
        let mut step = Step::new(action);
        (step.queue, step.after) = (position % 2, Vec::from_iter(position.checked_sub(1)));
        case.steps.push(step);
    }
    let is_copied = |case: &Case| {
        run(case).1.iter().filter(|all| all.starts_with(&777_i32.to_le_bytes())).count() == 2
    };
    let reduced = moved(&reduce(&case, is_copied, &ReduceOptions::default()).unwrap().case);
    let (fill, copy) = (
        Action::Fill { to: rows(0), bits: 777, width: 1, height: 1 },
        Action::Copy { from: rows(0), to: rows(1), width: 1, height: 1 },
    );
    let moves = |action: &Action| format!("{action:?}").replace("pitch: 1", "pitch: 4");
    assert_eq!(
        Vec::from_iter(reduced.steps.iter().map(|step| moves(&step.action))),
        [fill, copy].map(|a| moves(&a))
    );
    assert!(
        reduced.args.len() == 2 && reduced.queues.len() == 1 && is_copied(&reduced),
        "{reduced}"
    );
}
