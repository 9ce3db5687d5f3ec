//! Reading a case file.

mod arg;
mod table;

use std::{fs, path::Path};

use toml::de::DeTable;

use self::table::{Item, Table, hint};
use crate::{
    Case, Error, Result, Source,
    error::{Lines, Text},
};

const KEYS: [&str; 9] =
    ["about", "file", "source", "kernel", "options", "global", "local", "offset", "arg"];

/// How much of the text at a syntax error its message quotes.
const QUOTED_CHARS: usize = 24;

/// A file's text, however an editor saved it. Bytes that are not text become U+FFFD.
pub(crate) fn read_text(path: &Path) -> std::io::Result<String> {
    Ok(encoding_rs::UTF_8.decode(&fs::read(path)?).0.replace("\r\n", "\n").replace('\r', "\n"))
}

impl Case {
    /// Reads a case file, and the headers of the `.npy` files that it names.
    pub fn read(path: impl AsRef<Path>) -> Result<Case> {
        let path = path.as_ref();
        Case::parse(path, &read_text(path).map_err(|cause| Error::in_file(path, cause))?)
    }

    /// Reads `text` as if it were the file at `path`.
    pub fn parse(path: impl AsRef<Path>, text: &str) -> Result<Case> {
        let file = Text::new(path.as_ref(), text);
        let entries = DeTable::parse(text).map_err(|error| {
            let rest = error.span().and_then(|span| text.get(span.start..)?.lines().next());
            let near: String = rest.unwrap_or_default().chars().take(QUOTED_CHARS).collect();
            let at = if near.is_empty() { near } else { format!(" at {near:?}") };
            file.error(error.span(), format_args!("not valid TOML{at}: {}", error.message()))
        })?;
        let top = Table::top(&file, entries.get_ref());
        top.allow_only(&KEYS, |key| match key {
            "step" => "`[[step]]` sequences are not supported yet; a case is one launch".into(),
            _ => format!("unknown key `{key}`; {}", hint(key, &KEYS)),
        })?;

        let source = match top.one_of(&["file", "source"])? {
            Some(item) if item.key == "file" => Source::File(item.text()?.into()),
            Some(item) => Source::Inline(item.text()?),
            None => return Err(top.error("`file` or `source` is missing")),
        };
        let global = top.require("global")?;
        let mut case = Case::new(path.as_ref(), source, sizes(&global, None)?);
        let dimensions = Some(case.global.len());
        case.about = top.optional("about", Item::text)?;
        case.kernel = top.optional("kernel", Item::text)?;
        case.options = top.optional("options", Item::text)?.unwrap_or_default();
        case.offset = top.optional("offset", |item| sizes(item, dimensions))?;
        case.local = match top.get("local") {
            None => None,
            Some(item) if item.value.as_str() == Some("auto") => None,
            Some(item) if item.value.is_array() => Some(sizes(&item, dimensions)?),
            Some(item) => return Err(item.error("takes a list of sizes, or \"auto\"")),
        };

        let tables = match top.get("arg") {
            Some(item) if item.value.is_table() => return Err(item.error("is written `[[arg]]`")),
            Some(item) => item.list()?.enumerate().map(|(at, item)| item.table(at)).collect(),
            None => Ok(Vec::new()),
        }?;
        case.args = arg::read_all(&case, &tables, &KEYS)?;

        case.lines = Lines {
            keys: KEYS
                .iter()
                .filter_map(|&key| Some((key, file.line(&top.get(key)?.span))))
                .collect(),
            args: tables.iter().map(|table| file.line(&table.span)).collect(),
        };
        Ok(case)
    }
}

fn sizes(item: &Item<'_>, dimensions: Option<usize>) -> Result<Vec<u64>> {
    let sizes = item.list()?.map(|size| size.count()).collect::<Result<Vec<_>>>()?;
    match (sizes.len(), dimensions) {
        (1..=3, None) => Ok(sizes),
        (given, None) => Err(item.error(format_args!("takes one to three sizes, not {given}"))),
        (given, Some(wanted)) if given == wanted => Ok(sizes),
        (given, Some(wanted)) => {
            Err(item
                .error(format_args!("takes as many numbers as `global`, {wanted}, not {given}")))
        }
    }
}
