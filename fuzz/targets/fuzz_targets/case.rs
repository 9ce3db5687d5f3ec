//! Case files. An input is a case, then optionally NUL and the bytes of `a.npy`.
#![no_main]

use std::{
    fs,
    path::{Component, Path},
};

use libfuzzer_sys::Corpus;
use refkern_case::Case;
use refkern_fuzz_targets::split;
use toml::de::{DeTable, DeValue};

/// Whether an argument holds a string that, as a path, could lead out of the case's folder.
/// The top-level `file` is opened only by compiling, which this target does not do.
fn may_leave_folder(text: &str) -> bool {
    let Ok(top) = DeTable::parse(text) else { return false };
    let Some(DeValue::Array(args)) = top.get_ref().get("arg").map(|args| args.get_ref()) else {
        return false;
    };
    let tables = args.iter().filter_map(|arg| arg.get_ref().as_table());
    let strings = tables.flat_map(|arg| arg.values()).filter_map(|value| value.get_ref().as_str());
    let mut components = strings.flat_map(|string| Path::new(string).components());
    components.any(|component| !matches!(component, Component::Normal(_)))
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| -> Corpus {
    let (text, array) = split(input);
    let text = String::from_utf8_lossy(text);
    if may_leave_folder(&text) {
        return Corpus::Reject;
    }
    let folder = tempfile::tempdir().expect("a temporary folder");
    if !array.is_empty() {
        fs::write(folder.path().join("a.npy"), array).expect("room for a small file");
    }
    let path = folder.path().join("input.toml");
    match Case::parse(&path, &text) {
        Ok(case) => {
            let written = case.to_string();
            let read = Case::parse(&path, &written).expect("what was written does not parse");
            assert_eq!(read.to_string(), written, "is written differently once read");
        }
        Err(error) => assert!(!error.to_string().is_empty(), "refused with no reason"),
    }
    Corpus::Keep
});
