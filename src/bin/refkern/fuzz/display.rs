//! What a campaign shows while it runs, and at its end.

use std::{
    collections::HashSet,
    path::Path,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use refkern::fuzz::campaign::{Failure, Summary};
use serde_json::json;

use crate::output::{counted, print_line, warn};

/// How often a log, which cannot show a bar, gets a line of progress.
const LOG_PERIOD: Duration = Duration::from_secs(60);

pub struct Display {
    json: bool,
    time: Option<Duration>,
    bar: ProgressBar,
    shown: Mutex<Shown>,
}

#[derive(Default)]
struct Shown {
    causes: HashSet<String>,
    last_log_line: Duration,
}

impl Display {
    pub fn new(json: bool, time: Option<Duration>) -> Result<Display> {
        let style = ProgressStyle::with_template("{elapsed:>4} {bar:16} {wide_msg}")?;
        let bar = ProgressBar::new(1000).with_style(style);
        bar.enable_steady_tick(Duration::from_secs(1));
        Ok(Display { json, time, bar, shown: Mutex::default() })
    }

    pub fn update(&self, summary: &Summary) {
        let tried = (summary.run.compared() + summary.run.discarded) as f64;
        let of_count = summary.run_size.map_or(0.0, |size| tried / size as f64);
        let of_time = self.time.map_or(0.0, |time| summary.run_time.div_duration_f64(time));
        self.bar.set_position((1000.0 * of_count.max(of_time)) as u64);
        self.bar.set_message(counts(summary));

        let mut shown = self.shown.lock().unwrap_or_else(PoisonError::into_inner);
        for failure in summary.new_failures() {
            if shown.causes.insert(failure.cause.clone()) {
                self.bar.suspend(|| warn(format_args!("found {}", failure.cause)));
            }
        }
        if self.bar.is_hidden() && summary.run_time >= shown.last_log_line + LOG_PERIOD {
            shown.last_log_line = summary.run_time;
            warn(counts(summary));
        }
    }

    pub fn finish(self, summary: &Summary, folder: &Path) -> Result<()> {
        self.bar.finish_and_clear();
        if self.json {
            return print_json(summary, folder);
        }
        for Failure { cause, seeds, report, is_known, .. } in &summary.failures {
            let (seeds, known) =
                (counted(seeds.len() as u64, "seed"), if *is_known { ", known" } else { "" });
            print_line(format_args!("{cause} ({seeds}{known})\n    {}", report.display()))?;
        }
        print_line(counts(summary))?;
        if summary.total.unconfirmed > 0 {
            print_line(format_args!(
                "What failed only once is in {}.",
                folder.join("unconfirmed").display()
            ))?;
        }
        if summary.waiting > 0 {
            let waiting = counted(summary.waiting as u64, "failing seed");
            print_line(format_args!("Left to reduce: {waiting}. `--count 0` does only that."))?;
        }
        print_line(format_args!("The campaign is in {}.", folder.display()))
    }
}

fn counts(summary: &Summary) -> String {
    let Summary { total, run, run_time, .. } = summary;
    let rate = match run.compared() {
        0 => String::new(),
        compared => format!(" ({:.1} a second)", compared as f64 / run_time.as_secs_f64()),
    };
    format!(
        "{} compared{rate}, {}; {} undecided, {} unconfirmed, {} discarded",
        counted(total.compared(), "kernel"),
        counted(summary.new_failures().count() as u64, "new failure"),
        total.undecided,
        total.unconfirmed,
        total.discarded,
    )
}

fn print_json(summary: &Summary, folder: &Path) -> Result<()> {
    for failure in &summary.failures {
        print_line(json!({
            "cause": failure.cause,
            "kind": failure.kind,
            "seeds": failure.seeds,
            "case": failure.case.to_string_lossy(),
            "report": failure.report.to_string_lossy(),
            "reduced": failure.is_reduced,
            "known": failure.is_known,
        }))?;
    }
    let (total, new) = (summary.total, summary.new_failures().count());
    print_line(json!({
        "kernels": total.compared(),
        "discarded": total.discarded,
        "failures": new,
        "seconds": summary.total_time.as_secs_f64(),
        "undecided": total.undecided,
        "unconfirmed": total.unconfirmed,
        "failing_seeds": total.failed,
        "known_failures": summary.failures.len() - new,
        "waiting": summary.waiting,
        "run": { "kernels": summary.run.compared(), "seconds": summary.run_time.as_secs_f64() },
        "out": folder.to_string_lossy(),
    }))
}
