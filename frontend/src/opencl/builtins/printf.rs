//! `printf`. The IR has no strings, so the text of each `%s` goes into the format.

use refkern_ir::Scalar;

use super::Call;
use crate::opencl::{
    check::Checker,
    report::{Result, fail},
    tree::{Expr, Intrinsic},
    types::Kind,
};

const CONVERSIONS: &[u8] = b"diouxXfFeEgGaAcsp%";

impl Checker<'_> {
    pub(super) fn printf(&mut self, call: Call) -> Result<Expr> {
        let [format, ref args @ ..] = *call.args else { return self.mismatch(call) };
        let text = self.printed_string(format)?;
        let (mut rest, mut args) = (&text[..], args.iter().copied());
        let (mut format, mut printed) = (Vec::new(), Vec::new());
        while let Some(start) = rest.iter().position(|&byte| byte == b'%') {
            let Some(length) = rest[start + 1..].iter().position(|b| CONVERSIONS.contains(b))
            else {
                break;
            };
            let (specification, after) = rest[start..].split_at(length + 2);
            format.extend(&rest[..start]);
            rest = after;
            if specification.contains(&b'*') {
                return fail(call.span, "OpenCL's printf has no '*' for a width or a precision");
            }
            match (specification, args.clone().next()) {
                ([.., b'%'], _) => {
                    format.extend(specification);
                    continue;
                }
                (_, None) => return fail(call.span, "printf's format needs more arguments"),
                ([b'%', layout @ .., b's'], Some(arg)) => {
                    format.extend(self.laid_out(arg, layout)?)
                }
                (_, Some(arg)) => {
                    format.extend(specification);
                    printed.push(self.printable(arg)?);
                }
            }
            args.next();
        }
        format.extend(rest);
        let unused: Vec<Expr> = args.collect();
        let result =
            self.intrinsic(Intrinsic::Printf(format.into()), &printed, Kind::INT, call.span);
        Ok(if unused.is_empty() { result } else { self.sequence(&unused, result, call.span) })
    }

    fn printed_string(&mut self, pointer: Expr) -> Result<Vec<u8>> {
        let Some(text) = self.constant_string(pointer) else {
            return fail(
                self.span(pointer),
                "printf takes only strings that are known at compile time",
            );
        };
        self.imply_elements(text.len(), self.span(pointer)).and(Ok(text))
    }

    /// What a `%s` with these flags, width and precision prints, as part of a format.
    fn laid_out(&mut self, string: Expr, layout: &[u8]) -> Result<Vec<u8>> {
        let mut text = self.printed_string(string)?;
        let layout = String::from_utf8_lossy(layout);
        let (width, precision) =
            layout.split_once('.').map_or((&*layout, None), |(w, p)| (w, Some(p)));
        text.truncate(precision.map_or(usize::MAX, |digits| digits.parse().unwrap_or(0)));
        let columns: u32 = width.trim_start_matches(['-', '+', ' ', '#']).parse().unwrap_or(0);
        let padding = (columns as usize).saturating_sub(text.len());
        self.imply_elements(padding, self.span(string))?;
        let at = if width.contains('-') { text.len() } else { 0 };
        text.splice(at..at, std::iter::repeat_n(b' ', padding));
        Ok(text.split(|&byte| byte == b'%').collect::<Vec<_>>().join(&b"%%"[..]))
    }

    /// The default promotions, but a `float` stays one: not every device has `double`.
    fn printable(&mut self, arg: Expr) -> Result<Expr> {
        match self.kind(arg) {
            Kind::Scalar(Scalar::F16) => Ok(self.numbers_as(arg, Scalar::F32)),
            Kind::Scalar(_) | Kind::Vector(..) | Kind::Pointer(_) => Ok(self.promote(arg)),
            other => {
                fail(self.span(arg), format!("printf cannot print '{}'", self.describe(other)))
            }
        }
    }
}
