//! The benchmark's figures, as a Markdown table or JSON lines. Rows appear as they are measured.

use std::{path::Path, time::Duration};

use anyhow::Result;
use serde_json::{Value, json};

use super::{Contender, Outcome, Times, markdown};
use crate::output::{add_error, print_line};

/// Something that is timed.
pub(super) struct Measure {
    pub heading: &'static str,
    key: &'static str,
    of: fn(&Times) -> Duration,
}

pub(super) const MEASURES: [Measure; 2] = [
    Measure { heading: "launch", key: "launch", of: |times| times.launch },
    Measure { heading: "first result", key: "first_result", of: |times| times.first_result },
];

/// A way to sum up one ratio over all the cases.
type Summary = fn(Vec<f64>) -> f64;

const SUMMARIES: [(&str, Summary); 2] = [("geometric mean", geometric_mean), ("median", median)];

fn geometric_mean(ratios: Vec<f64>) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

fn median(mut ratios: Vec<f64>) -> f64 {
    ratios.sort_by(f64::total_cmp);
    (ratios[(ratios.len() - 1) / 2] + ratios[ratios.len() / 2]) / 2.0
}

impl Measure {
    fn seconds(&self, row: &[Outcome], at: usize) -> Option<f64> {
        Some((self.of)(row[at].as_ref().ok()?).as_secs_f64())
    }

    /// The JIT's time over that of the contender at `peer`.
    pub fn ratio(&self, row: &[Outcome], peer: usize) -> Option<f64> {
        Some(self.seconds(row, 0)? / self.seconds(row, peer)?)
    }
}

pub(super) struct Report<'a> {
    /// The devices as the user named them, the JIT first.
    pub names: Vec<&'a str>,
    json: bool,
    /// The widths of the table's columns.
    widths: Vec<usize>,
    pub rows: Vec<Row>,
}

pub(super) struct Row {
    pub case: String,
    pub outcomes: Vec<Outcome>,
}

impl<'a> Report<'a> {
    pub fn begin(contenders: &'a [Contender], json: bool) -> Result<Report<'a>> {
        let names: Vec<&str> = contenders.iter().map(|contender| &*contender.name).collect();
        let mut report =
            Report { names: names.clone(), json, widths: Vec::new(), rows: Vec::new() };
        if json {
            return Ok(report);
        }
        for Contender { name, device, .. } in contenders {
            let info = device.info();
            let [name, device, platform, driver] =
                [name, &info.name, &info.platform, &info.driver].map(|name| markdown::text(name));
            let units = info.compute_units;
            print_line(format_args!(
                "- {name}: {device}; {platform} {driver}; {units} compute units"
            ))?;
        }
        print_line(format_args!(
            "\nTimes are in milliseconds. A ratio is the time of {} over that to its left.\n",
            markdown::code(names[0])
        ))?;
        let heading = |measure: &Measure, at: usize| {
            format!("{}: {}", measure.heading, markdown::text(names[at]))
        };
        let headings =
            report.cells(&format!("{:16}", "case"), heading, |_, _| format!("{:>8}", "ratio"));
        report.widths = headings.iter().map(|heading| heading.chars().count()).collect();
        report.print_row(&headings)?;
        let rule = |(column, &width): (usize, &usize)| {
            format!("{:->width$}", if column == 0 { "" } else { ":" })
        };
        report.print_row(&report.widths.iter().enumerate().map(rule).collect::<Vec<_>>())?;
        Ok(report)
    }

    pub fn add(&mut self, case: &Path, row: Vec<Outcome>) -> Result<()> {
        let name = case.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        if self.json {
            let mut devices = self.objects(0, |object, measure, at| {
                object[format!("{}_s", measure.key)] = measure.seconds(&row, at).into();
                if at > 0 {
                    object[format!("{}_ratio", measure.key)] = measure.ratio(&row, at).into();
                }
            });
            for (at, outcome) in row.iter().enumerate() {
                outcome.as_ref().err().into_iter().for_each(|why| add_error(&mut devices[at], why));
            }
            print_line(json!({ "case": case.to_string_lossy(), "devices": devices }))?;
        } else {
            self.print_row(&self.cells(
                &markdown::text(&name),
                |measure, at| three_digits(measure.seconds(&row, at).map(|time| time * 1e3)),
                |measure, at| three_digits(measure.ratio(&row, at)),
            ))?;
        }
        self.rows.push(Row { case: name, outcomes: row });
        Ok(())
    }

    pub fn finish(&self) -> Result<()> {
        if self.rows.is_empty() || self.names.len() == 1 {
            return Ok(());
        }
        let timed = |at: usize| self.rows.iter().filter(|row| row.outcomes[at].is_ok()).count();
        let sum_up = |summary: Summary, measure: &Measure, at| {
            let ratios = self.rows.iter().filter_map(|row| measure.ratio(&row.outcomes, at));
            (timed(at) > 0).then(|| summary(ratios.collect()))
        };
        let mut line = json!({ "cases": self.rows.len() });
        for (name, summary) in SUMMARIES {
            line[name.replace(' ', "_")] = self.objects(1, |object, measure, at| {
                object["cases"] = timed(at).into();
                object[format!("{}_ratio", measure.key)] = sum_up(summary, measure, at).into();
            });
            if !self.json {
                let ratio = |measure: &Measure, at| three_digits(sum_up(summary, measure, at));
                self.print_row(&self.cells(name, |_, _| String::new(), ratio))?;
            }
        }
        if self.json {
            return print_line(line);
        }
        for at in (1..self.names.len()).filter(|&at| timed(at) < self.rows.len()) {
            let (name, timed, cases) = (markdown::code(self.names[at]), timed(at), self.rows.len());
            print_line(format_args!("\nThe ratios to {name} are of {timed} of {cases} cases."))?;
        }
        Ok(())
    }

    /// One object for each device from `first` on, with what `fill` adds for each measure.
    fn objects(&self, first: usize, fill: impl Fn(&mut Value, &Measure, usize)) -> Value {
        let object = |at: usize| {
            let mut object = json!({ "device": self.names[at] });
            MEASURES.iter().for_each(|measure| fill(&mut object, measure, at));
            object
        };
        (first..self.names.len()).map(object).collect()
    }

    /// A row: for each measure, the JIT's time, and then each peer's time and ratio.
    fn cells(
        &self,
        label: &str,
        time: impl Fn(&Measure, usize) -> String,
        ratio: impl Fn(&Measure, usize) -> String,
    ) -> Vec<String> {
        let mut cells = vec![label.to_owned()];
        for measure in &MEASURES {
            cells.push(time(measure, 0));
            cells.extend(
                (1..self.names.len()).flat_map(|at| [time(measure, at), ratio(measure, at)]),
            );
        }
        cells
    }

    fn print_row(&self, cells: &[String]) -> Result<()> {
        let pad = |(column, (cell, &width)): (usize, (&String, &usize))| match column {
            0 => format!("{cell:<width$}"),
            _ => format!("{cell:>width$}"),
        };
        let padded: Vec<_> = cells.iter().zip(&self.widths).enumerate().map(pad).collect();
        print_line(format_args!("| {} |", padded.join(" | ")))
    }
}

fn three_digits(number: Option<f64>) -> String {
    let Some(number) = number else { return "failed".to_owned() };
    let decimals = (2.0 - number.log10().floor()).clamp(0.0, 9.0) as usize;
    format!("{number:.decimals$}")
}
