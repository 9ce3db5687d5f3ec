//! The types of collectives.

use super::{ensure, typing::Typing};
use crate::{Among, Collective, Type, Value};

impl Typing<'_> {
    pub fn collective(
        &self,
        op: Collective,
        among: Among,
        operands: &[Value],
    ) -> Result<Type, String> {
        use Collective::*;
        let name = op.name();
        ensure!(op.exists(among), "there is no `{}.{name}` of this form", among.name());
        let is_sized = op.cluster_size().is_none_or(u32::is_power_of_two);
        ensure!(is_sized, "the size of a cluster must be a power of two");
        let x = match operands.first() {
            Some(&first) => self.numbers(first).and(Ok(self.ty(first)))?,
            None => Type::BOOL,
        };
        let (wanted, result): (&[Type], Type) = match op {
            Fold(_, combine) => {
                let joins = x.scalar().and_then(|scalar| combine.op(scalar).result_type(&[x, x]));
                let shown = self.types.describe(x);
                ensure!(joins.is_some(), "`{}` does not take {shown}", combine.name());
                (&[x], x)
            }
            Uniform | BroadcastFirst => (&[x], x),
            Broadcast | Shuffle | ShuffleXor | ShuffleUp | ShuffleDown => (&[x, Type::U32], x),
            ShuffleUpPair | ShuffleDownPair => (&[x, x, Type::U32], x),
            Rotate(_) => (&[x, Type::I32], x),
            Ballot => (&[Type::BOOL], Type::U64),
            Elect => (&[], Type::BOOL),
            AllEqual => (&[x], Type::BOOL),
        };
        ensure!(operands.len() == wanted.len(), "`{name}` takes {} operands", wanted.len());
        for (&operand, &ty) in operands.iter().zip(wanted) {
            self.expect(operand, ty, "the operand")?;
        }
        Ok(result)
    }
}
