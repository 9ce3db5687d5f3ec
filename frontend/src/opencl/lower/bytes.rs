//! The built-ins that become loops over bytes: `memcpy` and its kin, and `printf`'s `%s`.

use refkern_ir::{self as ir, Access, Op, Scalar, Span, StmtKind, Value, VariableId};

use super::body::{BodyLowering, Exit};
use crate::opencl::{
    report::Result,
    tree::{ByteOp, Expr, StringLayout},
};

impl BodyLowering<'_, '_> {
    /// `args` are the destination, the source or the byte to set, and the size.
    pub fn write_bytes(&mut self, op: ByteOp, args: &[Expr], span: Span) -> Result<()> {
        let values = self.values(args, span)?;
        let known_size = self.unit.literal(args[2]);
        let unit_bits = known_size.map_or(0, |size| size.trailing_zeros().min(3));
        let unit = [Scalar::U8, Scalar::U16, Scalar::U32, Scalar::U64][unit_bits as usize];
        let to = self.pointer_as(values[0], unit, span);
        let source = if op == ByteOp::Set {
            let (byte, ones) = (self.convert(values[1], unit, span), unit.mask() / 0xff);
            let ones = self.constant(unit, ones, span);
            self.op(Op::Mul, &[byte, ones], span)
        } else {
            self.pointer_as(values[1], unit, span)
        };
        let mut access = Access::default();
        (access.align, access.raw) = ((unit != Scalar::U8).then_some(1), op != ByteOp::Set);
        let write = |this: &mut Self, index: Value| {
            let value =
                if op == ByteOp::Set { source } else { this.load_at(source, index, access, span) };
            let pointer = this.offset(to, index, span);
            this.emit(StmtKind::Store { pointer, value, access }, span);
        };
        let count = match known_size.map(|size| size >> unit_bits) {
            Some(1) => {
                let first = self.constant(Scalar::U64, 0, span);
                write(self, first);
                return Ok(());
            }
            Some(count) => self.constant(Scalar::U64, count, span),
            None => values[2],
        };
        if op != ByteOp::Move || self.target(to).0 != self.target(source).0 {
            return self.for_each_index(count, span, write);
        }
        let is_backward = self.op(Op::Gt, &[to, source], span);
        self.for_each_index(count, span, |this, step| {
            let complement = this.op(Op::Not, &[step], span);
            let from_end = this.op(Op::Add, &[count, complement], span);
            let index = this.op(Op::Choose, &[is_backward, from_end, step], span);
            write(this, index);
        })
    }

    pub fn print_string(&mut self, text: Expr, layout: StringLayout, span: Span) -> Result<()> {
        let text = self.value(text)?;
        let text = self.pointer_as(text, Scalar::U8, span);
        let length = self.string_length(text, layout.precision, span)?;
        let pad = |this: &mut Self, is_here: bool| {
            if !is_here || layout.width == 0 {
                return Ok(());
            }
            let width = this.constant(Scalar::U64, layout.width.into(), span);
            let spaces = this.op(Op::SubSat, &[width, length], span);
            this.for_each_index(spaces, span, |this, _| this.print(b" ", &[], span))
        };
        pad(self, !layout.is_left)?;
        self.for_each_index(length, span, |this, index| {
            let byte = this.load_at(text, index, Access::default(), span);
            let byte = this.convert(byte, Scalar::I32, span);
            this.print(b"%c", &[byte], span);
        })?;
        pad(self, layout.is_left)
    }

    fn print(&mut self, format: &[u8], args: &[Value], span: Span) {
        self.define(
            ir::Expr::Printf { format: format.into(), args: args.into() },
            ir::Type::I32,
            span,
        );
    }

    fn string_length(&mut self, text: Value, most: Option<u32>, span: Span) -> Result<Value> {
        let most = self.constant(Scalar::U64, most.map_or(u64::MAX, u64::from), span);
        let length = self.count_up(most, span, |this, index| {
            let byte = this.load_at(text, index, Access::default(), span);
            let terminator = this.constant(Scalar::U8, 0, span);
            let is_end = this.op(Op::Eq, &[byte, terminator], span);
            this.when(is_end, span, |this| this.leave(Exit::Counting, span))
        })?;
        Ok(self.get(length, span))
    }

    fn for_each_index(
        &mut self,
        count: Value,
        span: Span,
        each: impl FnOnce(&mut Self, Value),
    ) -> Result<()> {
        let round = |this: &mut Self, index| {
            each(this, index);
            Ok(())
        };
        self.count_up(count, span, round).map(drop)
    }

    /// A loop over the `u64` indices below `count`. Gives its counter.
    fn count_up(
        &mut self,
        count: Value,
        span: Span,
        round: impl FnOnce(&mut Self, Value) -> Result<()>,
    ) -> Result<VariableId> {
        let counter = self.temporary("", ir::Type::U64, span);
        let zero = self.constant(Scalar::U64, 0, span);
        self.emit(StmtKind::Set(counter, zero), span);
        self.repeat(Exit::Counting, span, |this| {
            let index = this.get(counter, span);
            let is_done = this.op(Op::Ge, &[index, count], span);
            this.when(is_done, span, |this| this.leave(Exit::Counting, span))?;
            round(this, index)?;
            let one = this.constant(Scalar::U64, 1, span);
            let next = this.op(Op::Add, &[index, one], span);
            this.emit(StmtKind::Set(counter, next), span);
            Ok(())
        })?;
        Ok(counter)
    }

    fn pointer_as(&mut self, pointer: Value, target: Scalar, span: Span) -> Value {
        let space = self.target(pointer).0;
        let ty = self.data.part.module.types.pointer(space, target);
        self.bitcast(pointer, ty, span)
    }

    fn load_at(&mut self, pointer: Value, index: Value, access: Access, span: Span) -> Value {
        let pointer = self.offset(pointer, index, span);
        self.define(ir::Expr::Load { pointer, access }, self.target(pointer).1, span)
    }
}
