//! The commands in the oracle's guide print what it shows.

use std::fs;

use crate::support::{Ran, Scratch, command, opencl_device};

#[test]
fn the_oracle_guide_is_true() {
    let guide = fs::read_to_string("docs/oracle.md").unwrap();
    let blocks = guide.split("```console").skip(1).map(|rest| rest.split("\n```").next().unwrap());
    let commands: Vec<&str> =
        blocks.flat_map(|block| block.split("\n$ refkern ").skip(1)).collect();
    assert!(commands.len() >= 4, "{commands:?}");

    let (scratch, device) = (Scratch::new(), opencl_device("the_oracle_guide_is_true, in part"));
    for name in ["examples/blur.toml", "examples/blur_faulty.toml", "examples/wave.toml"] {
        scratch.write(name, fs::read(name).unwrap());
    }
    for shown in commands {
        let (line, output) = shown.split_once('\n').unwrap_or((shown, ""));
        let mut args: Vec<&str> = line.split(' ').collect();
        let on_device = args.iter().position(|&arg| arg == "opencl");
        match (on_device, &device) {
            (Some(at), Some(device)) => args[at] = device,
            (Some(_), None) => continue,
            (None, _) => {}
        }
        let ran = Ran::of(command(&args).current_dir(scratch.path("")));
        match (args[0], on_device) {
            ("diff", None) => assert_eq!(ran.stdout.trim_end(), output, "{line}\n{}", ran.stderr),
            // Times and drivers vary.
            _ => _ = ran.exits(0),
        }
    }
    assert!(fs::read_to_string(scratch.path("map.svg")).unwrap().contains("violating"));
}
