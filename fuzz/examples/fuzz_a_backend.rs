//! Fuzzes a backend of your own: put it in place of the interpreter.

use refkern_fuzz::{Features, generate, generate_sequence};
use refkern_interpreter::Interpreter as MyBackend;
use refkern_oracle::diff::{Conclusion, Judge};
use refkern_runtime::Device;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = Device::new(MyBackend::new());
    let (judge, features) = (Judge::with_defaults()?, Features::for_device(device.info()));
    for seed in 0..100 {
        for case in [generate(seed, &features), generate_sequence(seed, &features)] {
            if judge.device(&case, &device)?.conclusion() == Conclusion::Violates {
                std::fs::write(&case.path, case.to_string())?;
                return Err(format!("the backend gets {} wrong", case.path.display()).into());
            }
        }
    }
    println!("no violation in 100 kernels and 100 sequences");
    Ok(())
}
