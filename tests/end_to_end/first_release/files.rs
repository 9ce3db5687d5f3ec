//! Stored files open whole. `commands.toml` also runs each case, and merges the campaign.

use std::fs;

use refkern::{case::Case, frontend::parse_ir, profile};
use refkern_icd::record::Record;
use serde_json::Value;

use super::{STORED, commands::keeps};
use crate::support::{Scratch, refkern};

fn stored(name: &str) -> String {
    format!("{STORED}/{name}")
}

fn read(path: &str) -> String {
    fs::read_to_string(path).expect(path)
}

fn toml_in(text: &str) -> Value {
    toml::from_str(text).unwrap()
}

#[test]
fn written_cases_lose_nothing() {
    for name in ["reduced.toml", "campaign/found/20021.toml", "campaign/found/20021.reduced.toml"] {
        let again = Case::read(stored(name)).unwrap().to_string();
        assert_eq!(toml_in(&again), toml_in(&read(&stored(name))), "{name}");
    }
}

/// The program filled `in` with `i % 251`, and its last work-item reads past the end.
#[test]
fn a_captured_launch_has_its_array() {
    let case = Case::read(stored("captured/shift-13690-1.toml")).unwrap();
    let device = refkern::open_device("interpreter").unwrap();
    let kernel = case.build(&case.compile().unwrap(), &device).unwrap();
    let loaded = case.load(&kernel).unwrap();
    loaded.launch(&refkern::LaunchOptions::new()).unwrap();
    let wanted = (0..64).map(|i| ((64 * i + 4) % 251) as u8).chain([0]);
    assert_eq!(loaded.read(0).unwrap().to_vec(), Vec::from_iter(wanted));
}

#[test]
fn ir_text_loses_nothing() {
    for name in ["every_form.rk", "saxpy.rk"] {
        let text = read(&stored(name));
        let again = parse_ir(name, &text).unwrap().to_string();
        // The first line is the version.
        assert!(again.lines().skip(1).eq(text.lines().skip(1)), "{name} is now\n{again}");
    }
}

#[test]
fn a_profile_loses_nothing() {
    let scratch = Scratch::new();
    let (old, new) = (stored("profile.toml"), scratch.path("again.toml"));
    profile::save(&profile::read(&old).unwrap(), &new).unwrap();
    let [old, new] = [old, new].map(|path| toml_in(&read(&path)));
    assert!(keeps(&old, &new), "{new}");
    for key in ["compute_units", "extensions"] {
        assert_eq!(new[key], old[key]);
    }
}

#[test]
fn records_lose_nothing() {
    let text = read(&stored("records.jsonl"));
    assert_eq!(text.lines().count(), 5);
    for line in text.lines() {
        let again = serde_json::to_value(serde_json::from_str::<Record>(line).unwrap()).unwrap();
        assert!(keeps(&serde_json::from_str(line).unwrap(), &again), "{line} is now {again}");
    }
}

#[test]
fn a_campaign_keeps_its_failure() {
    let scratch = Scratch::new();
    refkern(&["fuzz", "--merge", &stored("campaign"), "--out", &scratch.path("new")]).exits(1);
    let both = |name: &str| {
        [stored(&format!("campaign/{name}")), scratch.path(&format!("new/{name}"))]
            .map(|path| read(&path))
    };
    for name in ["campaign.toml", "found/20021.toml", "found/20021.reduced.toml"] {
        let [old, new] = both(name).map(|text| toml_in(&text));
        assert_eq!(new, old, "{name}");
    }
    let [old, new] = both("found/20021.json").map(|text| serde_json::from_str(&text).unwrap());
    assert!(keeps(&old, &new), "{new}");
    for report in both("failures/wrong-result-not-yet-reduced.md") {
        assert!(report.contains("arg1[2]: expected 1, got 0") && report.contains("e->m0 ^= 1;"));
    }
}
