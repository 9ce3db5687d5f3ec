//! `printf`. The IR has no strings, so the text of a `%s` goes into the format. Where that text is
//! not known until the kernel runs, the call is split around a loop that prints it.

use refkern_ir::{Constant, Scalar, Span, with_stack};

use super::Call;
use crate::opencl::{
    check::Checker,
    lex::Symbols,
    report::{Result, fail, past_limit},
    tree::{Expr, ExprKind, Intrinsic, StringLayout},
    types::Kind,
};

const CONVERSIONS: &[u8] = b"diouxXfFeEgGaAcsp%";

/// The most that the engines print for the width or the precision of a number.
const FIELD: u32 = 1 << 15;

/// Reads what lies between the `%` and the `s`.
fn string_layout(text: &[u8]) -> StringLayout {
    let text = String::from_utf8_lossy(text);
    let (width, precision) = text.split_once('.').map_or((&*text, None), |(w, p)| (w, Some(p)));
    StringLayout {
        width: width.trim_start_matches(['-', '+', ' ', '#', '0']).parse().unwrap_or(0),
        precision: precision.map(|digits| digits.parse().unwrap_or(0)),
        is_left: width.contains('-'),
    }
}

impl Checker<'_> {
    pub(super) fn printf(&mut self, call: Call) -> Result<Expr> {
        let [format, ref given @ ..] = *call.args else { return self.mismatch(call) };
        // Every argument is evaluated before anything is printed.
        let (mut args, mut evaluated) = (Vec::new(), Vec::new());
        for &arg in given {
            if self.kind(arg).is_pointer() && self.constant(arg).is_ok() {
                args.push(arg);
            } else {
                let promoted = self.promote_for_printing(arg);
                let once = self.read_once(promoted);
                args.push(once);
                evaluated.push(once);
            }
        }
        let printed = self.print_chosen(format, &args, call.span)?;
        Ok(self.after_operands(&evaluated, printed, call.span))
    }

    /// The default promotions, but a `float` stays one: not every device has `double`. No
    /// conversion takes 128 bits, so the low half stands for those.
    fn promote_for_printing(&mut self, arg: Expr) -> Expr {
        match self.kind(arg) {
            Kind::Scalar(Scalar::F16) => self.numbers_as(arg, Scalar::F32),
            Kind::Int128 { is_signed } => {
                self.numbers_as(arg, if is_signed { Scalar::I64 } else { Scalar::U64 })
            }
            _ => self.promote(arg),
        }
    }

    /// Prints with a format that is constant, or that `?:` chooses among constants.
    fn print_chosen(&mut self, format: Expr, args: &[Expr], span: Span) -> Result<Expr> {
        if let Some(text) = self.constant_string(format) {
            self.imply_elements(text.len(), self.span(format))?;
            return self.print(&text, args, span);
        }
        let ExprKind::Conditional { condition, then, otherwise } = self.unit.nodes[format].kind
        else {
            return fail(self.span(format), "printf's format must be known at compile time");
        };
        self.extension(self.span(format), "a format that is chosen as the kernel runs");
        let then = with_stack(|| self.print_chosen(then, args, span))?;
        let otherwise = with_stack(|| self.print_chosen(otherwise, args, span))?;
        Ok(self.value(ExprKind::Conditional { condition, then, otherwise }, Kind::INT, span))
    }

    fn print(&mut self, mut rest: &[u8], args: &[Expr], span: Span) -> Result<Expr> {
        let mut args = args.iter().copied();
        let (mut earlier, mut format, mut printed) = (Vec::new(), Vec::new(), Vec::new());
        while let Some(start) = rest.iter().position(|&byte| byte == b'%') {
            let Some(length) = rest[start + 1..].iter().position(|b| CONVERSIONS.contains(b))
            else {
                break;
            };
            let (specification, after) = rest[start..].split_at(length + 2);
            format.extend(&rest[..start]);
            rest = after;
            if specification.contains(&b'*') {
                return fail(span, "OpenCL's printf has no '*' for a width or a precision");
            } else if specification.ends_with(b"%") {
                format.extend(specification);
                continue;
            }
            let Some(arg) = args.next() else {
                return fail(span, "printf's format needs more arguments");
            };
            let [b'%', layout @ .., b's'] = specification else {
                format.extend(specification);
                printed.push(self.printable(arg, specification)?);
                continue;
            };
            let layout = string_layout(layout);
            if let Some(text) = self.known_string(arg)? {
                format.extend(self.laid_out(text, layout, self.span(arg))?);
                continue;
            }
            if !format.is_empty() {
                earlier.push(self.intrinsic(
                    Intrinsic::Printf(format.into()),
                    &printed,
                    Kind::INT,
                    span,
                ));
                (format, printed) = (Vec::new(), Vec::new());
            }
            earlier.push(self.intrinsic(Intrinsic::PrintString(layout), &[arg], Kind::Void, span));
        }
        format.extend(rest);
        let last = match format.is_empty() && !earlier.is_empty() {
            true => self.zero(Kind::INT, span),
            false => self.intrinsic(Intrinsic::Printf(format.into()), &printed, Kind::INT, span),
        };
        Ok(self.sequence(&earlier, last, span))
    }

    /// The text for a `%s`, if it is known at compile time.
    fn known_string(&mut self, pointer: Expr) -> Result<Option<Vec<u8>>> {
        let span = self.span(pointer);
        if !self.kind(pointer).is_pointer() {
            return fail(
                span,
                format!("'%s' takes a string, not '{}'", self.describe_type_of(pointer)),
            );
        } else if !self.is_string_literal(pointer) {
            self.extension(span, "anything but a string literal for '%s'");
        }
        // A string with no end is read as the kernel runs, which finds the overrun.
        Ok(self.terminated_string(pointer))
    }

    pub(super) fn terminated_string(&mut self, pointer: Expr) -> Option<Vec<u8>> {
        let text = self.constant_string(pointer)?;
        let Constant::Address(id, offset) = self.constant(pointer).ok()? else { return None };
        let size = self.unit.types.size(self.unit.globals[id].ty.kind)?;
        let end = (offset as usize).checked_add(text.len())?;
        if (end as u64) < size { Some(text) } else { None }
    }

    fn is_string_literal(&self, pointer: Expr) -> bool {
        let nodes = &self.unit.nodes;
        let ExprKind::AddressOf(first) = nodes[pointer].kind else { return false };
        let ExprKind::Element(array, _) = nodes[first].kind else { return false };
        matches!(nodes[array].kind, ExprKind::Global(id) if self.unit.globals[id].name == Symbols::EMPTY)
    }

    /// What a `%s` prints, as part of a format.
    fn laid_out(&mut self, mut text: Vec<u8>, layout: StringLayout, span: Span) -> Result<Vec<u8>> {
        self.imply_elements(text.len().max(layout.width as usize), span)?;
        text.truncate(layout.precision.map_or(usize::MAX, |most| most as usize));
        let padding = (layout.width as usize).saturating_sub(text.len());
        let at = if layout.is_left { text.len() } else { 0 };
        text.splice(at..at, std::iter::repeat_n(b' ', padding));
        Ok(text.split(|&byte| byte == b'%').collect::<Vec<_>>().join(&b"%%"[..]))
    }

    fn printable(&mut self, arg: Expr, specification: &[u8]) -> Result<Expr> {
        let modifiers = String::from_utf8_lossy(specification);
        let mut numbers =
            modifiers.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty());
        if numbers.any(|digits| !digits.parse().is_ok_and(|number: u32| number <= FIELD)) {
            return past_limit(self.span(arg), "the width or precision for this argument", FIELD);
        }
        if let Some(length) =
            ["ll", "L", "j", "z", "t"].into_iter().find(|&l| modifiers.contains(l))
        {
            self.extension(self.span(arg), format_args!("the length '{length}' in a format"));
        }
        match self.kind(arg) {
            Kind::Scalar(_) | Kind::Vector(..) | Kind::Pointer(_) => Ok(arg),
            other => {
                fail(self.span(arg), format!("printf cannot print '{}'", self.describe(other)))
            }
        }
    }
}
