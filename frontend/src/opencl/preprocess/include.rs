//! Finding and reading source files.

use std::{
    fs,
    path::{Path, PathBuf},
    rc::Rc,
};

use refkern_ir::{FileId, Span, decode_source};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::Preprocessor;
use crate::opencl::{
    lex::{self, Tok, Token},
    limits,
    report::{Result, fail, fatal, past_limit},
};

/// All that a run learnt of headers, so that another can do without them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Includes {
    /// What each search found, in order: an index into `texts`, and the name in messages.
    searches: Vec<Option<(usize, String)>>,
    /// Empty for a header that was only asked about.
    texts: Vec<String>,
}

#[derive(Default)]
pub struct Files {
    /// Each header's index into the texts of `Includes`.
    numbers: FxHashMap<Header, usize>,
    /// The tokens of every header read so far.
    read: FxHashMap<Header, Rc<[Token]>>,
    /// Those that said `#pragma once`.
    pub once: FxHashSet<FileId>,
    /// The length of the group that a file starts with.
    first_groups: FxHashMap<FileId, usize>,
    newlines: FxHashMap<FileId, Vec<usize>>,
    includes: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Header {
    /// An index into the settings' headers.
    Given(usize),
    /// A canonical path.
    File(PathBuf),
    /// An index into the texts that are being replayed.
    Replayed(usize),
}

impl Preprocessor<'_> {
    pub(super) fn load(&mut self, name: &str, mut text: String, site: Span) -> Result<Rc<[Token]>> {
        check_size(text.len() as u64, site)?;
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        let file = self.sources.add(name, text);
        let text = self.sources.get(file).map_or("", |file| file.text());
        let tokens = lex::tokenize(file, text, self.symbols)?;
        if let Some(span) = loose_splice(text, &tokens) {
            self.report.unportable(span, "blanks between a backslash and the end of its line");
        }
        Ok(tokens.into())
    }

    pub(super) fn physical_line(&mut self, span: Span) -> i64 {
        let newlines = self.files.newlines.entry(span.file).or_insert_with(|| {
            let text = self.sources.get(span.file).map_or("", |file| file.text());
            text.match_indices('\n').map(|(at, _)| at).collect()
        });
        newlines.partition_point(|&at| at < span.start as usize) as i64 + 1
    }

    pub(super) fn has_include(&mut self, call: Token, operand: &[Token]) -> Result<bool> {
        let name = self.header_name(operand, call.span)?;
        // A driver may have headers of its own.
        Ok(self.find_header(&name, call.span)?.is_some()
            || self.ask_call(call, &format!("<{name}>"), false))
    }

    pub(super) fn include(&mut self, line: &[Token], directive: Span) -> Result<()> {
        let span = line.iter().map(|token| token.span).reduce(Span::to).unwrap_or(directive);
        let name = self.header_name(line, span)?;
        let Some((header, shown)) = self.find_header(&name, span)? else {
            return fatal(span, format!("cannot find the header '{name}'"));
        };
        let tokens = match self.files.read.get(&header).cloned() {
            Some(tokens) if self.files.once.contains(&tokens[0].span.file) => return Ok(()),
            Some(tokens) if self.is_guarded(&tokens) => return Ok(()),
            Some(tokens) => self.charge_copies(&tokens, span).map(|()| tokens)?,
            None => {
                let text = self.read_header(&header, &shown, span)?;
                self.output.includes.texts[self.files.numbers[&header]].clone_from(&text);
                let tokens = self.load(&shown, text, span)?;
                self.files.read.insert(header, tokens.clone());
                tokens
            }
        };
        if self.open.len() > limits::INCLUDE_DEPTH {
            return past_limit(span, "the depth of '#include'", limits::INCLUDE_DEPTH);
        }
        self.open_file(tokens);
        Ok(())
    }

    /// Whether all of a file lies within `#ifndef` of a macro that is now defined.
    fn is_guarded(&mut self, tokens: &[Token]) -> bool {
        let [hash, ifndef, guard, rest @ ..] = tokens else { return false };
        if hash.kind != Tok::Hash
            || &self.symbols[ifndef.text] != "ifndef"
            || self.find_macro(guard.text).is_none()
        {
            return false;
        }
        let group = match self.files.first_groups.get(&hash.span.file) {
            Some(&length) => length,
            None => self.group_length(rest),
        };
        self.files.first_groups.insert(hash.span.file, group);
        matches!(rest[group..], [_, endif, _end] if &self.symbols[endif.text] == "endif")
    }

