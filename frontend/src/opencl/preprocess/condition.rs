//! The expression of an `#if`.

use refkern_ir::{Scalar, Span, with_stack};

use super::Preprocessor;
use crate::opencl::{
    lex::{Symbols, Tok, Token, literal},
    limits,
    report::{Result, fail, past_limit},
};

impl Preprocessor<'_> {
    pub(super) fn condition(&mut self, line: &[Token], span: Span) -> Result<bool> {
        self.in_condition = true;
        let tokens = self.expand_alone(line, span);
        self.in_condition = false;
        self.note_condition(tokens.as_deref().unwrap_or(line));
        let end = Token::end(line.last().map_or(span, |last| last.span));
        let mut reader = Reader { rest: &tokens?, end, symbols: self.symbols, depth: 0 };
        let value = reader.comma(true)?;
        match reader.rest.first() {
            Some(extra) => fail(extra.span, "expected an operator or the end of the line"),
            None => Ok(value.bits != 0),
        }
    }
}

#[derive(Clone, Copy)]
struct Number {
    bits: u64,
    is_unsigned: bool,
}

impl From<bool> for Number {
    fn from(holds: bool) -> Number {
        Number { bits: holds.into(), is_unsigned: false }
    }
}

/// Each rule takes `is_live`, which is false in an operand that C does not evaluate.
struct Reader<'a> {
    rest: &'a [Token],
    end: Token,
    symbols: &'a Symbols,
    depth: usize,
}

impl Reader<'_> {
    fn peek(&self) -> Token {
        self.rest.first().copied().unwrap_or(self.end)
    }

    fn next(&mut self) -> Token {
        self.rest.split_off_first().copied().unwrap_or(self.end)
    }

    fn expect(&mut self, kind: Tok) -> Result<()> {
        match self.next() {
            token if token.kind == kind => Ok(()),
            token => fail(token.span, format!("expected '{}'", kind.spelling())),
        }
    }

    fn nested(
        &mut self,
        rule: fn(&mut Self, bool) -> Result<Number>,
        is_live: bool,
    ) -> Result<Number> {
        if self.depth >= limits::NESTING {
            return past_limit(self.peek().span, "nesting", limits::NESTING);
        }
        self.depth += 1;
        let value = with_stack(|| rule(self, is_live));
        self.depth -= 1;
        value
    }

    fn comma(&mut self, is_live: bool) -> Result<Number> {
        loop {
            let value = self.conditional(is_live)?;
            if self.peek().kind != Tok::Comma {
                return Ok(value);
            }
            self.next();
        }
    }

    fn conditional(&mut self, is_live: bool) -> Result<Number> {
        let test = self.binary(1, is_live)?;
        if self.peek().kind != Tok::Question {
            return Ok(test);
        }
        self.next();
        let then = self.nested(Self::comma, is_live && test.bits != 0)?;
        self.expect(Tok::Colon)?;
        let otherwise = self.nested(Self::conditional, is_live && test.bits == 0)?;
        let bits = if test.bits != 0 { then.bits } else { otherwise.bits };
        Ok(Number { bits, is_unsigned: then.is_unsigned || otherwise.is_unsigned })
    }

    fn binary(&mut self, loosest: u8, is_live: bool) -> Result<Number> {
        let mut left = self.unary(is_live)?;
        while let Some(precedence) = self.peek().kind.precedence().filter(|&p| p >= loosest) {
            let operator = self.next();
            let is_decided = operator.kind == if left.bits == 0 { Tok::AndAnd } else { Tok::OrOr };
            let right = self.binary(precedence + 1, is_live && !is_decided)?;
            if is_live && right.bits == 0 && matches!(operator.kind, Tok::Slash | Tok::Percent) {
                return fail(operator.span, "division by zero in '#if'");
            }
            left = apply(operator.kind, left, right);
        }
        Ok(left)
    }

    fn unary(&mut self, is_live: bool) -> Result<Number> {
        let token = self.next();
        let text = &self.symbols[token.text];
        Ok(match token.kind {
            Tok::Name => (text == "true").into(),
            Tok::Character => {
                Number { bits: literal::character(text, token.span)? as u64, is_unsigned: false }
            }
            Tok::Number => match literal::number(text, Scalar::F64, token.span)? {
                (scalar, _) if scalar.is_float() => {
                    return fail(token.span, "'#if' takes only integers");
                }
                (_, bits) => {
                    Number { bits, is_unsigned: text.contains(['u', 'U']) || bits >> 63 == 1 }
                }
            },
            Tok::LParen => {
                let inner = self.nested(Self::comma, is_live)?;
                self.expect(Tok::RParen)?;
                inner
            }
            Tok::Plus | Tok::Minus | Tok::Tilde | Tok::Bang => {
                let operand = self.nested(Self::unary, is_live)?;
                match token.kind {
                    Tok::Minus => Number { bits: operand.bits.wrapping_neg(), ..operand },
                    Tok::Tilde => Number { bits: !operand.bits, ..operand },
                    Tok::Bang => (operand.bits == 0).into(),
                    _ => operand,
                }
            }
            _ => return fail(token.span, "expected a value in '#if'"),
        })
    }
}

fn apply(operator: Tok, left: Number, right: Number) -> Number {
    let is_shift = matches!(operator, Tok::Shl | Tok::Shr);
    let is_unsigned = left.is_unsigned || (right.is_unsigned && !is_shift);
    let widen = |bits: u64| if is_unsigned { i128::from(bits) } else { i128::from(bits as i64) };
    let (x, y) = (widen(left.bits), widen(right.bits));
    let value = match operator {
        Tok::Plus => x + y,
        Tok::Minus => x - y,
        Tok::Star => x.wrapping_mul(y),
        Tok::Slash => x.checked_div(y).unwrap_or(0),
        Tok::Percent => x.checked_rem(y).unwrap_or(0),
        Tok::Shl => x << right.bits.min(64),
        Tok::Shr => x >> right.bits.min(64),
        Tok::Amp => x & y,
        Tok::Pipe => x | y,
        Tok::Caret => x ^ y,
        Tok::Lt => return (x < y).into(),
        Tok::Gt => return (x > y).into(),
        Tok::Le => return (x <= y).into(),
        Tok::Ge => return (x >= y).into(),
        Tok::Eq => return (x == y).into(),
        Tok::Ne => return (x != y).into(),
        Tok::AndAnd => return (x != 0 && y != 0).into(),
        _ => return (x != 0 || y != 0).into(),
    };
    Number { bits: value as u64, is_unsigned }
}
