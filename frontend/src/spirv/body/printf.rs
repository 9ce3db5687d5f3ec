//! `printf`. The IR has no strings, so a format must be one of the module's, and the text of a `%s`
//! goes into it. Where that text is not known until the kernel runs, a loop prints it.

use refkern_ir::{Block, Expr, Op, Scalar, StmtKind, Type, Value, Values};
use spirv::Op as Code;

use super::{Body, values::retarget};
use crate::spirv::{
    binary::Id,
    constants::Folded,
    error::{Result, ensure},
    limits,
};

const CONVERSIONS: &[u8] = b"diouxXfFeEgGaAcsp%";

/// The most that the engines print for a width or a precision.
const FIELD: usize = 1 << 15;

/// A format's pieces: plain text, and conversions that take an argument.
fn pieces(mut rest: &[u8]) -> Vec<(&[u8], bool)> {
    let mut pieces = Vec::new();
    while let Some(start) = rest.iter().position(|&byte| byte == b'%')
        && let Some(length) = rest[start + 1..].iter().position(|byte| CONVERSIONS.contains(byte))
    {
        let (conversion, after) = rest[start..].split_at(length + 2);
        pieces.extend([(&rest[..start], false), (conversion, !conversion.ends_with(b"%"))]);
        rest = after;
    }
    pieces.push((rest, false));
    pieces
}

/// How a `%s` lays out its text.
struct Layout {
    width: usize,
    precision: Option<usize>,
    is_left: bool,
}

impl Layout {
    fn of(conversion: &[u8]) -> Result<Layout> {
        let text = String::from_utf8_lossy(&conversion[1..conversion.len() - 1]);
        ensure!(!text.contains('*'), "OpenCL's printf has no '*' for a width or a precision");
        let mut numbers =
            text.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty());
        let fits = numbers.all(|digits| digits.parse().is_ok_and(|number: usize| number <= FIELD));
        ensure!(fits, "a width or a precision is over the limit of {FIELD}");
        let (width, precision) = text.split_once('.').map_or((&*text, None), |(w, p)| (w, Some(p)));
        Ok(Layout {
            width: width.trim_start_matches(['-', '+', ' ', '#', '0']).parse().unwrap_or(0),
            precision: precision.map(|digits| digits.parse().unwrap_or(0)),
            is_left: width.contains('-'),
        })
    }

    /// What is printed, as part of a format.
    fn apply(&self, mut text: Vec<u8>) -> Vec<u8> {
        text.truncate(self.precision.unwrap_or(usize::MAX));
        let at = if self.is_left { text.len() } else { 0 };
        text.splice(at..at, std::iter::repeat_n(b' ', self.width.saturating_sub(text.len())));
        text.split(|&byte| byte == b'%').collect::<Vec<_>>().join(&b"%%"[..])
    }
}

impl Body<'_, '_> {
    /// The text that a pointer leads to, if that is a constant of this module.
    pub(super) fn known_text(&mut self, mut pointer: Id) -> Result<Option<Vec<u8>>> {
        use Code::*;
        let (unit, mut offset) = (self.unit, 0u64);
        for _ in 0..limits::DEPTH {
            if let Some(&Folded::Address(variable, start)) = unit.constants.get(&pointer) {
                let text = unit.text(variable, start.wrapping_add(offset));
                self.program.spend(text.as_ref().map_or(0, Vec::len))?;
                return Ok(text);
            }
            let Some(definition) = unit.index.definition(pointer) else { break };
            let (Some(op), Ok(base)) = (definition.op, definition.word(2)) else { break };
            let step = match op {
                Bitcast | CopyObject | PtrCastToGeneric | GenericCastToPtr => Some(0),
                AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain => {
                    unit.chain_offset(op, base, definition.rest(3))
                }
                _ => None,
            };
            let Some(step) = step else { break };
            (pointer, offset) = (base, offset.wrapping_add(step));
        }
        Ok(None)
    }