    fn header_name(&mut self, tokens: &[Token], span: Span) -> Result<String> {
        let tokens = match tokens.first() {
            Some(first) if first.kind == Tok::Name => self.expand_alone(tokens, span)?,
            _ => tokens.to_vec(),
        };
        let length = match tokens.first().map(|first| first.kind) {
            Some(Tok::String) => Some(0),
            Some(Tok::Lt) => tokens.iter().position(|token| token.kind == Tok::Gt),
            _ => None,
        };
        let Some(last) = length else { return fail(span, "expected \"FILE\" or <FILE>") };
        let text = self.spell_expanded(&tokens[..=last], span)?;
        Ok(text[1..text.len() - 1].to_owned())
    }

    /// The header, and its name in messages.
    fn find_header(&mut self, name: &str, site: Span) -> Result<Option<(Header, String)>> {
        self.files.includes += 1;
        if self.files.includes > limits::INCLUDES {
            return past_limit(site, "the number of '#include' directives", limits::INCLUDES);
        }
        let found = match self.replayed {
            Some(earlier) => earlier
                .searches
                .get(self.files.includes - 1)
                .cloned()
                .flatten()
                .map(|(index, shown)| (Header::Replayed(index), shown)),
            None => self.search(name, site),
        };
        let includes = &mut self.output.includes;
        includes.searches.push(found.clone().map(|(header, shown)| {
            let number = *self.files.numbers.entry(header).or_insert(includes.texts.len());
            includes.texts.resize(self.files.numbers.len(), String::new());
            (number, shown)
        }));
        Ok(found)
    }

    fn search(&self, name: &str, site: Span) -> Option<(Header, String)> {
        let includer = self.sources.get(site.file).map_or("", |file| file.name());
        let beside = Path::new(includer).parent().unwrap_or(Path::new(""));
        for path in [beside.join(name), name.into()] {
            let given = self.settings.headers.iter().position(|(name, _)| Path::new(name) == path);
            if let Some(index) = given {
                return Some((Header::Given(index), path.display().to_string()));
            }
        }
        let folders = self.options.include_folders.iter().map(Path::new);
        let paths = [beside].into_iter().chain(folders).map(|folder| folder.join(name));
        let mut names = paths.map(|path| path.display().to_string());
        let found = names.find(|name| self.settings.read_files && file_named(name).is_file())?;
        Some((Header::File(file_named(&found).canonicalize().ok()?), found))
    }

    fn read_header(&self, header: &Header, shown: &str, site: Span) -> Result<String> {
        let path = match header {
            Header::Given(index) => return Ok(self.settings.headers[*index].1.clone()),
            Header::Replayed(index) => {
                return match self.replayed.and_then(|earlier| earlier.texts.get(*index)) {
                    Some(text) => Ok(text.clone()),
                    None => fatal(site, format!("the object has lost the header '{shown}'")),
                };
            }
            Header::File(path) => path,
        };
        check_size(fs::metadata(path).map_or(0, |metadata| metadata.len()), site)?;
        match fs::read(path) {
            Ok(bytes) => Ok(decode_source(&bytes).into_owned()),
            Err(error) => fatal(site, format!("cannot read '{shown}': {error}")),
        }
    }
}

/// The path that a source or an option means by `name`, which need not be UTF-8.
fn file_named(name: &str) -> PathBuf {
    #[cfg(unix)]
    let name: std::ffi::OsString =
        std::os::unix::ffi::OsStringExt::from_vec(refkern_ir::encode_source(name).into_owned());
    name.into()
}

/// The first backslash after a token that only blanks keep from the end of its line.
fn loose_splice(text: &str, tokens: &[Token]) -> Option<Span> {
    const BLANKS: [char; 2] = [' ', '\t'];
    text.match_indices('\\').find_map(|(at, _)| {
        let after = text[at + 1..].strip_prefix(BLANKS)?;
        if !after.trim_start_matches(BLANKS).starts_with('\n') {
            return None;
        }
        let end = text[..at].trim_end_matches(BLANKS).len() as u32;
        let before = tokens.binary_search_by_key(&end, |token| token.span.end).ok()?;
        Some(Span { start: at as u32, end: at as u32 + 1, ..tokens[before].span })
    })
}

fn check_size(bytes: u64, site: Span) -> Result<()> {
    if bytes > limits::FILE_BYTES as u64 {
        return past_limit(
            site,
            "the size of a source file",
            format!("{} bytes", limits::FILE_BYTES),
        );
    }
    Ok(())
}
