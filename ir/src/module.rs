//! Modules, their functions and their data.

use std::{ops::Range, sync::Arc};

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::{Block, Op, SourceVariable, Sources, Space, Span, Type, Types};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    )*};
}

ids! {
    /// Names a [`Function`] in its module.
    FunctionId "function";
    /// Names a [`Global`] in its module.
    GlobalId "global";
    /// Names a [`Variable`] in its function.
    VariableId "variable";
    /// An immutable result: a parameter, or what one statement defines.
    Value "v";
    /// Names the one loop or block of a function that carries it.
    Label "label";
}

/// A whole program.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Module {
    /// The types that the rest refers to.
    pub types: Types,
    /// Constant data, and program-scope variables.
    pub globals: PrimaryMap<GlobalId, Global>,
    /// Kernels and their helpers, in any order. No call chain returns to its start.
    pub functions: PrimaryMap<FunctionId, Function>,
    /// The text that spans point into.
    pub sources: Sources,
}

impl Module {
    /// The functions that can be launched.
    pub fn kernels(&self) -> impl Iterator<Item = (FunctionId, &Function)> {
        self.functions.iter().filter(|(_, function)| function.kernel.is_some())
    }

    /// The kernel with this name.
    pub fn kernel(&self, name: &str) -> Option<FunctionId> {
        self.kernels().find(|(_, function)| function.name == name).map(|(id, _)| id)
    }

    /// `root` and all that it calls, directly or not, once each.
    pub fn reachable(&self, root: FunctionId) -> Vec<FunctionId> {
        let mut found = vec![root];
        let mut seen = rustc_hash::FxHashSet::from_iter([root]);
        let mut next = 0;
        while let Some(function) = found.get(next).and_then(|&id| self.functions.get(id)) {
            function.body.visit(&mut |stmt| {
                if let crate::StmtKind::Call { function, .. } = stmt.kind
                    && seen.insert(function)
                {
                    found.push(function);
                }
            });
            next += 1;
        }
        found
    }

    /// The size of the variables in `space` of `root` and of all that it calls.
    pub fn variable_bytes(&self, root: FunctionId, space: Space) -> u64 {
        let functions = self.reachable(root).into_iter().filter_map(|id| self.functions.get(id));
        let variables = functions.flat_map(|function| function.variables.values());
        variables.filter(|v| v.space == space).map(|v| self.types.size(v.ty)).sum()
    }
}

/// An object that is as old as its program.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Global {
    /// For people; it may be empty or repeated.
    pub name: String,
    /// The object's type.
    pub ty: Type,
    /// `Constant`; or `Global` for a variable, which keeps its value from launch to launch.
    pub space: Space,
    /// Whether it is a variable that no kernel may write.
    pub is_read_only: bool,
    /// A power of two, where more than the type's own is asked for; otherwise 1.
    pub align: u32,
    /// The first contents.
    pub init: Constant,
    /// The bytes that another compiler may fill otherwise, as by fusing `a * b + c`, each with the
    /// expression that gives them. Like spans, they are left out of IR text.
    pub unspecified: Vec<(Range<u64>, Span)>,
    /// The declaration.
    pub span: Span,
}

impl Global {
    /// A naturally aligned constant.
    pub fn new(name: impl Into<String>, ty: Type, init: Constant) -> Global {
        Global {
            name: name.into(),
            ty,
            space: Space::Constant,
            is_read_only: false,
            align: 1,
            init,
            unspecified: Vec::new(),
            span: Span::NONE,
        }
    }
}

/// The contents of a [`Global`], or of a part of one. Bytes that it does not give are zero.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Constant {
    /// Any type.
    Zero,
    /// A scalar's bits.
    Bits(u64),
    /// The first components of a vector, elements of an array or fields of a struct.
    List(Vec<Constant>),
    /// One member of a union.
    Member(u32, Box<Constant>),
    /// A pointer, this many bytes into a global.
    Address(GlobalId, u64),
}

impl Constant {
    /// Writes the bytes of this constant of type `ty` at the start of the zeroed `bytes`.
    /// `address_of` says where each global lives. Whatever does not fit the type is left out.
    pub fn write(
        &self,
        types: &Types,
        ty: Type,
        bytes: &mut [u8],
        address_of: &dyn Fn(GlobalId) -> u64,
    ) {
        let mut put = |bits: u64| {
            let raw = bits.to_le_bytes().into_iter().take(types.size(ty) as usize);
            bytes.iter_mut().zip(raw).for_each(|(byte, new)| *byte = new);
        };
        let parts: Vec<(u32, &Constant)> = match self {
            Constant::Zero => return,
            Constant::Bits(bits) => return put(*bits),
            Constant::Address(global, at) => return put(address_of(*global).wrapping_add(*at)),
            Constant::List(items) => (0..).zip(items).collect(),
            Constant::Member(index, item) => vec![(*index, item)],
        };
        for (index, item) in parts {
            let element =
                types.element(ty).map(|e| (e, types.size(e).saturating_mul(index.into())));
            let place = element.or_else(|| types.field(ty, index).map(|f| (f.ty, f.offset.into())));
            if let Some((part, offset)) = place
                && let Some(rest) = bytes.get_mut(offset as usize..)
            {
                item.write(types, part, rest, address_of);
            }
        }
    }
}

