//! Stands in for the OpenCL library at link time.
//!
//! `ocl` asks the linker for `libOpenCL`, yet refkern must build and start where there is none. So
//! this makes a static library of that name. Each of its functions looks for the real one when it
//! is called, and calls it with the signature that `signatures.rs` gives.
//!
//! The stand-in hides the system's library from the whole link. It therefore has every function
//! that `ocl` declares, for a program that uses both refkern and `ocl`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=stand-in");
    #[cfg(feature = "driver")]
    forwarders::compile()?;
    Ok(())
}

#[cfg(feature = "driver")]
mod forwarders;
