//! The file of known findings. `docs/ci.md` describes the format.

use std::{
    collections::BTreeSet,
    fmt::Display,
    path::{Path, PathBuf},
};

use refkern_runtime::{Error, ErrorKind, FindingKind, Result, read_text};
use serde::{Deserialize, Serialize};
use toml::Spanned;
use wildcard::{Wildcard, WildcardBuilder};

use crate::{Fault, SourceSpan, fault::LONGEST_LINE};

/// Raised when a key is removed or changes its meaning.
const VERSION: i64 = 1;
const HEAD: &str = "\
# Findings that refkern counts without failing for them.
# A key that is left out matches anything, and so does `*`. Write `\\*` for the character itself.
";

/// Findings that are not to fail a run, and which of them a run has had.
#[derive(Debug, Default)]
pub struct Known {
    path: PathBuf,
    /// As it was read, so that saving loses no comment.
    text: Option<String>,
    /// Each with its line, and whether a finding has matched it.
    entries: Vec<(Entry, usize, bool)>,
}

#[derive(Deserialize)]
struct Header {
    refkern_known: Option<i64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default, rename = "refkern_known")]
    _version: i64,
    #[serde(default)]
    finding: Vec<Spanned<Entry>>,
}

#[derive(Serialize)]
struct Additions {
    finding: BTreeSet<Entry>,
}

#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Entry {
    kind: Option<String>,
    kernel: Option<String>,
    source: Option<Places>,
    at: Option<Places>,
    calls: Option<BTreeSet<String>>,
    message: Option<String>,
    reason: Option<String>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged, expecting = "a string or a list of strings")]
enum Places {
    /// Fits any one of a finding's places.
    Any(String),
    /// Fit all of its places, so that a known race does not hide another with the same access.
    All(BTreeSet<String>),
}

impl Known {
    /// Reads a file that was saved, or written by hand.
    pub fn read(path: &Path) -> Result<Known> {
        let refusal = |why: &dyn Display| {
            Error::new(
                ErrorKind::Argument,
                format!("{}: {}", path.display(), why.to_string().trim_end()),
            )
        };
        let text = read_text(path).map_err(|why| refusal(&why))?;
        let header: Header = toml::from_str(&text).map_err(|why| refusal(&why))?;
        if let Some(version) = header.refkern_known.filter(|&version| version != VERSION) {
            let why = format!("the file has version {version}, and this refkern reads {VERSION}");
            return Err(refusal(&why));
        }
        let file: File = toml::from_str(&text).map_err(|why| refusal(&why))?;
        let newlines = Vec::from_iter(text.match_indices('\n').map(|(at, _)| at));
        let mut entries = Vec::new();
        for entry in file.finding {
            let line = newlines.partition_point(|&at| at < entry.span().start) + 1;
            let entry = entry.into_inner();
            entry.check().map_err(|why| refusal(&format_args!("line {line}: {why}")))?;
            entries.push((entry, line, false));
        }
        Ok(Known { path: path.to_owned(), text: Some(text), entries })
    }

    /// Whether an entry matches. A time-out is never known, since the kernel did not finish.
    pub fn covers(&mut self, fault: &Fault) -> bool {
        let mut is_known = false;
        for (entry, _, has_matched) in &mut self.entries {
            if fault.kind != FindingKind::Timeout && entry.matches(fault) {
                (is_known, *has_matched) = (true, true);
            }
        }
        is_known
    }

    /// A line for each entry that no finding has matched.
    pub fn stale(&self) -> impl Iterator<Item = String> {
        self.entries.iter().filter(|(.., has_matched)| !has_matched).map(|(entry, line, _)| {
            let kind = entry.kind.as_deref().unwrap_or("*");
            let kernel = entry.kernel.as_ref().map(|name| format!(" in kernel `{name}`"));
            let source = entry.source.iter().flat_map(Places::patterns).next();
            let source = source.map(|text| format!(" at `{text}`"));
            let (path, rest) = (self.path.display(), kernel.into_iter().chain(source));
            format!(
                "{path}:{line}: stale entry, which no finding matched: {kind}{}",
                String::from_iter(rest)
            )
        })
    }

    /// The file as it was read, with an entry for each of these findings.
    pub fn with<'a>(&self, new: impl IntoIterator<Item = &'a Fault>) -> Result<String> {
        let mut text =
            self.text.clone().unwrap_or_else(|| format!("{HEAD}refkern_known = {VERSION}\n"));
        let new = new.into_iter().filter(|fault| fault.kind != FindingKind::Timeout);
        let additions = Additions { finding: new.map(Entry::of).collect() };
        let refusal = |why: String| Error::new(ErrorKind::Argument, why);
        if !additions.finding.is_empty() {
            text.truncate(text.trim_end().len());
            text += "\n\n";
            text += &toml::to_string(&additions).map_err(|why| refusal(why.to_string()))?;
        }
        match toml::from_str::<File>(&text) {
            Ok(_) => Ok(text),
            Err(_) => Err(refusal(format!(
                "{}: entries can be added only to a file of `[[finding]]` tables",
                self.path.display()
            ))),
        }
    }
}

