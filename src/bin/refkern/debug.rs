//! `refkern debug`: a debugger for a case's launches.

use std::{
    io::{IsTerminal, Write, stdin},
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use anyhow::{Context, Result};
use refkern::{
    Device,
    case::Action,
    cpu::{CpuBackend, CpuOptions},
};
use refkern_debugger::{Console, Debugger};
use rustyline::{DefaultEditor, error::ReadlineError};

use crate::{
    check_flags::AllowFlags,
    options::{LaunchFlags, SubGroupFlag},
    output::{Status, warn},
};

#[derive(clap::Args)]
#[command(after_help = "Commands come from standard input; `help` lists them.")]
pub struct Args {
    /// A case file
    case: PathBuf,
    #[command(flatten)]
    allow: AllowFlags,
    #[command(flatten)]
    sub_groups: SubGroupFlag,
    #[command(flatten)]
    launch: LaunchFlags,
}

pub fn main(args: &Args) -> Result<Status> {
    let case = args.sub_groups.apply(args.launch.read_case(&args.case)?);
    let program = case.compile()?;
    let launches = match &case.steps[..] {
        [] => 1,
        steps => steps.iter().filter(|step| matches!(step.action, Action::Launch { .. })).count(),
    };
    let mut options = CpuOptions::default();
    options.threads = args.launch.threads.map(|threads| threads.get().into());
    let (jit, console) = (Arc::new(CpuBackend::new(options)?), Box::new(Terminal::open()?));
    let device = Device::new(Debugger::new(jit, console, launches, args.allow.allow.clone()));
    case.load(&case.build(&program, &device)?)?.launch(&args.launch.launch_options())?;
    Ok(Status::Well)
}

struct Terminal {
    editor: DefaultEditor,
    is_interrupted: Arc<AtomicBool>,
}

impl Terminal {
    fn open() -> Result<Terminal> {
        let config = rustyline::Config::builder().auto_add_history(true).build();
        let editor = DefaultEditor::with_config(config).context("cannot read commands")?;
        let is_interrupted = Arc::default();
        // In a script, Ctrl-C ends the command as it ends any other.
        if stdin().is_terminal() {
            signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::clone(&is_interrupted))?;
        }
        Ok(Terminal { editor, is_interrupted })
    }
}

impl Console for Terminal {
    fn read(&mut self) -> Option<String> {
        let line = self.editor.readline(if stdin().is_terminal() { "(refkern) " } else { "" });
        self.is_interrupted.store(false, Relaxed);
        match line {
            Ok(line) => Some(line),
            Err(ReadlineError::Interrupted) => Some(String::new()),
            Err(ReadlineError::Eof) => None,
            Err(why) => {
                self.refuse(&format!("cannot read a command: {why}"));
                None
            }
        }
    }

    fn write(&mut self, text: &str) {
        // A reader that has left wants no more.
        let _ = writeln!(anstream::stdout(), "{text}");
    }

    fn refuse(&mut self, why: &str) {
        warn(format_args!("error: {why}"));
    }

    fn is_interrupted(&mut self) -> bool {
        self.is_interrupted.swap(false, Relaxed)
    }
}
