//! Annotated source, for a terminal.

use std::fmt::Write;

use refkern_runtime::stats::Stats;

use super::{COLUMNS, caveats, listings, summary};

/// The most characters of a line that are shown.
const LONGEST_LINE: usize = 160;

/// The source with its counts, and then the totals. A count of zero is left blank.
pub fn text(stats: &Stats) -> String {
    let mut text = format!("kernel `{}`\n", stats.kernel);
    let columns = COLUMNS.iter().filter(|(_, count)| count(&stats.totals) > 0);
    let columns = Vec::from_iter(columns.map(|&(heading, count)| {
        (heading, count, heading.len().max(count(&stats.totals).to_string().len()))
    }));
    for (file, rows) in listings(stats) {
        columns.iter().for_each(|(heading, _, width)| _ = write!(text, "{heading:>width$} "));
        let digits = rows.last().map_or(0, |row| row.number.to_string().len());
        let _ = writeln!(text, "| {file}");
        for row in rows {
            if row.follows_gap {
                text += "...\n";
            }
            for (position, (_, count, width)) in columns.iter().enumerate() {
                let cell = match row.counts.map(count) {
                    Some(0) if position == 0 => "never".to_owned(),
                    None | Some(0) => String::new(),
                    Some(count) => count.to_string(),
                };
                let _ = write!(text, "{cell:>width$} ");
            }
            let shown =
                row.text.chars().filter(|&c| c == '\t' || !c.is_control()).take(LONGEST_LINE);
            let line = format!("| {:>digits$} {}", row.number, String::from_iter(shown));
            let _ = writeln!(text, "{}", line.trim_end());
        }
    }
    text += "\n";
    summary(stats).iter().for_each(|(heading, value)| _ = writeln!(text, "{heading:<14} {value}"));
    caveats(stats).iter().for_each(|caveat| _ = writeln!(text, "{caveat}"));
    text
}
