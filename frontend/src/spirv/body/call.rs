//! Calls, and the functions that a device is expected to bring.

use refkern_ir::{Builder, FunctionId, Op, Scalar, StmtKind, Type, Value};

use super::{Body, Form, Val, coerce};
use crate::spirv::{
    binary::{Id, Instruction},
    demangle,
    error::{Result, ensure, refuse},
};

/// What a failed `assert` calls, with its expression, file and line. Their bodies only record those.
const ASSERTIONS: [&str; 2] = ["__assert_fail", "__devicelib_assert_fail"];

/// The translator's stand-in for an LLVM intrinsic. Its body compares `a * b / a` with the wrong
/// factor and may divide by zero, so drivers turn it back into the intrinsic.
const CHECKED_PRODUCT: &str = "spirv.llvm_umul_with_overflow_";

/// Calls a function with each argument as its parameter's type.
pub fn call(b: &mut Builder, function: FunctionId, args: &[Value]) -> Result<Option<Value>> {
    let callee = &b.module.functions[function];
    let types: Vec<Type> = callee.params.iter().map(|param| callee.type_of(param.value)).collect();
    ensure!(
        types.len() == args.len(),
        "its arguments do not match the parameters of `{}`",
        callee.name
    );
    let args =
        args.iter().zip(types).map(|(&arg, ty)| coerce(b, arg, ty)).collect::<Result<Vec<_>>>()?;
    Ok(b.call(function, &args))
}

impl Body<'_, '_> {
    pub(super) fn function_call(&mut self, instruction: Instruction) -> Result<()> {
        let (id, ids, index) = (instruction.word(2)?, instruction.rest(3), self.unit.index);
        let name = index.linkages.get(&id).map(|(name, _)| name.clone()).or_else(|| index.name(id));
        let ty = self.result_type(instruction)?;
        let result = match self.program.resolve((self.number, id)) {
            _ if name.as_ref().is_some_and(|name| name.starts_with(CHECKED_PRODUCT)) => {
                Some(self.checked_product(instruction)?)
            }
            _ if name.is_some_and(|name| ASSERTIONS.contains(&&*name)) => {
                self.fail_assertion(instruction.take(3)?)?;
                None
            }
            Ok(item) => {
                let mut args = ids.iter().map(|&id| self.value(id)).collect::<Result<Vec<_>>>()?;
                let place = self.users_place();
                let callee = self.program.callee(self.b.module, item, place)?;
                self.program.spend(callee.handed.len())?;
                for &variable in callee.handed.iter() {
                    let form = self.handed_variable(variable)?;
                    args.push(self.materialise(Val { ty, form })?);
                }
                call(&mut self.b, callee.id, &args)?
            }
            Err(name) => self.undefined_call(name, ids, ty.ir)?,
        };
        if ty.size > 0 {
            let value = coerce(&mut self.b, result.ok_or("the function returns nothing")?, ty.ir)?;
            return self.define(instruction, value);
        }
        self.bind(instruction.word(1)?, ty, Form::Bits(0));
        Ok(())
    }

    /// An unsigned product, and whether it wrapped.
    fn checked_product(&mut self, call: Instruction) -> Result<Value> {
        let [x, y] = call.take(3)?;
        let (ty, factors) = (self.get(x)?.ty, [self.number(x, false)?, self.number(y, false)?]);
        ensure!(ty.width > 0, "its factors are no integers");
        let (low, high) = (self.op(Op::Mul, &factors)?, self.op(Op::MulHi, &factors)?);
        let (mask, zero) =
            (self.b.bits(self.b.type_of(low), ty.mask()), self.b.zero(self.b.type_of(low)));
        let product = self.op(Op::And, &[low, mask])?;
        let beyond_width = self.op(Op::Xor, &[low, product])?;
        let lost = self.op(Op::Or, &[beyond_width, high])?;
        let mut wrapped = self.op(Op::Ne, &[lost, zero])?;
        if ty.len() > 0 {
            wrapped = self.b.convert(wrapped, Scalar::I8);
        }
        self.aggregate_of(self.result_type(call)?, &[product, wrapped])
    }

    /// A call of a function that no module defines.
    fn undefined_call(&mut self, name: &str, ids: &[Id], result: Type) -> Result<Option<Value>> {
        if let Some(&function) = self.program.foreign.get(name) {
            let args = ids.iter().map(|&id| self.value(id)).collect::<Result<Vec<_>>>()?;
            return call(&mut self.b, function, &args);
        }
        let family = name
            .strip_prefix("llvm.")
            .and_then(|rest| rest.rsplit_once('.'))
            .map(|(family, _)| family);
        Ok(Some(match (family.unwrap_or(name), ids) {
            (own @ ("uadd.sat" | "sadd.sat"), _) => {
                self.table_op(Op::AddSat, own.starts_with('s'), ids)?
            }
            (own @ ("usub.sat" | "ssub.sat"), _) => {
                self.table_op(Op::SubSat, own.starts_with('s'), ids)?
            }
            (
                own @ ("__devicelib_ConvertFToBF16INTEL" | "__devicelib_ConvertBF16ToFINTEL"),
                &[reference],
            ) => {
                let pointer = self.source(reference)?;
                let operand = self.load_unaligned(
                    pointer,
                    if own.contains("FToBF") { Type::F32 } else { Type::U16 },
                );
                self.convert_bfloat16(operand)?
            }
            ("llvm.trap", _) => {
                self.b.push(StmtKind::Trap { message: "a trap was reached".into() });
                return Ok(None);
            }
            _ if self.program.is_open => self.b.zero(result),
            _ => refuse!("'{}' is declared but never defined", demangle(name)),
        }))
    }

    fn fail_assertion(&mut self, [expression, file, line]: [Id; 3]) -> Result<()> {
        let place = match (self.known_text(file)?, self.known(line)?) {
            (Some(file), Some(line)) => format!(" at {}:{line}", String::from_utf8_lossy(&file)),
            (Some(file), None) => format!(" in {}", String::from_utf8_lossy(&file)),
            (None, _) => String::new(),
        };
        self.with_text(
            expression,
            |_| true,
            |body, text| {
                let message = match text.map(String::from_utf8_lossy) {
                    Some(text) => format!("the assertion `{text}`{place} failed"),
                    None => format!("an assertion{place} failed"),
                };
                body.program.spend(message.len())?;
                body.b.push(StmtKind::Trap { message: message.into() });
                Ok(())
            },
        )
    }
}