    /// Has `write` append code for the text that a pointer leads to. If that is not known yet, each
    /// of the module's strings that `fits` gets a branch, and any other text is absent.
    pub(super) fn with_text(
        &mut self,
        pointer: Id,
        fits: impl Fn(&[u8]) -> bool,
        write: impl Fn(&mut Self, Option<&[u8]>) -> Result<()>,
    ) -> Result<()> {
        if let Some(text) = self.known_text(pointer)? {
            return write(self, Some(&text));
        }
        let (address, label) = (self.address(pointer)?, self.b.label(""));
        let (body, ()) = self.capture(|body| {
            for &variable in &body.unit.variables {
                body.program.spend(1)?;
                let Some(text) = body.known_text(variable)?.filter(|text| fits(text)) else {
                    continue;
                };
                let own = body.address(variable)?;
                let condition = body.op(Op::Eq, &[address, own])?;
                let mut then = body.capture(|body| write(body, Some(&text)))?.0;
                then.0.extend(body.b.capture(|b| b.break_to(label)).0.0);
                body.b.push(StmtKind::If { condition, then, otherwise: Block::default() });
            }
            write(body, None)
        })?;
        self.b.push(StmtKind::Block { label, body });
        Ok(())
    }

    pub(super) fn printf(&mut self, operands: &[Id]) -> Result<Value> {
        let (&format, args) = operands.split_first().ok_or("it has no format")?;
        let fits = |text: &[u8]| {
            let conversions = pieces(text).into_iter().filter(|&(_, converts)| converts);
            conversions
                .map(|(conversion, _)| Layout::of(conversion))
                .collect::<Result<Vec<_>>>()
                .is_ok_and(|all| all.len() <= args.len())
        };
        self.with_text(format, fits, |body, text| {
            let Some(text) = text else {
                let message = "printf's format is none of the program's string literals".into();
                body.b.push(StmtKind::Trap { message });
                return Ok(());
            };
            body.print(text, args)
        })?;
        Ok(self.b.constant(0u32))
    }

    fn print(&mut self, text: &[u8], args: &[Id]) -> Result<()> {
        let (mut args, mut format, mut printed) = (args.iter(), Vec::new(), Values::new());
        for (piece, converts) in pieces(text) {
            if !converts {
                format.extend(piece);
                continue;
            }
            let (layout, &arg) =
                (Layout::of(piece)?, args.next().ok_or("its format needs more arguments")?);
            if !piece.ends_with(b"s") {
                format.extend(piece);
                printed.push(self.printable(arg)?);
            } else if let Some(text) = self.known_text(arg)? {
                self.program.spend(layout.width)?;
                format.extend(layout.apply(text));
            } else {
                self.expr(
                    Expr::Printf {
                        format: std::mem::take(&mut format).into(),
                        args: std::mem::take(&mut printed),
                    },
                    None,
                )?;
                self.print_string(arg, &layout)?;
            }
        }
        self.expr(Expr::Printf { format: format.into(), args: printed }, None).map(drop)
    }

    fn printable(&mut self, id: Id) -> Result<Value> {
        let value = self.value(id)?;
        Ok(if self.b.type_of(value) == Type::F16 {
            self.b.convert(value, Scalar::F32)
        } else {
            value
        })
    }

    fn print_string(&mut self, pointer: Id, layout: &Layout) -> Result<()> {
        let (text, b) = (self.source(pointer)?, &mut self.b);
        let (text, zero) = (retarget(b, text, Type::U8), b.constant(0u64));
        let most = b.constant(layout.precision.map_or(u64::MAX, |most| most as u64));
        let length = b.variable("length", most);
        b.for_range(zero, most, |b, index, label| {
            let operands = [b.load_at(text, index), b.constant(0u8)];
            let is_end = b.op(Op::Eq, &operands);
            b.if_then(is_end, |b| {
                b.set(length, index);
                b.break_to(label);
            });
        });
        let (length, width) = (b.get(length), b.constant(layout.width as u64));
        let spaces = b.op(Op::SubSat, &[width, length]);
        let [before, after] = if layout.is_left { [zero, spaces] } else { [spaces, zero] };
        let pad = |b: &mut refkern_ir::Builder, count| {
            b.for_range(zero, count, |b, _, _| {
                _ = b.expr(Expr::Printf { format: (*b" ").into(), args: Values::new() })
            });
        };
        pad(b, before);
        b.for_range(zero, length, |b, index, _| {
            let args = [b.load_at(text, index)][..].into();
            b.expr(Expr::Printf { format: (*b"%c").into(), args });
        });
        pad(b, after);
        Ok(())
    }
}
