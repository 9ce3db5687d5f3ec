//! The `refkern` command. `docs/command.md` is its manual.
#![deny(unsafe_code)]

mod bench;
mod check_flags;
mod debug;
mod destination;
mod devices;
mod diff;
mod emit;
mod exec;
mod findings;
mod fuzz;
mod gate;
mod icd;
mod judged_device;
mod math;
mod options;
mod output;
mod own_failure;
mod reduce;
mod run;
mod stats;

use std::{
    io::ErrorKind::{OutOfMemory, WouldBlock},
    panic::AssertUnwindSafe,
    process::ExitCode,
};

use clap::{Parser, Subcommand};
use refkern_gpu_backend::{WORKER_OUT_OF_MEMORY, WORKER_PANICKED};

use output::Status;
use own_failure::Endings;

const EXIT_STATUS: &str = "\
Exit status:
  0  all is well
  1  a finding, a mismatch, a time-out or a driver's failure
  2  the input or the set-up is wrong, or memory ran out
  3  `diff` found no violation, but could not decide every element
  4  refkern itself has a bug";

/// Says what an OpenCL C kernel must compute, on any CPU.
#[derive(Parser)]
#[command(name = "refkern", version, after_help = EXIT_STATUS)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run cases, and report their faults and how they differ from their `expect`
    Run(run::Args),
    /// Compare what a device computes with the reference
    Diff(diff::Args),
    /// Run a program with refkern as its only OpenCL platform, and report its kernels' faults
    Exec(exec::Args),
    /// Step through a case's work-items, forwards and backwards
    Debug(debug::Args),
    /// Count what each line does: coverage, divergence, sectors, bank conflicts and operations
    Stats(stats::Args),
    /// Print or install the .icd file, which lists refkern beside other OpenCL platforms
    Icd(icd::Args),
    /// Audit a device's built-ins against their permitted error and exact cases
    Math(math::Args),
    /// Shrink a case on which a device fails to a few lines
    Reduce(reduce::Args),
    /// Hunt a device's bugs with generated kernels
    Fuzz(fuzz::Args),
    /// Time cases on the JIT beside other devices
    Bench(bench::Args),
    /// Show what a kernel becomes
    Emit(emit::Args),
    /// List devices and the profiles that ship with refkern, or save a device's profile
    Devices(devices::Args),
    /// Drive an OpenCL device for the refkern process that started this one
    #[command(name = options::WORKER, hide = true)]
    Worker,
    /// Run the engines for the `fuzz --engines` that started this process
    #[command(name = options::ENGINES_WORKER, hide = true)]
    EnginesWorker,
}

fn main() -> ExitCode {
    let command = Cli::parse().command;
    let endings = match command {
        Command::Worker => Endings {
            bug: WORKER_PANICKED,
            out_of_memory: WORKER_OUT_OF_MEMORY,
            survives_panics: false,
        },
        _ => Endings {
            bug: Status::Bug.code(),
            out_of_memory: Status::BadInput.code(),
            // A campaign records the seed, and goes on to the others.
            survives_panics: matches!(command, Command::Fuzz(_)),
        },
    };
    own_failure::guard(endings, AssertUnwindSafe(|| dispatch(command))).into()
}

/// Gives the exit status.
fn dispatch(command: Command) -> u8 {
    let outcome = match command {
        Command::Run(args) => run::main(&args),
        Command::Diff(args) => diff::main(&args),
        Command::Exec(args) => match exec::main(&args) {
            Ok(status) => return status,
            Err(error) => Err(error),
        },
        Command::Debug(args) => debug::main(&args),
        Command::Stats(args) => stats::main(&args),
        Command::Icd(args) => icd::main(&args),
        Command::Math(args) => math::main(&args),
        Command::Reduce(args) => reduce::main(&args),
        Command::Fuzz(args) => fuzz::main(&args),
        Command::Bench(args) => bench::main(&args),
        Command::Emit(args) => emit::main(&args),
        Command::Devices(args) => devices::main(&args),
        Command::EnginesWorker => {
            let served =
                refkern::fuzz::campaign::serve_engines(std::io::stdin().lock(), std::io::stdout());
            served.map(|()| Status::Well).map_err(Into::into)
        }
        Command::Worker => match refkern::opencl::serve() {
            // That is how a thread fails to start.
            Err(error) if matches!(error.kind(), WouldBlock | OutOfMemory) => {
                output::report_error(&error.into());
                return WORKER_OUT_OF_MEMORY;
            }
            served => served.map(|()| Status::Well).map_err(Into::into),
        },
    };
    outcome.unwrap_or_else(|error| output::report_error(&error)).code()
}