impl Entry {
    /// The entry that matches this finding wherever its lines move, and no other.
    pub(crate) fn of(fault: &Fault) -> Entry {
        let all = |text: fn(&SourceSpan) -> String| {
            Some(Places::All(fault.locations.iter().map(|place| escaped(&text(place))).collect()))
        };
        let mut entry = Entry {
            kind: Some(fault.kind.to_string()),
            kernel: fault.kernel.as_deref().map(escaped),
            ..Entry::default()
        };
        if fault.locations.is_empty() || fault.locations.iter().any(|place| place.text.is_empty()) {
            entry.message = Some(without_numbers(&escaped(&fault.message)));
            return entry;
        }
        if fault.locations.iter().all(|place| place.text.len() <= LONGEST_LINE) {
            entry.source = all(code_of);
        }
        entry.at = all(SourceSpan::marked);
        let calls = BTreeSet::from_iter(fault.callers.iter().map(|call| escaped(&call.marked())));
        entry.calls = Some(calls).filter(|calls| !calls.is_empty());
        entry
    }

    fn check(&self) -> Result<(), String> {
        let places = self.source.iter().chain(&self.at).flat_map(Places::patterns);
        let places = places.chain(self.calls.iter().flatten());
        let patterns =
            Vec::from_iter(self.kind.iter().chain(&self.kernel).chain(&self.message).chain(places));
        if patterns.is_empty() {
            return Err("an entry needs `kind`, `kernel`, `source`, `at` or `message`".to_owned());
        }
        if let Some(pattern) =
            patterns.iter().find(|pattern| compiled(&squeezed(pattern)).is_none())
        {
            return Err(format!("in {pattern:?}, only `*` and `\\` may follow a `\\`"));
        }
        let is_a_kind = |kind: &&String| FindingKind::ALL.iter().any(|own| fits(kind, own.name()));
        match self.kind.iter().find(|kind| !is_a_kind(kind)).map(|kind| kind.parse::<FindingKind>())
        {
            Some(Err(why)) => Err(why.to_string()),
            _ => Ok(()),
        }
    }

    fn matches(&self, fault: &Fault) -> bool {
        let holds = |pattern: &Option<String>, text| pattern.iter().all(|own| fits(own, text));
        let is_at = |places: &Option<Places>, text: fn(&SourceSpan) -> String, fits| {
            let texts = Vec::from_iter(fault.locations.iter().map(text));
            places.iter().all(|own| own.fit(&texts, fits))
        };
        let is_known_call = |call: &SourceSpan| {
            self.calls.iter().all(|own| own.iter().any(|pattern| fits(pattern, &call.marked())))
        };
        // With the marked text to go by, the line may have been broken, or joined to another.
        let fits_line = if self.at.is_some() { overlaps } else { fits };
        holds(&self.kind, fault.kind.name())
            && holds(&self.kernel, fault.kernel.as_deref().unwrap_or_default())
            && holds(&self.message, &fault.message)
            && is_at(&self.source, code_of, fits_line)
            && is_at(&self.at, SourceSpan::marked, fits)
            && fault.callers.iter().all(is_known_call)
    }
}

impl Places {
    fn patterns(&self) -> Vec<&String> {
        match self {
            Places::Any(pattern) => vec![pattern],
            Places::All(patterns) => patterns.iter().collect(),
        }
    }

    fn fit(&self, texts: &[String], fits: fn(&str, &str) -> bool) -> bool {
        let patterns = self.patterns();
        let each_fits = patterns.iter().all(|pattern| texts.iter().any(|text| fits(pattern, text)));
        let covers = |text: &String| patterns.iter().any(|pattern| fits(pattern, text));
        each_fits && (matches!(self, Places::Any(_)) || texts.iter().all(covers))
    }
}

/// A place's line, without its comments. Quotes could hide either sort, so they end the search.
fn code_of(place: &SourceSpan) -> String {
    let (mut code, mut rest) = (String::new(), &place.text[..]);
    while let Some(start) = ["//", "/*"].iter().filter_map(|mark| rest.find(mark)).min()
        && !rest[..start].contains('"')
    {
        code += &rest[..start];
        let block = rest[start..].strip_prefix("/*").and_then(|own| own.split_once("*/"));
        rest = block.map_or("", |(_, after)| after);
    }
    (code + rest).trim().to_owned()
}

/// Whether the text is a part of the pattern's line, or that a part of the text.
fn overlaps(pattern: &str, text: &str) -> bool {
    fits(&format!("*{pattern}*"), text) || squeezed(pattern).contains(&squeezed(&escaped(text)))
}

/// White space does not count, so that an entry outlives a change of layout.
fn fits(pattern: &str, text: &str) -> bool {
    compiled(&squeezed(pattern)).is_some_and(|own| own.is_match(squeezed(text).as_bytes()))
}

fn compiled(pattern: &str) -> Option<Wildcard<'_>> {
    WildcardBuilder::new(pattern.as_bytes()).without_one_metasymbol().build().ok()
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('*', "\\*")
}

/// Sizes, offsets and addresses change from run to run.
fn without_numbers(message: &str) -> String {
    let words = message.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_');
    let general = |word: &str| match word.starts_with(|c: char| c.is_ascii_digit()) {
        true => format!("*{}", word.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_')),
        false => word.to_owned(),
    };
    words.map(general).collect::<String>().replace("-*", "*")
}
