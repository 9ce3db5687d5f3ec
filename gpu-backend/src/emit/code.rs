//! C expressions that know when they need parentheses.

use std::fmt::{self, Display};

/// C's precedence levels, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Conditional,
    Or,
    And,
    Bitwise,
    Comparison,
    Shift,
    Sum,
    Product,
    Prefix,
    Postfix,
}

/// The text of an expression.
#[derive(Clone)]
pub(super) struct Code {
    text: String,
    level: Level,
    binary: Option<Binary>,
}

/// The outermost operator of a binary expression.
#[derive(Clone)]
struct Binary {
    operator: &'static str,
    left_len: usize,
    right_is_wrapped: bool,
}

impl Code {
    fn new(text: String, level: Level) -> Code {
        Code { text, level, binary: None }
    }

    /// A name, or a literal with or without a minus sign.
    pub fn atom(text: impl Into<String>) -> Code {
        let text = text.into();
        let level = if text.starts_with('-') { Level::Prefix } else { Level::Postfix };
        Code::new(text, level)
    }

    pub fn call(function: &str, args: impl IntoIterator<Item = Code>) -> Code {
        Code::new(format!("{function}({})", list(args)), Level::Postfix)
    }

    pub fn vector(ty: &str, parts: impl IntoIterator<Item = Code>) -> Code {
        Code::new(format!("({ty})({})", list(parts)), Level::Prefix)
    }

    pub fn cast(&self, ty: &str) -> Code {
        Code::new(format!("({ty}){}", self.at(Level::Prefix)), Level::Prefix)
    }

    pub fn prefix(&self, operator: &str) -> Code {
        let would_decrement = operator == "-" && self.text.starts_with('-');
        let level = if would_decrement { Level::Postfix } else { Level::Prefix };
        Code::new(format!("{operator}{}", self.at(level)), Level::Prefix)
    }

    pub fn postfix(&self, suffix: impl Display) -> Code {
        Code::new(format!("{}{suffix}", self.at(Level::Postfix)), Level::Postfix)
    }

    pub fn index(&self, index: &Code) -> Code {
        self.postfix(format_args!("[{index}]"))
    }

    pub fn binary(&self, operator: &'static str, right: &Code) -> Code {
        use Level::*;
        // Shifts, bit operators and `&&` within `||` get the parentheses that readers expect.
        let (level, operands) = match operator {
            "*" | "/" | "%" => (Product, Prefix),
            "+" | "-" => (Sum, Product),
            "<<" | ">>" => (Shift, Prefix),
            "&" | "^" | "|" => (Bitwise, Prefix),
            "&&" => (And, Comparison),
            "||" => (Or, Comparison),
            _ => (Comparison, Shift),
        };
        let repeats = self.binary.as_ref().is_some_and(|inner| inner.operator == operator);
        let chains = matches!(level, Sum | Product) || (repeats && level != Comparison);
        let left = self.at(if chains { level } else { operands });
        let right_is_wrapped = right.level < operands;
        let binary = Some(Binary { operator, left_len: left.len(), right_is_wrapped });
        Code { text: format!("{left} {operator} {}", right.at(operands)), level, binary }
    }

    pub fn choose(&self, then: &Code, otherwise: &Code) -> Code {
        let (condition, then) = (self.at(Level::Or), then.at(Level::Or));
        Code::new(format!("{condition} ? {then} : {otherwise}"), Level::Conditional)
    }

    /// The assignment of `value` to this lvalue, in its compound form where it has one.
    pub fn assign(&self, value: &Code) -> String {
        use Level::*;
        let compound = value.binary.as_ref().filter(|binary| {
            matches!(value.level, Bitwise | Shift | Sum | Product)
                && value.text[..binary.left_len] == self.text
        });
        let Some(&Binary { operator, left_len, right_is_wrapped }) = compound else {
            return format!("{self} = {value}");
        };
        let parenthesis = usize::from(right_is_wrapped);
        let start = left_len + operator.len() + 2 + parenthesis;
        match (operator, &value.text[start..value.text.len() - parenthesis]) {
            ("+" | "-", "1" | "1u" | "1L" | "1UL") if self.level == Postfix => {
                format!("{self}{operator}{operator}")
            }
            (_, right) => format!("{self} {operator}= {right}"),
        }
    }

    fn at(&self, level: Level) -> String {
        if self.level < level { format!("({})", self.text) } else { self.text.clone() }
    }
}

impl Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// The items, with commas between them.
pub(super) fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
