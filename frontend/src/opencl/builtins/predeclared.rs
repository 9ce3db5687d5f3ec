//! The types and the enumerators that OpenCL C 2.0 added. In 1.x a program may use their names for
//! its own.

use refkern_ir::{MemoryOrder, MemoryScope, Scalar};

use crate::opencl::{
    check::Checker,
    language::{ALL_DEVICES_SCOPE, CORE, DEVICE_SCOPE, Language, Needs, SEQ_CST, SUB_GROUPS},
    types::{Kind, builtin_typedef},
};

/// The values of `memory_order`, which are clang's. The strongest is last.
pub const ORDERS: [(u32, MemoryOrder); 5] = {
    use MemoryOrder::*;
    [(0, Relaxed), (2, Acquire), (3, Release), (4, AcqRel), (5, SeqCst)]
};

/// Likewise, those of `memory_scope`.
pub const SCOPES: [(u32, MemoryScope); 5] = {
    use MemoryScope::*;
    [(0, WorkItem), (4, SubGroup), (1, WorkGroup), (2, Device), (3, AllDevices)]
};

/// The extensions that the atomic types of 64 bits need, both together.
pub const WIDE_ATOMICS: [&str; 2] = ["cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics"];

#[derive(Clone, Copy)]
pub enum Predeclared {
    Type(Kind),
    Enumerator(u32),
}

impl Predeclared {
    pub fn from_name(name: &str) -> Option<Predeclared> {
        if let Some(rest) = name.strip_prefix("atomic_") {
            return match builtin_typedef(if rest == "flag" { "int" } else { rest })? {
                Kind::Scalar(scalar) if scalar.size() >= 4 && rest != "cl_mem_fence_flags" => {
                    Some(Predeclared::Type(Kind::Atomic(scalar)))
                }
                _ => None,
            };
        }
        let rest = name.strip_prefix("memory_")?;
        let value = match rest.split_once('_') {
            None if matches!(rest, "order" | "scope") => {
                return Some(Predeclared::Type(Kind::UINT));
            }
            Some(("order", word)) => ORDERS.iter().find(|(_, order)| order.name() == word)?.0,
            Some(("scope", "all_svm_devices")) => number_of(&SCOPES, MemoryScope::AllDevices),
            Some(("scope", word)) => SCOPES.iter().find(|(_, scope)| scope.name() == word)?.0,
            _ => return None,
        };
        Some(Predeclared::Enumerator(value))
    }

    /// What the language lacks for this name, if it is one of these.
    pub fn lack(name: &str, language: Language) -> Option<String> {
        let more: &[Needs] = match (name, Predeclared::from_name(name)?) {
            ("memory_order_seq_cst", _) => &[&[SEQ_CST]],
            ("memory_scope_sub_group", _) => &[SUB_GROUPS],
            ("memory_scope_device", _) => &[&[DEVICE_SCOPE]],
            ("memory_scope_all_devices", _) if language.version == 200 => {
                return Some("OpenCL C 3.0; in 2.0 it is 'memory_scope_all_svm_devices'".into());
            }
            ("memory_scope_all_devices" | "memory_scope_all_svm_devices", _) => {
                &[&[ALL_DEVICES_SCOPE]]
            }
            (_, Predeclared::Type(Kind::Atomic(Scalar::F64))) => {
                &[&["cl_khr_fp64"], &[WIDE_ATOMICS[0]], &[WIDE_ATOMICS[1]]]
            }
            (_, Predeclared::Type(Kind::Atomic(Scalar::I64 | Scalar::U64))) => {
                &[&[WIDE_ATOMICS[0]], &[WIDE_ATOMICS[1]]]
            }
            _ => &[],
        };
        [CORE].iter().chain(more).find_map(|needs| language.lacks(needs))
    }
}

/// The value of an order or a scope.
pub fn number_of<T: PartialEq>(values: &[(u32, T)], wanted: T) -> u32 {
    values.iter().find(|(_, meaning)| *meaning == wanted).map_or(0, |&(number, _)| number)
}

impl Checker<'_> {
    /// What this name stands for, if the language has it.
    pub fn predeclared(&self, name: &str) -> Option<Predeclared> {
        Predeclared::from_name(name).filter(|_| Predeclared::lack(name, self.language).is_none())
    }
}
