//! Running the command, and files for it to read.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;
use tempfile::TempDir;

/// The names of refkern's own devices.
pub const ENGINES: [&str; 2] = ["cpu", "interpreter"];

/// Spins for as long as the buffer holds zero.
pub const ENDLESS: &str = "kernel void k(volatile global int *p) {\n  while (p[0] == 0) {}\n}";

/// The case files in a folder, of which there is at least one.
pub fn cases_in(folder: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).expect(folder).map(|entry| entry.unwrap().path());
    let mut cases: Vec<_> =
        paths.filter(|path| path.extension() == Some("toml".as_ref())).collect();
    assert!(!cases.is_empty(), "{folder} has no cases");
    cases.sort();
    cases
}

/// The name of the OpenCL device to test on. Without one, says that `test` is left out.
pub fn opencl_device(test: &str) -> Option<String> {
    let name = std::env::var("REFKERN_TEST_DEVICE").unwrap_or_else(|_| "opencl".into());
    let ran = refkern(&["run", "examples/saxpy.toml", "--device", &name]);
    if ran.status != 2 {
        return Some(name);
    }
    assert!(std::env::var_os("REFKERN_REQUIRE_DEVICE").is_none(), "{ran:?}");
    leave_out(test, ran.stderr.trim());
    None
}

/// As [`opencl_device`], if that is PoCL, which `POCL_EXTRA_BUILD_FLAGS` can break on purpose.
pub fn pocl(test: &str) -> Option<String> {
    let name = opencl_device(test)?;
    if refkern(&["devices", "--device", &name]).stdout.contains("Portable Computing Language") {
        return Some(name);
    }
    leave_out(test, "it needs PoCL");
    None
}

/// Says that a test did not run, or with `REFKERN_REQUIRE_ALL` fails it.
pub fn leave_out(test: &str, reason: &str) {
    assert!(std::env::var_os("REFKERN_REQUIRE_ALL").is_none(), "{test} cannot run: {reason}");
    // Written directly, since the harness hides what a passing test prints.
    std::io::stderr().write_all(format!("LEFT OUT: {test}: {reason}\n").as_bytes()).unwrap();
}

/// A folder of files that lasts as long as this.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Scratch {
        Scratch(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().to_owned()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        let path = self.path(name);
        fs::create_dir_all(Path::new(&path).parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// A case of `keys`, whose lines `; ` separates, and this source in place.
    pub fn case(&self, name: &str, source: &str, keys: &str) -> String {
        let (top, args) = keys.split_at(keys.find("[[arg]]").unwrap_or(keys.len()));
        let (top, args) = (top.replace("; ", "\n"), args.replace("; ", "\n"));
        self.write(name, format!("{top}\nsource = '''\n{source}\n'''\n{args}\n"))
    }
}

/// How the command ended.
#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn command(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_refkern"));
    command.args(args).env_remove("CLICOLOR_FORCE");
    command
}

pub fn refkern(args: &[&str]) -> Ran {
    Ran::of(&mut command(args))
}

/// As [`refkern`], under the limit that these arguments of `ulimit` set.
pub fn refkern_under(limit: &str, args: &[&str]) -> Ran {
    let script = format!(r#"ulimit {limit} && exec "$0" "$@""#);
    Ran::of(Command::new("sh").args(["-c", &script, env!("CARGO_BIN_EXE_refkern")]).args(args))
}

impl Ran {
    pub fn of(command: &mut Command) -> Ran {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let status = output.status.code().unwrap_or_else(|| panic!("killed: {output:?}"));
        Ran { status, stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Ran {
        assert_eq!(self.status, status, "\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Ran {
        assert!(self.stdout.contains(text), "no {text:?} in\n{}", self.stdout);
        self
    }

    #[track_caller]
    pub fn warns(self, text: &str) -> Ran {
        assert!(self.stderr.contains(text), "no {text:?} in\n{}", self.stderr);
        self
    }

    /// Standard output as `N` lines of JSON.
    #[track_caller]
    pub fn json<const N: usize>(&self) -> [Value; N] {
        let lines = self.stdout.lines().map(|line| serde_json::from_str(line).expect(line));
        lines.collect::<Vec<Value>>().try_into().expect("another count of lines")
    }
}
