//! One web page that needs no other file, and no script.

use std::{cmp::Reverse, fmt::Write};

use html_escape::encode_text;
use refkern_runtime::stats::{Access, Stats};

use super::{COLUMNS, Column, caveats, described, listings, picture::picture, summary};

/// How many accesses of a kernel are drawn; those that waste most come first.
const PICTURES: usize = 200;

/// What the heat map can show. `page.css` has a rule for each.
const HEATS: [Column; 4] = [
    ("executions", |counts| counts.executions),
    ("divergence", |counts| counts.divergent),
    ("wasted sectors", |counts| counts.sectors - counts.fewest_sectors),
    ("bank conflicts", |counts| counts.bank_conflicts),
];

/// Each kernel's totals, its source as a heat map, and a picture of each access.
pub fn html<'a>(kernels: impl IntoIterator<Item = &'a Stats>) -> String {
    let mut page = format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n\
         <title>refkern stats</title>\n<style>\n{}</style>\n</head>\n<body>\n",
        include_str!("page.css")
    );
    for (number, stats) in kernels.into_iter().enumerate() {
        let _ = writeln!(
            page,
            "<section>\n<h1>Kernel <code>{}</code></h1>",
            encode_text(&stats.kernel)
        );
        for caveat in caveats(stats) {
            let _ = writeln!(page, "<p class=\"caveat\">{}</p>", encode_text(&caveat));
        }
        page += "<table class=\"totals\">\n";
        for (heading, value) in summary(stats) {
            let _ = writeln!(page, "<tr><th>{heading}</th><td>{value}</td></tr>");
        }
        page += "</table>\n";
        let mut accesses = Vec::from_iter(&stats.accesses);
        accesses.sort_by_key(|access| Reverse(access.cost.needed - access.cost.fewest));
        accesses.truncate(PICTURES);
        heat_map(&mut page, stats, number, &accesses);
        pictures(&mut page, stats, number, &accesses);
        page += "</section>\n";
    }
    page + "</body>\n</html>\n"
}

fn heat_map(page: &mut String, stats: &Stats, kernel: usize, accesses: &[&Access]) {
    *page += "<h2>Source</h2>\nColour by:\n";
    let hottest = HEATS.map(|(_, heat)| stats.lines.iter().map(|own| heat(&own.counts)).max());
    for (index, (name, _)) in HEATS.iter().enumerate() {
        let checked = if index == 0 { " checked" } else { "" };
        let _ = writeln!(
            page,
            "<input type=\"radio\" name=\"heat{kernel}\" id=\"heat{kernel}-{index}\" \
             value=\"{index}\"{checked}><label for=\"heat{kernel}-{index}\">{name}</label>"
        );
    }
    for (file, rows) in listings(stats) {
        *page += "<div class=\"scrolls\"><table class=\"listing\">\n<tr>";
        COLUMNS.iter().for_each(|(heading, _)| _ = write!(page, "<th>{heading}</th>"));
        let _ = writeln!(page, "<th></th><th class=\"source\">{}</th></tr>", encode_text(file));
        for row in rows {
            if row.follows_gap {
                let _ = writeln!(page, "<tr><td colspan=\"{}\">…</td></tr>", COLUMNS.len() + 1);
            }
            *page += "<tr style=\"";
            for (index, ((_, heat), most)) in HEATS.iter().zip(hottest).enumerate() {
                let share = row.counts.map_or(0, heat) as f64 / most.unwrap_or(0).max(1) as f64;
                let _ = write!(page, "--heat{index}:{:.2};", share.sqrt());
            }
            *page += "\">";
            for (position, (_, count)) in COLUMNS.iter().enumerate() {
                let _ = match row.counts.map(count) {
                    Some(0) if position == 0 => write!(page, "<td class=\"never\">never</td>"),
                    None | Some(0) => write!(page, "<td></td>"),
                    Some(count) => write!(page, "<td>{count}</td>"),
                };
            }
            let is_here = |own: &&Access| own.site.line == row.number && own.site.file == file;
            let number = match accesses.iter().position(is_here) {
                Some(index) => format!("<a href=\"#access{kernel}-{index}\">{}</a>", row.number),
                None => row.number.to_string(),
            };
            let text = encode_text(row.text);
            let _ = writeln!(
                page,
                "<td class=\"number\">{number}</td><td class=\"source\">{text}</td></tr>"
            );
        }
        *page += "</table></div>\n";
    }
}

fn pictures(page: &mut String, stats: &Stats, kernel: usize, accesses: &[&Access]) {
    if accesses.is_empty() {
        return;
    }
    *page += "<h2>Accesses</h2>\n<p>Those that waste most come first. Choose one to see its worst warp.</p>\n";
    for (index, access) in accesses.iter().enumerate() {
        let (Access { site, cost }, Some(worst)) = (access, &access.cost.worst) else { continue };
        let unit = if site.is_local { "passes" } else { "sectors" };
        let each = |count: u64| count as f64 / cost.requests as f64;
        let _ = writeln!(
            page,
            "<details{}><summary>Line {}, <code>{}</code>: {}; {:.1} {unit} for each warp, where \
             {:.1} could do</summary>\n<p id=\"access{kernel}-{index}\">In work-group {}, the warp \
             that starts at local id {} needs {} {unit}, where {} could do.</p>\n{}</details>",
            if index == 0 { " open" } else { "" },
            site.line,
            encode_text(&site.text),
            described(access),
            each(cost.needed),
            each(cost.fewest),
            worst.group,
            worst.first_item,
            worst.needed,
            worst.fewest,
            picture(&stats.model, site, worst),
        );
    }
    if stats.accesses.len() > accesses.len() {
        let _ =
            writeln!(page, "<p>{} more are not drawn.</p>", stats.accesses.len() - accesses.len());
    }
}
