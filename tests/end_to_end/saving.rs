//! The files that the command writes, and those that it must leave alone.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
};

use refkern::ir::Scalar;
use refkern_case::write_npy;

use crate::support::{Scratch, refkern, refkern_under};

const SAXPY: &str = "examples/saxpy.toml";

fn names_in(scratch: &Scratch) -> Vec<String> {
    let entries = fs::read_dir(scratch.path("")).unwrap();
    let mut names: Vec<_> =
        entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn a_failed_write_keeps_the_earlier_file() {
    let rows: [(&str, &[&str]); 5] = [
        ("out.npz", &["run", SAXPY, "--save"]),
        ("out.toml", &["devices", "--device", "cpu", "--save"]),
        ("out.svg", &["bench", SAXPY, "--checked", "--rounds=1", "--compiles=1", "--plot"]),
        ("out.svg", &["math", "fabs", "--device=cpu", "--type=float", "--samples=9", "--plot"]),
        ("out.svg", &["diff", SAXPY, "--device", "cpu", "--plot"]),
    ];
    for (name, start) in rows {
        let scratch = Scratch::new();
        let path = scratch.write(name, "earlier");
        refkern_under("-f 0", &[start, &[&path]].concat()).exits(2).warns("File too large");
        assert_eq!(fs::read_to_string(&path).unwrap(), "earlier", "{start:?}");
        assert_eq!(names_in(&scratch), [name]);
    }
}

#[test]
fn findings_are_kept_when_the_program_does_not_start() {
    let scratch = Scratch::new();
    let path = scratch.write("findings.jsonl", "earlier");
    refkern(&["exec", "--findings", &path, "no-such-program"]).exits(2);
    refkern(&["exec", "--findings", &path, "sh", &path]).exits(2).warns("would overwrite");
    assert_eq!(fs::read_to_string(&path).unwrap(), "earlier");
}

#[test]
fn a_saved_file_keeps_its_link_and_its_permissions() {
    let scratch = Scratch::new();
    let (real, link) = (scratch.write("real.npz", "earlier"), scratch.path("link.npz"));
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("real.npz", &link).unwrap();
    refkern(&["run", SAXPY, "--save", &link]).exits(0);
    assert!(fs::read(&real).unwrap().starts_with(b"PK") && fs::read_link(&link).is_ok());
    assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn no_input_is_overwritten_under_any_name() {
    let scratch = Scratch::new();
    let mut array = Vec::new();
    write_npy(&mut array, Scalar::U8, &[7]).unwrap();
    let case =
        "file = 'k.cl'\nglobal = [1]\n[[arg]]\ntype = 'uchar'\nfile = 'x.npy'\nexpect = 'y.npy'";
    let inputs = [
        scratch.write("a.toml", case),
        scratch.write("k.cl", "#include \"k.h\"\nkernel void k(global T *p) {}"),
        scratch.write("k.h", "typedef uchar T;"),
        scratch.write("x.npy", &array),
        scratch.write("y.npy", &array),
        scratch.write("small.toml", crate::like::SMALL),
    ];
    let [case, .., profile] = &inputs;
    for (index, input) in inputs.iter().enumerate() {
        let before = fs::read(input).unwrap();
        let [soft, hard] = ["soft", "hard"].map(|sort| scratch.path(&format!("{sort}{index}.svg")));
        symlink(input, &soft).and_then(|()| fs::hard_link(input, &hard)).unwrap();
        let refuses = |args: &[&str]| drop(refkern(args).exits(2).warns("would overwrite"));
        for path in [input, &soft, &hard] {
            refuses(&["run", case, "--like", profile, "--save", path]);
        }
        refuses(&["diff", case, "--device=cpu", "--like", profile, "--plot", &soft]);
        if input == profile {
            refuses(&["devices", "--device", profile, "--save", profile]);
        } else {
            refuses(&["bench", case, "--checked", "--plot", &hard]);
        }
        assert_eq!(fs::read(input).unwrap(), before);
    }
}
