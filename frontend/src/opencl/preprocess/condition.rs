//! The expression of an `#if`.

use refkern_ir::{Scalar, Span, with_stack};

use super::Preprocessor;
use crate::opencl::{
    lex::{Symbols, Tok, Token, literal},
    limits,
    report::{Result, fail, past_limit},
};

/// The bits of a condition's integers in clang's OpenCL C, and the fewest that C allows.
const WIDTHS: [u32; 2] = [128, 64];

impl Preprocessor<'_> {
    pub(super) fn condition(&mut self, line: &[Token], span: Span) -> Result<bool> {
        self.in_condition = true;
        let tokens = self.expand_alone(line, span);
        self.in_condition = false;
        self.note_condition(tokens.as_deref().unwrap_or(line));
        let (tokens, end) = (tokens?, Token::end(line.last().map_or(span, |last| last.span)));
        let [wide, narrow] = WIDTHS.map(|width| self.evaluate(&tokens, end, width));
        let holds = wide? != 0;
        if !narrow.is_ok_and(|bits| (bits != 0) == holds) {
            self.report.unportable(span, "a condition that depends on the width of its integers");
        }
        for token in tokens.iter().filter(|token| token.kind == Tok::Character) {
            if literal::has_several_bytes(&self.symbols[token.text]) {
                self.report.unportable(token.span, "a character constant of several bytes");
            }
        }
        Ok(holds)
    }

    /// Whether the tokens expand to an expression of numbers alone, whose value is a positive `int`.
    pub(super) fn is_positive_int(&mut self, line: &[Token], span: Span) -> bool {
        let Ok(tokens) = self.expand_alone(line, span) else { return false };
        let value = self.evaluate(&tokens, Token::end(span), WIDTHS[0]);
        tokens.iter().all(|token| !matches!(token.kind, Tok::Name | Tok::Comma))
            && value.is_ok_and(|bits| (1..1 << 31).contains(&bits))
    }

    fn evaluate(&self, tokens: &[Token], end: Token, width: u32) -> Result<u128> {
        let mut reader = Reader { rest: tokens, end, symbols: self.symbols, depth: 0, width };
        let value = reader.comma(true)?;
        match reader.rest.first() {
            Some(extra) => fail(extra.span, "expected an operator or the end of the line"),
            None => Ok(value.bits),
        }
    }
}

#[derive(Clone, Copy)]
struct Number {
    /// Extended from the reader's width, by the sign if there is one.
    bits: u128,
    is_unsigned: bool,
}

impl Number {
    fn wrapped(bits: u128, is_unsigned: bool, width: u32) -> Number {
        let unused = u128::BITS - width;
        let raised = bits << unused;
        let bits = if is_unsigned {
            raised >> unused
        } else {
            (raised.cast_signed() >> unused).cast_unsigned()
        };
        Number { bits, is_unsigned }
    }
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
    width: u32,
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
        Ok(Number::wrapped(bits, then.is_unsigned || otherwise.is_unsigned, self.width))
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
            left = apply(operator.kind, left, right, self.width);
        }
        Ok(left)
    }

    fn number(&self, text: &str, span: Span) -> Result<Number> {
        let bits = match literal::int128(text, span)? {
            Some((_, bits)) => bits,
            None => match literal::number(text, Scalar::F64, span)? {
                (scalar, _) if scalar.is_float() => return fail(span, "'#if' takes only integers"),
                (_, bits) => bits.into(),
            },
        };
        if bits.unbounded_shr(self.width) != 0 {
            return fail(span, "this number is too large");
        }
        Ok(Number { bits, is_unsigned: text.contains(['u', 'U']) || bits >> (self.width - 1) == 1 })
    }

    fn unary(&mut self, is_live: bool) -> Result<Number> {
        let token = self.next();
        let text = &self.symbols[token.text];
        Ok(match token.kind {
            Tok::Name => (text == "true").into(),
            Tok::Character => {
                let value = i128::from(literal::character(text, token.span)?);
                Number { bits: value.cast_unsigned(), is_unsigned: false }
            }
            Tok::Number => self.number(text, token.span)?,
            Tok::LParen => {
                let inner = self.nested(Self::comma, is_live)?;
                self.expect(Tok::RParen)?;
                inner
            }
            Tok::Plus | Tok::Minus | Tok::Tilde | Tok::Bang => {
                let operand = self.nested(Self::unary, is_live)?;
                match token.kind {
                    Tok::Minus => Number::wrapped(
                        operand.bits.wrapping_neg(),
                        operand.is_unsigned,
                        self.width,
                    ),
                    Tok::Tilde => Number::wrapped(!operand.bits, operand.is_unsigned, self.width),
                    Tok::Bang => (operand.bits == 0).into(),
                    _ => operand,
                }
            }
            _ => return fail(token.span, "expected a value in '#if'"),
        })
    }
}

fn apply(operator: Tok, left: Number, right: Number, width: u32) -> Number {
    let is_shift = matches!(operator, Tok::Shl | Tok::Shr);
    let is_unsigned = left.is_unsigned || (right.is_unsigned && !is_shift);
    let [x, y] = [left, right].map(|side| Number::wrapped(side.bits, is_unsigned, width).bits);
    let (signed_x, signed_y) = (x.cast_signed(), y.cast_signed());
    let order = if is_unsigned { x.cmp(&y) } else { signed_x.cmp(&signed_y) };
    let distance = u32::try_from(right.bits).unwrap_or(u32::MAX);
    let bits = match operator {
        Tok::Plus => x.wrapping_add(y),
        Tok::Minus => x.wrapping_sub(y),
        Tok::Star => x.wrapping_mul(y),
        Tok::Slash | Tok::Percent if y == 0 => 0,
        Tok::Slash if is_unsigned => x / y,
        Tok::Slash => signed_x.wrapping_div(signed_y).cast_unsigned(),
        Tok::Percent if is_unsigned => x % y,
        Tok::Percent => signed_x.wrapping_rem(signed_y).cast_unsigned(),
        Tok::Shl => x.unbounded_shl(distance),
        Tok::Shr if is_unsigned => x.unbounded_shr(distance),
        Tok::Shr => signed_x.unbounded_shr(distance).cast_unsigned(),
        Tok::Amp => x & y,
        Tok::Pipe => x | y,
        Tok::Caret => x ^ y,
        Tok::Lt => return order.is_lt().into(),
        Tok::Gt => return order.is_gt().into(),
        Tok::Le => return order.is_le().into(),
        Tok::Ge => return order.is_ge().into(),
        Tok::Eq => return order.is_eq().into(),
        Tok::Ne => return order.is_ne().into(),
        Tok::AndAnd => return (x != 0 && y != 0).into(),
        _ => return (x != 0 || y != 0).into(),
    };
    Number::wrapped(bits, is_unsigned, width)
}
