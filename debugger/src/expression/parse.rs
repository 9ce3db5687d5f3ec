//! Reading an expression.

use refkern_ir::Scalar;

use super::{Expression, Number, Tree};
use crate::Result;

/// It bounds how deep an expression nests.
const LONGEST: usize = 400;

/// From the loosest to the tightest.
const LEVELS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<=", ">=", "<", ">"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];
const PAIRS: [&str; 10] = ["||", "&&", "==", "!=", "<=", ">=", "<<", ">>", "->", ".."];

impl Expression {
    pub fn parse(text: &str) -> Result<Expression> {
        let text = text.trim();
        if text.len() > LONGEST {
            return Err(format!("an expression has at most {LONGEST} characters"));
        }
        let mut parser = Parser { rest: text };
        let tree = parser.binary(0)?;
        parser.expect("")?;
        Ok(Expression { text: text.to_owned(), tree })
    }
}

struct Parser<'a> {
    rest: &'a str,
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

impl<'a> Parser<'a> {
    /// The next token, which is empty at the end.
    fn peek(&self) -> &'a str {
        let rest = self.rest;
        let length = match rest.chars().next() {
            None => 0,
            Some('0'..='9') => {
                let is_hex = rest.starts_with("0x");
                let goes_on = |&(at, c): &(usize, char)| match c {
                    '.' => !rest[at..].starts_with(".."),
                    '+' | '-' => !is_hex && rest[..at].ends_with(['e', 'E']),
                    _ => is_in_name(c),
                };
                rest.char_indices().find(|own| !goes_on(own)).map_or(rest.len(), |(at, _)| at)
            }
            Some(c) if is_in_name(c) => rest.find(|c| !is_in_name(c)).unwrap_or(rest.len()),
            Some(_) if PAIRS.iter().any(|pair| rest.starts_with(pair)) => 2,
            Some(c) => c.len_utf8(),
        };
        &rest[..length]
    }

    fn next(&mut self) -> &'a str {
        let token = self.peek();
        self.rest = self.rest[token.len()..].trim_start();
        token
    }

    fn eat(&mut self, tokens: &[&'static str]) -> Option<&'static str> {
        let found = tokens.iter().copied().find(|&token| token == self.peek())?;
        self.next();
        Some(found)
    }

    fn expect(&mut self, token: &'static str) -> Result<()> {
        let wanted = if token.is_empty() { "the end".to_owned() } else { format!("`{token}`") };
        self.eat(&[token]).map(drop).ok_or_else(|| self.unexpected(&wanted))
    }

    fn unexpected(&self, wanted: &str) -> String {
        match self.peek() {
            "" => format!("expected {wanted}"),
            token => format!("expected {wanted}, not `{token}`"),
        }
    }

    fn binary(&mut self, level: usize) -> Result<Tree> {
        let mut tree = self.unary()?;
        while let Some((own, operator)) =
            (level..LEVELS.len()).find_map(|own| Some((own, self.eat(LEVELS[own])?)))
        {
            tree = Tree::Binary(operator, Box::new([tree, self.binary(own + 1)?]));
        }
        Ok(tree)
    }

    fn unary(&mut self) -> Result<Tree> {
        if let Some(operator) = self.eat(&["-", "!", "~", "*", "&"]) {
            return Ok(Tree::Unary(operator, Box::new(self.unary()?)));
        }
        let mut tree = self.primary()?;
        while let Some(operator) = self.eat(&["[", ".", "->"]) {
            if operator != "[" {
                tree = Tree::Member(Box::new(tree), self.name()?);
                continue;
            }
            let index = self.binary(0)?;
            tree = match self.eat(&[".."]) {
                Some(_) => Tree::Slice(Box::new(tree), Box::new([index, self.binary(0)?])),
                None => Tree::Index(Box::new(tree), Box::new(index)),
            };
            self.expect("]")?;
        }
        Ok(tree)
    }

    fn name(&mut self) -> Result<String> {
        match self.peek().starts_with(is_in_name) {
            true => Ok(self.next().to_owned()),
            false => Err(self.unexpected("a name or a number")),
        }
    }

    fn primary(&mut self) -> Result<Tree> {
        if self.eat(&["("]).is_some() {
            let inner = self.binary(0)?;
            return self.expect(")").map(|()| inner);
        }
        let word = self.name()?;
        if word.starts_with(|c: char| c.is_ascii_digit()) {
            return literal(&word)
                .map(Tree::Number)
                .ok_or_else(|| format!("`{word}` is no number"));
        }
        if let Ok(truth) = word.parse::<bool>() {
            return Ok(Tree::Number(Number::truth(truth)));
        }
        if self.eat(&["("]).is_none() {
            return Ok(Tree::Name(word));
        }
        let dimension = if self.peek() == ")" { None } else { Some(Box::new(self.binary(0)?)) };
        self.expect(")").map(|()| Tree::Call(word, dimension))
    }
}

fn literal(word: &str) -> Option<Number> {
    let word = word.to_ascii_lowercase();
    let digits = word.trim_end_matches(['u', 'l']);
    let (whole, is_decimal) = match digits.strip_prefix("0x") {
        Some(hex) => (u64::from_str_radix(hex, 16).ok(), false),
        None if digits.starts_with('0') => (u64::from_str_radix(digits, 8).ok(), false),
        None => (digits.parse().ok(), true),
    };
    let Some(whole) = whole else {
        return Some(match word.strip_suffix('f') {
            Some(single) => Number::new(Scalar::F32, single.parse::<f32>().ok()?.to_bits().into()),
            None => Number::new(Scalar::F64, word.parse::<f64>().ok()?.to_bits()),
        });
    };
    let (is_unsigned, is_long) = (word.contains('u'), word.contains('l'));
    let fits = |scalar: &Scalar| {
        let is_allowed = if scalar.is_signed() { !is_unsigned } else { is_unsigned || !is_decimal };
        is_allowed
            && (scalar.size() == 8 || !is_long)
            && whole <= scalar.mask() >> u32::from(scalar.is_signed())
    };
    let scalar = [Scalar::I32, Scalar::U32, Scalar::I64].into_iter().find(fits);
    Some(Number::new(scalar.unwrap_or(Scalar::U64), whole))
}
