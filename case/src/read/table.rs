//! TOML tables and values that know their key and their place, so that every error names both.

use std::{fmt::Display, ops::Range};

use refkern_ir::Scalar;
use toml::de::{DeTable, DeValue};

use crate::{Error, Number, Result, element::type_name, error::Text};

/// A noun such as "argument", and which one.
type Position = (&'static str, usize);

/// A table whose keys are all known.
pub(super) struct Table<'a> {
    text: &'a Text<'a>,
    entries: &'a DeTable<'a>,
    /// The argument, the variable or the step that this table describes; `None` for the top level.
    position: Option<Position>,
    pub span: Range<usize>,
}

/// A key's value, or one element of it.
#[derive(Clone)]
pub(super) struct Item<'a> {
    text: &'a Text<'a>,
    position: Option<Position>,
    pub key: &'a str,
    pub value: &'a DeValue<'a>,
    pub span: Range<usize>,
}

fn error(
    text: &Text<'_>,
    position: Option<Position>,
    span: Option<Range<usize>>,
    cause: impl Display,
) -> Error {
    match position {
        Some((noun, position)) => text.error(span, format_args!("{noun} {position}: {cause}")),
        None => text.error(span, cause),
    }
}

/// The end of a message about the unknown `word`: the likely one, or else all of them.
pub(super) fn hint(word: &str, known: &[&str]) -> String {
    let distance = |other: &&&str| strsim::osa_distance(&word.to_lowercase(), other);
    match known.iter().min_by_key(distance).filter(|near| distance(near) <= near.len().div_ceil(4))
    {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("expected one of {}", known.join(", ")),
    }
}

impl<'a> Table<'a> {
    pub fn top(text: &'a Text<'a>, entries: &'a DeTable<'a>) -> Self {
        Table { text, entries, position: None, span: 0..0 }
    }

    pub fn error(&self, cause: impl Display) -> Error {
        error(self.text, self.position, self.position.map(|_| self.span.clone()), cause)
    }

    /// Refuses the first key that `known` lacks, with the reason that `why` gives for it.
    pub fn allow_only(&self, known: &[&str], why: impl Fn(&str) -> String) -> Result<()> {
        let strays = self.entries.keys().filter(|key| !known.contains(&key.get_ref().as_ref()));
        match strays.min_by_key(|key| key.span().start) {
            Some(key) => Err(error(self.text, self.position, Some(key.span()), why(key.get_ref()))),
            None => Ok(()),
        }
    }

    pub fn get(&self, key: &'a str) -> Option<Item<'a>> {
        let value = self.entries.get(key)?;
        let Table { text, position, .. } = *self;
        Some(Item { text, position, key, value: value.get_ref(), span: value.span() })
    }

    pub fn require(&self, key: &'a str) -> Result<Item<'a>> {
        self.get(key).ok_or_else(|| self.error(format_args!("`{key}` is missing")))
    }

    pub fn optional<T>(
        &self,
        key: &'a str,
        read: impl Fn(&Item<'a>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.get(key).as_ref().map(read).transpose()
    }

    /// The one of these keys that the table has, if any.
    pub fn one_of(&self, keys: &[&'a str]) -> Result<Option<Item<'a>>> {
        let mut given: Vec<_> = keys.iter().filter_map(|key| self.get(key)).collect();
        given.sort_by_key(|item| item.span.start);
        match &given[..] {
            [first, second, ..] => {
                Err(second.error(format_args!("cannot go with `{}`", first.key)))
            }
            _ => Ok(given.pop()),
        }
    }
}

impl<'a> Item<'a> {
    /// An error whose message is the key, then `cause`.
    pub fn error(&self, cause: impl Display) -> Error {
        error(
            self.text,
            self.position,
            Some(self.span.clone()),
            format_args!("`{}` {cause}", self.key),
        )
    }

    pub fn mistyped(&self, wanted: &str) -> Error {
        let found = self.value.type_str();
        let article = if found.starts_with(['a', 'i']) { "an" } else { "a" };
        self.error(format_args!("takes {wanted}, not {article} {found}"))
    }

    pub fn text(&self) -> Result<String> {
        self.value.as_str().map(str::to_owned).ok_or_else(|| self.mistyped("a string"))
    }

    pub fn switch(&self) -> Result<bool> {
        self.value.as_bool().ok_or_else(|| self.mistyped("true or false"))
    }

    pub fn list(&self) -> Result<impl ExactSizeIterator<Item = Item<'a>>> {
        let items = self.value.as_array().ok_or_else(|| self.mistyped("a list in [brackets]"))?;
        Ok(items.iter().map(|item| Item { value: item.get_ref(), span: item.span(), ..*self }))
    }

    /// The value whose name this string is.
    pub fn named<T: Copy>(&self, values: &[(T, &str)]) -> Result<T> {
        let (text, names) = (self.text()?, Vec::from_iter(values.iter().map(|row| row.1)));
        let found = values.iter().find(|row| row.1.eq_ignore_ascii_case(&text)).map(|row| row.0);
        found
            .ok_or_else(|| self.error(format_args!("{text:?} is unknown; {}", hint(&text, &names))))
    }

    /// This value as the table of the argument or the step at `position`.
    pub fn table(&self, position: Position) -> Result<Table<'a>> {
        let entries = self.value.as_table().ok_or_else(|| self.mistyped("tables"))?;
        Ok(Table { text: self.text, entries, position: Some(position), span: self.span.clone() })
    }

    /// This value as a table within an argument's.
    pub fn inner_table(&self, wanted: &str) -> Result<Table<'a>> {
        let entries = self.value.as_table().ok_or_else(|| self.mistyped(wanted))?;
        Ok(Table { text: self.text, entries, position: self.position, span: self.span.clone() })
    }

    pub fn number(&self) -> Result<Number> {
        let number = match self.value {
            DeValue::Integer(whole) => {
                i128::from_str_radix(whole.as_str(), whole.radix()).ok().map(Number::Integer)
            }
            DeValue::Float(digits) => {
                let in_range =
                    |value: &f64| !value.is_infinite() || digits.as_str().ends_with("inf");
                digits.as_str().parse().ok().filter(in_range).map(Number::Float)
            }
            _ => return Err(self.mistyped("a number")),
        };
        number.ok_or_else(|| self.error("holds a number too large for any type"))
    }

    /// A size, a length or a position.
    pub fn count(&self) -> Result<u64> {
        let number = self.number()?;
        let count = number.to_bits(Scalar::U64);
        count.ok_or_else(|| {
            self.error(format_args!("takes a whole number from 0 to 2^64 - 1, not {number}"))
        })
    }

    pub fn element(&self, scalar: Scalar) -> Result<u64> {
        let number = self.number()?;
        number.to_bits(scalar).ok_or_else(|| {
            self.error(format_args!("holds {number}, which does not fit {}", type_name(scalar)))
        })
    }

    pub fn elements(&self, scalar: Scalar) -> Result<Vec<u64>> {
        self.list()?.map(|item| item.element(scalar)).collect()
    }
}