/// A kernel or a helper.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Function {
    /// Any text. Kernels' names differ; helpers' may repeat.
    pub name: String,
    /// Present if the function can be launched. A kernel returns nothing, and its parameters are
    /// not `bool`, events, arrays, or private or generic pointers.
    pub kernel: Option<Kernel>,
    /// The parameters, in order.
    pub params: Vec<Param>,
    /// The type returned, never an array. A function that runs off its end returns zero.
    pub result: Option<Type>,
    /// Whether a device may fuse its float operations, as it may unless `FP_CONTRACT` is off for
    /// the whole function. refkern's own engines never do.
    pub contracts: bool,
    /// What else its float operations permit a device. Like spans, this is left out of IR text.
    pub fast_math: FastMath,
    /// Whether an optimiser may have moved arithmetic ahead of the branch that guards it. An
    /// overflow is then a fault only if its value has an effect.
    pub is_speculative: bool,
    /// Every value's type.
    pub values: PrimaryMap<Value, ValueInfo>,
    /// The variables.
    pub variables: PrimaryMap<VariableId, Variable>,
    /// Each label's name, which is for people and may be empty or repeated.
    pub labels: PrimaryMap<Label, String>,
    /// The code.
    pub body: Block,
    /// The loops that stand for cycles with several entries, each with the span of one entry.
    /// Nothing that synchronises may repeat in them. Like spans, they are left out of IR text.
    pub irreducible_loops: Vec<(Label, Span)>,
    /// The `bool` result of each weak compare-exchange, with the span of its atomics. A device may
    /// fail one without cause, which refkern's engines never do. They are left out of IR text too.
    pub weak_exchanges: Vec<(Value, Span)>,
    /// The function's name in the source.
    pub span: Span,
}

impl Function {
    /// Whether an op with this result may be part of assigning a bit-field, which a compiler has
    /// spelled out. It then only copies the bits that nobody wrote.
    pub fn merges_bits(&self, op: Op, result: Type) -> bool {
        self.is_speculative
            && matches!(op, Op::And | Op::Or)
            && matches!(result, Type::Scalar(scalar) if scalar.is_int())
    }

    /// An empty helper that takes and returns nothing.
    pub fn new(name: impl Into<String>) -> Function {
        Function {
            name: name.into(),
            kernel: None,
            params: Vec::new(),
            result: None,
            contracts: true,
            fast_math: FastMath::default(),
            is_speculative: false,
            values: PrimaryMap::new(),
            variables: PrimaryMap::new(),
            labels: PrimaryMap::new(),
            body: Block::default(),
            irreducible_loops: Vec::new(),
            weak_exchanges: Vec::new(),
            span: Span::NONE,
        }
    }

    /// A new value, which a parameter or a statement must then define.
    pub fn new_value(&mut self, ty: Type) -> Value {
        self.values.push(ValueInfo { ty, name: None })
    }

    /// The type of one of this function's values.
    ///
    /// # Panics
    /// If the value is not this function's.
    pub fn type_of(&self, value: Value) -> Type {
        self.values[value].ty
    }
}

/// What a function permits a device, as a build option would. refkern's own engines ignore it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FastMath {
    /// As `-cl-finite-math-only`.
    pub assumes_finite: bool,
    /// As `-cl-no-signed-zeros`.
    pub ignores_zero_signs: bool,
    /// As `-cl-unsafe-math-optimizations`.
    pub relaxed: bool,
}

/// What only a kernel has.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Kernel {
    /// The only local size that it may be launched with.
    pub required_local_size: Option<[u32; 3]>,
    /// The only sub-group size that it may be launched with: one of
    /// [`SUB_GROUP_SIZES`](crate::SUB_GROUP_SIZES).
    pub required_sub_group_size: Option<u32>,
    /// Whether the local size need not divide the global size. The last group in a dimension is then
    /// smaller.
    pub allows_non_uniform_groups: bool,
    /// Whether a private pointer from another work-item of the group leads to one's own copy of its
    /// variable, and is no fault.
    pub shares_private_pointers: bool,
}

/// A function's parameter, never an array.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Param {
    /// The value that holds the argument; its name is the parameter's.
    pub value: Value,
    /// A pointer to `const`. A hint only, since C can cast it away.
    pub is_const: bool,
    /// A `restrict` pointer. A hint only.
    pub is_restrict: bool,
    /// What debug information says of it. Like spans, this is left out of IR text.
    pub source: Option<Arc<SourceVariable>>,
}

impl Param {
    /// A parameter with no qualifiers.
    pub fn new(value: Value) -> Param {
        Param { value, is_const: false, is_restrict: false, source: None }
    }
}

/// What a function knows of a [`Value`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ValueInfo {
    /// The value's type.
    pub ty: Type,
    /// For people; it may be repeated.
    pub name: Option<Box<str>>,
}

/// A mutable object, visible from its one `Declare` statement to the end of that block.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Variable {
    /// For people; it may be empty or repeated.
    pub name: String,
    /// The object's type.
    pub ty: Type,
    /// `Private`, or `Local`. A local variable is declared in the outermost block of a kernel,
    /// and each work-group has one of it however often that kernel is called.
    pub space: Space,
    /// A power of two, where more than the type's own is asked for; otherwise 1.
    pub align: u32,
    /// The declaration.
    pub span: Span,
    /// The end of the source's block that declares it, which the IR may have merged with its parent.
    pub scope_end: Span,
    /// What debug information says of it. Like spans, this is left out of IR text.
    pub source: Option<Arc<SourceVariable>>,
}

impl Variable {
    /// A naturally aligned variable.
    pub fn new(name: impl Into<String>, ty: Type, space: Space) -> Variable {
        let (span, scope_end) = (Span::NONE, Span::NONE);
        Variable { name: name.into(), ty, space, align: 1, span, scope_end, source: None }
    }
}
