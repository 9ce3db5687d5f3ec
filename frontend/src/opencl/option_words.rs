//! Splitting the text of build options, as the clang-based drivers do.
//!
//! White space ends a word unless it lies within double quotes, which are removed. Single quotes
//! and backslashes are ordinary characters, so `-DEND='\n'` defines a character constant. Drivers
//! differ on a backslash before a double quote or a space; as on Intel's, it escapes either here.

use std::ops::Range;

/// One option: a flag, and the value of `-D`, `-U` or `-I`.
pub struct Written<'a> {
    /// As it was written.
    pub text: &'a str,
    pub flag: String,
    pub value: Option<String>,
}

struct Word {
    text: String,
    range: Range<usize>,
}

/// The options, and whether the text ends within quotes.
pub fn split(text: &str) -> (Vec<Written<'_>>, bool) {
    let (words, is_open) = words(text);
    let (mut words, mut options) = (words.into_iter(), Vec::new());
    while let Some(Word { text: mut flag, mut range }) = words.next() {
        let mut value = None;
        if matches!(flag.get(..2), Some("-D" | "-U" | "-I")) {
            if flag.len() > 2 {
                value = Some(flag.split_off(2));
            } else if let Some(next) = words.next() {
                (value, range.end) = (Some(next.text), next.range.end);
            }
        }
        options.push(Written { text: &text[range], flag, value });
    }
    (options, is_open)
}

fn words(text: &str) -> (Vec<Word>, bool) {
    let (mut words, mut current, mut is_quoted) = (Vec::new(), None, false);
    let mut characters = text.char_indices().peekable();
    while let Some((at, character)) = characters.next() {
        if character.is_ascii_whitespace() && !is_quoted {
            words.extend(current.take());
            continue;
        }
        let word = current.get_or_insert(Word { text: String::new(), range: at..at });
        match (character, characters.peek()) {
            ('"', _) => is_quoted = !is_quoted,
            ('\\', Some(&(_, escaped @ ('"' | ' ')))) => {
                word.text.push(escaped);
                characters.next();
            }
            ('\\', Some((_, '\\'))) => {
                word.text.push_str(r"\\");
                characters.next();
            }
            _ => word.text.push(character),
        }
        word.range.end = characters.peek().map_or(text.len(), |&(next, _)| next);
    }
    words.extend(current);
    (words, is_quoted)
}

/// Each build option as it was written, with its value. Joined by spaces, they mean the same.
///
/// ```
/// let options = refkern_frontend::split_options(r#"-w  -D END='\n' -I "my headers""#);
/// assert_eq!(options, ["-w", r"-D END='\n'", r#"-I "my headers""#]);
/// ```
pub fn split_options(options: &str) -> Vec<&str> {
    split(options).0.into_iter().map(|option| option.text).collect()
}

/// The build options other than `-D`, `-U` and `-I`.
pub fn option_flags(options: &str) -> Vec<String> {
    let flags = split(options).0.into_iter().filter(|option| option.value.is_none());
    flags.map(|option| option.flag).collect()
}
