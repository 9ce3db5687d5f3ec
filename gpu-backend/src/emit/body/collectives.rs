//! Collectives, by the names that the target has for them.

use refkern_ir::{Among, Collective, Type, Value};

use super::Writer;
use crate::emit::code::Code;

impl Writer<'_> {
    pub(super) fn collective(
        &self,
        op: Collective,
        among: Among,
        result: Type,
        operands: &[Value],
    ) -> Code {
        let ty = operands.first().map_or(Type::BOOL, |&x| self.ty(x));
        let Some(mut name) = self.unit.target.collective(op, among, ty) else {
            return Code::atom(self.unit.refuse(format!("`{}.{}`", among.name(), op.name())));
        };
        match among {
            Among::WorkGroup => self.unit.leave_1_2(),
            Among::SubGroup | Among::Active => self.unit.use_sub_groups(),
        }
        if name.starts_with("intel_") {
            self.unit.enable("cl_intel_subgroups");
        }
        // The built-ins take an `int` for a `bool`, and give any other than zero for true.
        let passed = |&operand: &Value| match self.ty(operand) {
            Type::BOOL => self.value(operand).cast("int"),
            _ => self.value(operand),
        };
        let cluster = op.cluster_size().map(|size| Code::atom(format!("{size}u")));
        if (op, among) == (Collective::Broadcast, Among::WorkGroup) {
            name = self.broadcast_by_linear_id(if ty == Type::BOOL { Type::I32 } else { ty });
        }
        let call = Code::call(&name, operands.iter().map(passed).chain(cluster));
        match result {
            _ if op == Collective::Ballot => Code::call("as_ulong", [call.postfix(".xy")]),
            Type::BOOL => call.binary("!=", &Code::atom("0")),
            _ => call,
        }
    }

    fn broadcast_by_linear_id(&self, ty: Type) -> String {
        let ty = self.unit.type_name(ty);
        let body = "size_t width = get_local_size(0), height = get_local_size(1);\n\
                    return work_group_broadcast(x, id % width, id / width % height, id / width / height);";
        self.unit.helper(&format!("broadcast_{ty}"), &ty, &format!("{ty} x, uint id"), body)
    }
}
