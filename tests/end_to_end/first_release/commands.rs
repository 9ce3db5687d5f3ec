//! Runs `commands.toml`.

use std::{env, path::Path, process::Command};

use serde::Deserialize;
use serde_json::Value;

use super::STORED;
use crate::{
    exec::host,
    support::{Ran, Scratch, pocl},
};

/// Keys whose values depend on the machine or the run, or may grow.
const VARYING: [&str; 4] = ["pid", "compute_units", "extensions", "tests"];

#[derive(Deserialize)]
struct Table {
    command: Vec<Row>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    line: String,
    #[serde(default)]
    needs: Needs,
    status: i32,
    #[serde(default)]
    json: String,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Needs {
    #[default]
    Nothing,
    Loader,
    Pocl,
}

/// Whether `new` says all that `old` did. It may have more keys. A float, which is mostly a time,
/// stands for any float, and `"..."` for any text.
pub fn keeps(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => old.iter().all(|(key, old)| {
            new.get(key).is_some_and(|new| VARYING.contains(&key.as_str()) || keeps(old, new))
        }),
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| keeps(old, new))
        }
        _ if old.is_f64() => new.is_f64(),
        _ if old == "..." => new.is_string(),
        _ => old == new,
    }
}

fn objects_in(text: &str) -> Value {
    let lines = text.lines().filter(|line| line.starts_with('{'));
    lines.map(|line| serde_json::from_str::<Value>(line).expect(line)).collect()
}

fn run_rows(needs: Needs, pocl: &str) {
    let scratch = Scratch::new();
    let folder = scratch.path("stored");
    Ran::of(Command::new("cp").args(["-R", STORED, &folder])).exits(0);
    let installed = Path::new(env!("CARGO_BIN_EXE_refkern")).parent().unwrap();
    let path = format!("{}:{}", installed.display(), env::var("PATH").unwrap());

    let table: Table = toml::from_str(include_str!("commands.toml")).unwrap();
    let rows = Vec::from_iter(table.command.iter().filter(|row| row.needs == needs));
    assert!(!rows.is_empty());
    let mut broken = String::new();
    for row in rows {
        let mut shell = Command::new("sh");
        shell.args(["-c", &row.line]).current_dir(&folder).env("PATH", &path).env("POCL", pocl);
        let Ran { status, stdout, stderr } = Ran::of(&mut shell);
        if status != row.status || !keeps(&objects_in(&row.json), &objects_in(&stdout)) {
            broken += &format!("$ {}\n{stdout}{stderr}status {status}\n\n", row.line);
        }
    }
    assert!(broken.is_empty(), "{broken}");
}

#[test]
fn on_own_engines() {
    run_rows(Needs::Nothing, "");
}

#[test]
fn on_the_platform() {
    if host("the first release's `exec`").is_some() {
        run_rows(Needs::Loader, "");
    }
}

#[test]
fn on_a_driver() {
    if let Some(device) = pocl("the first release's commands on a driver") {
        run_rows(Needs::Pocl, &device);
    }
}
