//! A `.spv` file in the place of a source.

use refkern::{MemoryKind, args, frontend::spirv::Constants};

use crate::support::{ENGINES, Scratch, refkern};

/// Its kernel stores 100 plus its constant 7, which is 1 by default.
const TALLY: &[u8] = include_bytes!("../../icd/tests/platform/modules/tally.spv");

#[test]
fn a_case_runs_a_module_with_its_constants() {
    let scratch = Scratch::new();
    let module = scratch.write("tally.spv", TALLY);
    let case = |constant: &str| {
        let text = format!(
            "file = 'tally.spv'; global = [1]; [[arg]]; type = 'uint'; expect = [123]; len = 1; \
             [[constant]]; {constant}"
        );
        scratch.write("case.toml", text.replace("; ", "\n"))
    };
    let right = case("id = 7; type = 'int'; value = 23");
    for engine in ENGINES {
        refkern(&["run", &right, "--device", engine]).exits(0).prints("1 element as expected");
        refkern(&["diff", &right, "--device", engine]).exits(0).prints("agrees");
    }
    refkern(&["emit", &right, "--to", "ir"]).exits(0).prints("23");
    refkern(&["emit", &module, "--to", "opencl"]).exits(0).prints("kernel");
    refkern(&["run", &case("id = 8; value = true")]).exits(2).warns("case.toml:7: constant 0");
    refkern(&["run", &case("id = 7; value = true")]).exits(2).warns("has 4 bytes, not 1");
    scratch.write("tally.spv", &TALLY[..22]);
    refkern(&["emit", &module, "--to", "ir"]).exits(2).warns("tally.spv");
}

#[test]
fn the_library_compiles_a_module() -> anyhow::Result<()> {
    let mut constants = Constants::default();
    constants.set(7, &11u32.to_le_bytes());
    let program = refkern::compile_spirv("tally.spv", TALLY, &constants, "")?;
    let device = refkern::open_device("cpu")?;
    let out = device.alloc::<u32>(MemoryKind::Shared, 1)?;
    device.queue().launch(&device.kernel(&program, "k")?, 1, args![&out])?.wait()?;
    assert_eq!(*out.read()?, [111]);
    Ok(())
}
