//! `refkern icd`: the file that tells an OpenCL loader where the platform is.

use std::{
    env, fs,
    os::unix::ffi::OsStringExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use crate::output::{Status, print, warn};

#[derive(clap::Args)]
pub struct Args {
    /// Write it as refkern.icd in this folder, beside other platforms' [default:
    /// /etc/OpenCL/vendors]
    #[arg(long, value_name = "FOLDER", num_args = 0..=1, default_missing_value = "/etc/OpenCL/vendors")]
    install: Option<PathBuf>,
}

pub fn main(args: &Args) -> Result<Status> {
    match &args.install {
        Some(folder) => warn(format_args!("wrote {}", install(folder)?.display())),
        None => print(contents()?)?,
    }
    Ok(Status::Well)
}

/// Writes the file into a folder, and gives its path.
pub fn install(folder: &Path) -> Result<PathBuf> {
    let (file, contents) = (folder.join("refkern.icd"), contents()?);
    fs::create_dir_all(folder)
        .and_then(|()| refkern_case::replace_file(&file, |draft| fs::write(draft, contents)))
        .with_context(|| format!("cannot write {}", file.display()))?;
    Ok(file)
}

fn contents() -> Result<Vec<u8>> {
    let command = env::current_exe().context("cannot find refkern's own executable")?;
    let library = command.with_file_name("refkern-icd");
    ensure!(
        library.is_file(),
        "the OpenCL platform is missing: {} belongs beside the command\n\
         In refkern's source, `cargo build` makes both, and `cargo install --locked --path .` installs both.",
        library.display()
    );
    let mut line = library.into_os_string().into_vec();
    line.push(b'\n');
    Ok(line)
}
