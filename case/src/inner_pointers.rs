//! Pointers that a kernel gets inside a value, as SYCL's kernels get those that a lambda captures.
//!
//! The kernel is given a parameter for each, and puts them in their places first. So they need no
//! fixed addresses, and work on every device.

use refkern_ir::{
    Access, Expr, Function, Module, Param, Space, Span, Stmt, StmtKind, Type, Types, Value,
    Variable,
};

use crate::{Arg, Case, Loaded, Result, bytes_of};

const POINTER_BYTES: u64 = 8;

impl Case {
    /// The position of each such pointer, with that of its value and its first byte there.
    pub(crate) fn inner_pointers(&self) -> impl Iterator<Item = (usize, (usize, u64))> {
        self.buffers().filter_map(|(position, buffer)| Some((position, buffer.inside?)))
    }

    pub(crate) fn check_inner_pointers(&self) -> Result<()> {
        let own_count = self.args.len() - self.inner_pointers().count();
        for (position, (holder, byte)) in self.inner_pointers() {
            let cause = match self.args.get(holder) {
                _ if !self.steps.is_empty() => "cannot go with steps".to_owned(),
                _ if position < own_count => {
                    "is for what follows the kernel's arguments".to_owned()
                }
                Some(Arg::Value(scalar, elements)) => {
                    let size = elements.len() as u64 * u64::from(scalar.size());
                    if byte.is_multiple_of(POINTER_BYTES)
                        && size.saturating_sub(byte) >= POINTER_BYTES
                    {
                        continue;
                    }
                    format!("names byte {byte}, where no aligned pointer fits in {size} bytes")
                }
                _ => format!("names argument {holder}, which is no value"),
            };
            return Err(self.arg_error(position, format_args!("`inside` {cause}")));
        }
        Ok(())
    }

    /// Gives the kernel of this name a parameter for each inner pointer.
    pub(crate) fn pass_inner_pointers(&self, module: &mut Module, name: &str) -> Result<()> {
        self.check_inner_pointers()?;
        let Some(id) = module.kernel(name) else { return Ok(()) };
        let (kernel, types) = (&mut module.functions[id], &mut module.types);
        for (position, (holder, byte)) in self.inner_pointers() {
            let ty = kernel.params.get(holder).map(|param| kernel.type_of(param.value));
            let has_room =
                |ty| types.pointee(ty).is_none() && byte + POINTER_BYTES <= types.size(ty);
            if kernel.params.len() != position || !ty.is_some_and(has_room) {
                let cause = format!("`inside` does not fit the parameters of kernel `{name}`");
                return Err(self.arg_error(position, cause));
            }
            Prologue { kernel, types, statements: Vec::new() }.put_pointer(holder, byte);
        }
        Ok(())
    }
}

impl Loaded<'_> {
    /// Puts the inner pointers in their values, if the kernel is its own module's and so has no
    /// parameters for them.
    pub(crate) fn put_addresses(&mut self) -> Result<()> {
        let (case, count) = (self.case, self.case.inner_pointers().count());
        if count == 0 || self.kernel.program().spirv().is_none() {
            return Ok(());
        }
        case.check_inner_pointers()?;
        let mut values = std::collections::BTreeMap::new();
        for (position, (holder, byte)) in case.inner_pointers() {
            let (Arg::Value(scalar, elements), Arg::Buffer(buffer)) =
                (&case.args[holder], &case.args[position])
            else {
                continue;
            };
            let memory = self.memory(position)?.clone();
            let start =
                memory.address().ok_or_else(|| case.arg_error(position, "it has no address"))?;
            let address = start + if buffer.is_alias() { 0 } else { buffer.pointer_offset() };
            let bytes =
                values.entry(holder).or_insert_with(|| bytes_of(*scalar, elements.iter().copied()));
            bytes[byte as usize..][..POINTER_BYTES as usize]
                .copy_from_slice(&address.to_le_bytes());
            self.reached.push(memory);
        }
        values
            .into_iter()
            .for_each(|(at, bytes)| self.args[at] = refkern_runtime::Arg::bytes(&bytes));
        self.args.truncate(self.args.len() - count);
        Ok(())
    }
}

struct Prologue<'a> {
    kernel: &'a mut Function,
    types: &'a mut Types,
    statements: Vec<StmtKind>,
}

impl Prologue<'_> {
    fn value(&mut self, ty: Type, expr: Expr) -> Value {
        let value = self.kernel.new_value(ty);
        self.statements.push(StmtKind::Let(value, expr));
        value
    }

    fn private_pointer(&mut self, pointee: Type, expr: Expr) -> Value {
        let ty = self.types.pointer(Space::Private, pointee);
        self.value(ty, expr)
    }

    fn put_pointer(mut self, holder: usize, byte: u64) {
        let whole = self.kernel.params[holder].value;
        let (ty, info) = (self.kernel.type_of(whole), self.kernel.values[whole].clone());
        let given = self.kernel.values.push(info);
        let pointer = self.kernel.new_value(self.types.pointer(Space::Global, Type::U8));
        self.kernel.params[holder].value = given;
        self.kernel.params.push(Param::new(pointer));

        let mut variable = Variable::new("", ty, Space::Private);
        variable.align = POINTER_BYTES as u32;
        let copy = self.kernel.variables.push(variable);
        self.statements.extend([StmtKind::Declare(copy), StmtKind::Set(copy, given)]);
        let start = self.private_pointer(ty, Expr::Address(copy));
        let words = self.private_pointer(Type::U64, Expr::Bitcast(start));
        let index = self.value(Type::U64, Expr::Const(byte / POINTER_BYTES));
        let place = self.private_pointer(Type::U64, Expr::Offset { pointer: words, index });
        let address = self.value(Type::U64, Expr::Bitcast(pointer));
        self.statements.extend([
            StmtKind::Store { pointer: place, value: address, access: Access::default() },
            StmtKind::Let(whole, Expr::Get(copy)),
        ]);
        let statements = self.statements.into_iter().map(|kind| Stmt { kind, span: Span::NONE });
        self.kernel.body.0.splice(..0, statements);
    }
}
