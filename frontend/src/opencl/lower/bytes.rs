//! The built-ins that become loops over bytes: `memcpy` and its kin, and `printf`'s `%s`.

use refkern_ir::{self as ir, Access, Op, Scalar, Space, Span, StmtKind, Value, VariableId};

use super::body::{BodyLowering, Exit};
use crate::opencl::{
    report::Result,
    tree::{ByteOp, Expr, ExprKind, StringLayout},
};

/// The most bytes that a `memcpy` moves as one value, which takes private memory.
const MAX_ASSIGNED_BYTES: u64 = 4096;

/// The operands of a copy or a fill, in units of one size.
#[derive(Clone, Copy)]
struct Writer {
    op: ByteOp,
    to: Value,
    /// A pointer, or the unit to fill with.
    source: Value,
    access: Access,
}

impl BodyLowering<'_, '_> {
    /// `args` are the destination, the source or the byte to set, and the size.
    pub fn write_bytes(&mut self, op: ByteOp, args: &[Expr], span: Span) -> Result<()> {
        let values = self.values(args, span)?;
        let (to, source, size) = (values[0], values[1], values[2]);
        let known_size = self.unit.literal(args[2]);
        if op != ByteOp::Set
            && let Some(size) = known_size
            && let Some(ty) = self.assigned_type(args[1], [to, source], size)
        {
            let [to, from] = [to, source].map(|end| self.pointer_as(end, ty, span));
            let access = Access::aligned(1);
            let value = self.define(ir::Expr::Load { pointer: from, access }, ty, span);
            self.emit(StmtKind::Store { pointer: to, value, access }, span);
            return Ok(());
        }
        // A pointer that is cast to bytes is no longer held to its member, so only the last byte of
        // an odd size is written alone.
        let unit_bits = known_size.map_or(1, |size| size.trailing_zeros().clamp(1, 3));
        let unit = [Scalar::U16, Scalar::U32, Scalar::U64][unit_bits as usize - 1];
        let units = self.byte_writer(op, unit, to, source, span);
        let may_overlap = op == ByteOp::Move && self.target(to).0 == self.target(source).0;
        let is_backward =
            if may_overlap { Some(self.op(Op::Gt, &[units.to, units.source], span)) } else { None };
        let one = self.constant(Scalar::U64, 1, span);
        let write_last = |this: &mut Self| {
            if known_size.is_some_and(|size| size.is_multiple_of(2)) {
                return Ok(());
            }
            let remainder = this.op(Op::And, &[size, one], span);
            let is_odd = this.op(Op::Eq, &[remainder, one], span);
            this.when(is_odd, span, |this| {
                let bytes = this.byte_writer(op, Scalar::U8, to, source, span);
                let last = this.op(Op::Sub, &[size, one], span);
                this.write_unit(bytes, last, span);
                Ok(())
            })
        };
        let count = match known_size.map(|size| size >> unit_bits) {
            Some(1) if known_size != Some(3) => {
                let first = self.constant(Scalar::U64, 0, span);
                self.write_unit(units, first, span);
                return Ok(());
            }
            Some(count) => self.constant(Scalar::U64, count, span),
            None => self.op(Op::Shr, &[size, one], span),
        };
        let Some(is_backward) = is_backward else {
            self.for_each_index(count, span, |this, index| this.write_unit(units, index, span))?;
            return write_last(self);
        };
        self.when(is_backward, span, write_last)?;
        self.for_each_index(count, span, |this, step| {
            let complement = this.op(Op::Not, &[step], span);
            let from_end = this.op(Op::Add, &[count, complement], span);
            let index = this.op(Op::Choose, &[is_backward, from_end, step], span);
            this.write_unit(units, index, span);
        })?;
        let is_forward = self.op(Op::Not, &[is_backward], span);
        self.when(is_forward, span, write_last)
    }

    fn byte_writer(
        &mut self,
        op: ByteOp,
        unit: Scalar,
        to: Value,
        source: Value,
        span: Span,
    ) -> Writer {
        let to = self.pointer_as(to, unit, span);
        let source = if op == ByteOp::Set {
            let (byte, ones) = (self.convert(source, unit, span), unit.mask() / 0xff);
            let ones = self.constant(unit, ones, span);
            self.op(Op::Mul, &[byte, ones], span)
        } else {
            self.pointer_as(source, unit, span)
        };
        let mut access = Access::default();
        (access.align, access.raw) = ((unit != Scalar::U8).then_some(1), op != ByteOp::Set);
        Writer { op, to, source, access }
    }

    fn write_unit(&mut self, Writer { op, to, source, access }: Writer, index: Value, span: Span) {
        let value =
            if op == ByteOp::Set { source } else { self.load_at(source, index, access, span) };
        let pointer = self.offset(to, index, span);
        self.emit(StmtKind::Store { pointer, value, access }, span);
    }

    /// The type that a copy from private memory assigns, where the checks need to know it: a whole
    /// variable must not reach global memory unwritten, and pointers keep their objects.
    fn assigned_type(
        &mut self,
        source: Expr,
        [to, from]: [Value; 2],
        size: u64,
    ) -> Option<ir::Type> {
        let (Space::Private, element) = self.target(from) else { return None };
        let is_variable = matches!(self.unit.nodes[source].kind, ExprKind::AddressOf(place)
            if matches!(self.unit.nodes[place].kind, ExprKind::Local(_)));
        // The IR's structs are not laid out yet.
        let target = self.unit.types.target(self.unit.nodes[source].ty.kind)?;
        let each = self.unit.types.size(target.kind)?;
        let (space, types) = (self.target(to).0, &mut self.data.part.module.types);
        let needs_type = match space {
            Space::Global => is_variable && size == each && element != ir::Type::BOOL,
            Space::Private | Space::Generic => element.scalar().is_none() && !element.is_opaque(),
            _ => false,
        };
        let is_whole = size.is_multiple_of(each) && element.components() != 3;
        if !needs_type || !is_whole || !(1..=MAX_ASSIGNED_BYTES).contains(&size) {
            return None;
        }
        // A cast to a struct would free the destination from its array member.
        let is_single = size == each && !matches!(element, ir::Type::Struct(_));
        Some(if is_single { element } else { types.array(element, (size / each) as u32) })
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

    fn pointer_as(&mut self, pointer: Value, target: impl Into<ir::Type>, span: Span) -> Value {
        let space = self.target(pointer).0;
        let ty = self.data.part.module.types.pointer(space, target);
        self.bitcast(pointer, ty, span)
    }

    fn load_at(&mut self, pointer: Value, index: Value, access: Access, span: Span) -> Value {
        let pointer = self.offset(pointer, index, span);
        self.define(ir::Expr::Load { pointer, access }, self.target(pointer).1, span)
    }
}
