//! Names in Markdown.

/// Markdown that shows `name` as it is, on one line, in a table's cell or a list's item.
pub(super) fn text(name: &str) -> String {
    let mut text = String::new();
    for (at, letter) in name.char_indices() {
        let (before, after) = (&name[..at], &name[at + letter.len_utf8()..]);
        let is_in_word =
            before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        let is_plain = match letter {
            '_' => is_in_word,
            // These can start a list or a link.
            '.' => is_in_word && !before.to_ascii_lowercase().ends_with("www"),
            '-' | '+' => at > 0,
            ')' => !before.bytes().all(|byte| byte.is_ascii_digit()),
            '(' | ',' | ';' | '/' | '=' | '\'' | '"' | '%' | '?' => true,
            _ => !letter.is_ascii_punctuation(),
        };
        if letter.is_control() || letter.is_whitespace() && (at == 0 || letter != ' ') {
            text += &format!("&#{};", u32::from(letter));
        } else if is_plain {
            text.push(letter);
        } else {
            text.extend(['\\', letter]);
        }
    }
    text
}

/// As [`text`], but set as code where that needs no escape.
pub(super) fn code(name: &str) -> String {
    let text = text(name);
    if text == name { format!("`{name}`") } else { text }
}
