//! A kernel's [`Stats`] as annotated source, JSON, lcov or a web page.

mod html;
mod picture;
mod text;

use std::{collections::BTreeMap, fmt::Write};

use refkern_runtime::stats::{Access, AccessKind, Counts, Stats};
use serde_json::{Value, json};

pub use self::{html::html, text::text};

/// Lines with no code are shown only where at most this many lie between two that have some.
const LONGEST_GAP: u32 = 6;

/// One object, with `lines`, `totals` and `accesses`.
pub fn json(stats: &Stats) -> Value {
    let mut totals = json!(stats.totals);
    totals["bytes_moved"] = stats.totals.bytes_moved().into();
    totals["arithmetic_intensity"] = json!(stats.totals.arithmetic_intensity());
    json!({
        "kernel": stats.kernel,
        "launches": stats.launches,
        "local": stats.local,
        "model": stats.model,
        "groups": stats.groups,
        "counted_groups": stats.counted_groups,
        "sampled": stats.counted_groups < stats.groups,
        "notes": caveats(stats),
        "totals": totals,
        "lines": stats.lines,
        "accesses": stats.accesses,
    })
}

/// How often each line of these kernels was begun, as an lcov tracefile.
pub fn lcov<'a>(kernels: impl IntoIterator<Item = &'a Stats>) -> String {
    let mut files = BTreeMap::<&str, BTreeMap<u32, u64>>::new();
    for stats in kernels {
        let sources = stats.files.iter();
        let cases = sources.filter_map(|(name, source)| Some((name, within_case(name, source)?)));
        let cases = BTreeMap::from_iter(cases);
        for line in &stats.lines {
            let (file, above) = cases.get(&line.file).copied().unwrap_or((&line.file, 0));
            *files.entry(file).or_default().entry(above + line.line).or_default() +=
                line.counts.executions;
        }
    }
    let mut text = String::new();
    for (file, lines) in files {
        let _ = writeln!(text, "TN:\nSF:{}", file.replace(['\n', '\r'], " "));
        lines.iter().for_each(|(line, count)| _ = writeln!(text, "DA:{line},{count}"));
        let hit = lines.values().filter(|&&count| count > 0).count();
        let _ = writeln!(text, "LF:{}\nLH:{hit}\nend_of_record", lines.len());
    }
    text
}

/// The case file that holds a source, and how many of its lines are above that source.
fn within_case<'a>(name: &'a str, source: &str) -> Option<(&'a str, u32)> {
    let case = name.strip_suffix(" (source)")?;
    let text = refkern_runtime::read_text(case.as_ref()).ok()?;
    Some((case, text[..text.find(source)?].matches('\n').count() as u32))
}

/// What makes the counts less than those of the whole launch on a GPU.
pub fn caveats(stats: &Stats) -> Vec<String> {
    let Stats { groups, counted_groups, .. } = stats;
    let part = format!("{counted_groups} of {groups} work-groups");
    let caveats = [
        (stats.timed_out, format!("The time limit stopped the counting after {part} were begun.")),
        (
            counted_groups < groups && !stats.timed_out,
            format!("Sampled: the counts are of {part}, and are not scaled up."),
        ),
        (
            stats.ran_alone,
            "The kernel has a spin lock, so its work-items ran one at a time. Sectors, bank \
             conflicts and divergence are not those of a warp."
                .to_owned(),
        ),
        (stats.lines.is_empty(), "The kernel has no source lines; compile it with -g.".to_owned()),
    ];
    caveats.into_iter().filter(|(holds, _)| *holds).map(|(_, caveat)| caveat).collect()
}

/// The totals in words, each with its heading.
fn summary(stats: &Stats) -> Vec<(&'static str, String)> {
    let Stats { launches, groups, local, totals, lines, .. } = stats;
    let Counts { float_ops, math_calls, integer_ops, atomics, barriers, image_accesses, .. } =
        totals;
    let Counts { global_bytes_read: read, global_bytes_written: written, .. } = totals;
    let Counts { sectors, fewest_sectors, local_bytes, bank_conflicts, divergent, .. } = totals;
    let run = lines.iter().filter(|line| line.counts.executions > 0).count();
    let intensity = totals.arithmetic_intensity();
    let others = [(atomics, "atomics"), (barriers, "barriers"), (image_accesses, "image accesses")];
    let others =
        others.iter().filter(|own| *own.0 > 0).map(|(count, what)| format!(", {count} {what}"));
    let launches = if *launches > 1 { format!(", in {launches} launches") } else { String::new() };
    vec![
        ("work-groups", format!("{groups} of size {local:?}{launches}")),
        ("coverage", format!("{run} of {} lines", lines.len())),
        ("divergence", format!("{divergent} times a warp went different ways")),
        (
            "global memory",
            format!(
                "{read} bytes read, {written} written; {sectors} sectors, where {fewest_sectors} could do"
            ),
        ),
        ("local memory", format!("{local_bytes} bytes; {bank_conflicts} bank conflicts")),
        (
            "operations",
            format!(
                "{float_ops} float, {math_calls} math calls, {integer_ops} integer{}",
                String::from_iter(others)
            ),
        ),
        (
            "intensity",
            intensity.map_or("no global memory was moved".to_owned(), |each| {
                format!("{each:.3} float operations for each byte of global memory")
            }),
        ),
    ]
}

/// A heading, and what a line has under it.
type Column = (&'static str, fn(&Counts) -> u64);

const COLUMNS: [Column; 7] = [
    ("executions", |counts| counts.executions),
    ("divergent", |counts| counts.divergent),
    ("sectors", |counts| counts.sectors),
    ("fewest", |counts| counts.fewest_sectors),
    ("conflicts", |counts| counts.bank_conflicts),
    ("float", |counts| counts.float_ops + counts.math_calls),
    ("integer", |counts| counts.integer_ops),
];

/// One line of a listing.
struct Row<'a> {
    number: u32,
    text: &'a str,
    counts: Option<&'a Counts>,
    /// Whether lines before it are left out.
    follows_gap: bool,
}

/// Each file's name, and its lines that have code, with those just around them.
fn listings(stats: &Stats) -> impl Iterator<Item = (&str, Vec<Row<'_>>)> {
    stats.lines.chunk_by(|one, other| one.file == other.file).map(|lines| {
        let file = &*lines[0].file;
        let texts = Vec::from_iter(stats.files.get(file).into_iter().flat_map(|text| text.lines()));
        let text = |number: u32| texts.get((number as usize).wrapping_sub(1)).copied();
        let mut rows = Vec::<Row>::new();
        for line in lines {
            let last = rows.last().map(|row| row.number);
            let is_near = last.is_some_and(|last| line.line - last <= LONGEST_GAP + 1);
            let first =
                last.filter(|_| is_near).map_or(line.line.saturating_sub(1), |last| last + 1);
            for number in first.max(1).min(line.line)..=line.line {
                let counts = Some(&line.counts).filter(|_| number == line.line);
                let follows_gap = rows.last().is_some_and(|row| row.number + 1 < number);
                rows.push(Row { number, text: text(number).unwrap_or(""), counts, follows_gap });
            }
        }
        (file, rows)
    })
}

/// Such as "4-byte read of global memory".
fn described(access: &Access) -> String {
    let kind = match access.site.kind {
        AccessKind::Read => "read of",
        AccessKind::Write => "write to",
        AccessKind::Atomic => "atomic on",
    };
    let space = if access.site.is_local { "local" } else { "global" };
    format!("{}-byte {kind} {space} memory", access.site.bytes)
}
