//! The typed tree that the parser builds. Every conversion in it is explicit.

use cranelift_entity::{PrimaryMap, entity_impl};
use refkern_ir::{
    Among, AtomicOp, Collective, Combine, Constant, Conversion, Fold, GlobalId, ImageQuery, Op,
    Sampler, Space, Span,
};
use smallvec::SmallVec;

use super::{
    check::Unspecified,
    lex::Symbol,
    types::{Kind, Type, Types},
};
use crate::lowering::ballot::Mask;

macro_rules! ids {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        entity_impl!($name);
    )*};
}

ids!(Expr, LocalId, FunctionId, BlockId, LabelId, GotoId);

pub type Exprs = SmallVec<[Expr; 4]>;
pub type Components = SmallVec<[u8; 16]>;

/// One translation unit.
#[derive(Default)]
pub struct Unit {
    pub types: Types,
    pub nodes: PrimaryMap<Expr, Node>,
    pub locals: PrimaryMap<LocalId, Local>,
    /// Lowering keeps only those that are used, and so numbers them anew.
    pub globals: PrimaryMap<GlobalId, Global>,
    pub functions: PrimaryMap<FunctionId, Function>,
    pub blocks: PrimaryMap<BlockId, Block>,
    pub labels: PrimaryMap<LabelId, Label>,
    pub gotos: PrimaryMap<GotoId, Goto>,
    pub allows_non_uniform_groups: bool,
}

pub struct Node {
    pub kind: ExprKind,
    pub ty: Type,
    /// The operator, call or access; not the whole expression.
    pub span: Span,
    /// Where a value is wanted, an lvalue is read.
    pub is_lvalue: bool,
    pub depth: u32,
}

/// Where the IR has an expression of the same name, the meaning is the same.
pub enum ExprKind {
    Literal(u64),
    Zero,
    /// A value that nobody wrote, with the name that findings give it.
    Undefined(&'static str),
    Local(LocalId),
    Global(GlobalId),
    Deref(Expr),
    /// As `Deref`, for the memory that `vload_half` and `vstore_half` convert from and to.
    DerefHalves(Expr),
    Field(Expr, u32),
    /// Of an array, or of a vector by a computed index.
    Element(Expr, Expr),
    /// Component 3 of a 3-vector, which `.hi` and `.odd` name, reads as zero and is not written.
    Components(Expr, Components),
    AddressOf(Expr),
    Offset(Expr, Expr),
    /// The operand's value, which is no longer an lvalue. With type `void`, only its effects.
    Value(Expr),
    /// Evaluated where it is first met; later uses give the same value, or the same place.
    Once(Expr),
    Convert(Expr, Conversion),
    Bitcast(Expr),
    CastSpace {
        pointer: Expr,
        or_null: bool,
    },
    Splat(Expr),
    /// A vector of these components, or a 128-bit integer of these halves.
    Compose(Exprs),
    Op(Op, Exprs),
    /// `||` where `decided_by` is true, and `&&` where it is false; on `bool`.
    Logical {
        decided_by: bool,
        left: Expr,
        right: Expr,
    },
    Conditional {
        condition: Expr,
        then: Expr,
        otherwise: Expr,
    },
    /// The effects, in order, and then the last expression.
    Sequence(Exprs, Expr),
    /// The effects, in an order that C leaves open.
    Unsequenced(Exprs),
    Assign(Expr, Expr),
    /// Gives a part of a new object its value. It has type `void`.
    Initialize(Expr, Expr),
    Call(FunctionId, Exprs),
    /// A call through a prototype that repeats a built-in's. It is `call` if the program defines
    /// the function, and otherwise `builtin`.
    Redeclared {
        function: FunctionId,
        call: Expr,
        builtin: Expr,
    },
    Intrinsic(Intrinsic, Exprs),
    /// The statements of `({ ... })`.
    Statements(BlockId),
}

/// A built-in that is not in the op table. The operands come in the order of the IR's fields.
pub enum Intrinsic {
    Barrier,
    Fence {
        loads: bool,
        stores: bool,
    },
    WaitEvents,
    /// Of a pointer, then any value to compare, then the operand.
    Atomic(AtomicOp),
    AsyncCopy,
    Shuffle,
    Printf(Box<[u8]>),
    /// With the finding's message.
    Trap(&'static str),
    /// Prints the string that a pointer leads to.
    PrintString(StringLayout),
    /// Of the destination, the source or the byte to set, and the size.
    Bytes(ByteOp),
    Ordered(Ordered),
    Group(Group),
    /// Of two vectors of four bytes, and any accumulator.
    Dot,
    Sampler(Sampler),
    ReadImage,
    WriteImage,
    QueryImage(ImageQuery),
}

/// A built-in whose last operand is a scope. Those that are constant are literals.
#[derive(Clone, Copy, PartialEq)]
pub enum Ordered {
    /// Of the flags and the scope.
    Barrier(Among),
    /// Of the flags, the order and the scope.
    Fence,
    /// Of the object, the order and the scope.
    Load,
    TestAndSet,
    /// Of the object, a value, the order and the scope.
    Store,
    Update(AtomicOp),
    /// Of the object, a pointer to what is expected, a value, two orders and the scope.
    CompareExchange {
        is_weak: bool,
    },
}

/// A function of work-groups or sub-groups. Predicates, and answers of yes or no, are `bool`.
#[derive(Clone, Copy)]
pub enum Group {
    Collective(Among, Collective),
    /// Of the value and the size of the clusters, which is a literal if it is constant.
    ClusteredReduce(Combine),
    /// Of the value, the delta and that size.
    ClusteredRotate,
    /// Of the value and a local id.
    WorkGroupBroadcast,
    Ballot,
    InverseBallot,
    BallotBit,
    BallotCount(Fold),
    BallotFind {
        is_highest: bool,
    },
    Mask(Mask),
    /// With the number of components.
    BlockRead(u8),
    BlockWrite(u8),
}

/// The flags, width and precision of a `%s`.
#[derive(Clone, Copy)]
pub struct StringLayout {
    pub width: u32,
    pub precision: Option<u32>,
    /// The padding comes after the text.
    pub is_left: bool,
}

/// `memcpy`, `memmove` or `memset`.
#[derive(Clone, Copy, PartialEq)]
pub enum ByteOp {
    Copy,
    Move,
    Set,
}

impl ExprKind {
    pub fn operands(&self) -> Exprs {
        use ExprKind::*;
        let list = Exprs::from_slice;
        match self {
            Literal(_) | Zero | Undefined(_) | Local(_) | Global(_) | Statements(_) => Exprs::new(),
            Redeclared { call, builtin, .. } => list(&[*call, *builtin]),
            Deref(a) | Field(a, _) | Components(a, _) | AddressOf(a) | Value(a) | Once(a) => {
                list(&[*a])
            }
            CastSpace { pointer, .. } => list(&[*pointer]),
            DerefHalves(a) | Convert(a, _) | Bitcast(a) | Splat(a) => list(&[*a]),
            Element(a, b) | Offset(a, b) | Assign(a, b) | Initialize(a, b) => list(&[*a, *b]),
            Logical { left, right, .. } => list(&[*left, *right]),
            Conditional { condition, then, otherwise } => list(&[*condition, *then, *otherwise]),
            Sequence(effects, last) => effects.iter().chain([last]).copied().collect(),
            Compose(all) | Op(_, all) | Call(_, all) | Intrinsic(_, all) => all.clone(),
            Unsequenced(all) => all.clone(),
        }
    }
}

/// A parameter, or a variable in private or local memory.
pub struct Local {
    pub name: Symbol,
    pub ty: Type,
    pub align: u32,
    pub span: Span,
    /// The last token of the scope that declares it.
    pub scope_end: Span,
    /// It is assigned to, or its address is taken.
    pub may_change: bool,
    /// The value of a `const` with a constant initialiser, which clang lets stand as a constant.
    pub value: Option<Constant>,
    pub unspecified: Unspecified,
}

/// A constant, or a variable that is as old as its program.
pub struct Global {
    pub name: Symbol,
    pub ty: Type,
    pub align: u32,
    pub span: Span,
    /// Other translation units can name it.
    pub is_external: bool,
    /// Absent while it is only declared.
    pub value: Option<Constant>,
    pub unspecified: Unspecified,
}

impl Global {
    /// Whether it always holds its first value.
    pub fn is_fixed(&self) -> bool {
        let qualifiers = self.ty.qualifiers;
        self.ty.space() == Space::Constant || (qualifiers.is_const && !qualifiers.is_volatile)
    }
}

pub struct Function {
    pub name: Symbol,
    pub span: Span,
    pub result: Kind,
    pub params: Vec<Type>,
    pub is_kernel: bool,
    pub is_overloadable: bool,
    /// It is `static` or `inline`, and so is dropped unless something calls it.
    pub is_internal: bool,
    pub is_static: bool,
    pub required_local_size: Option<[u32; 3]>,
    pub required_sub_group_size: Option<u32>,
    /// Its size and type hints, as they were written.
    pub attributes: Vec<String>,
    pub body: Option<Body>,
}

pub struct Body {
    pub params: Vec<LocalId>,
    /// Each parameter's type as it was written, without qualifiers.
    pub type_names: Vec<String>,
    pub contracts: bool,
    pub block: BlockId,
    pub calls: Vec<FunctionId>,
    pub gotos: Vec<GotoId>,
    /// Each `case` and `default` label, with the body of its `switch`.
    pub cases: Vec<(BlockId, LabelId)>,
}

/// A list of statements. The body of an `if`, a loop or a `switch` is always one.
#[derive(Default)]
pub struct Block {
    pub stmts: Vec<Stmt>,
    /// The statement that holds this block.
    pub parent: Option<Position>,
    /// Compound literals, and the values of statement expressions.
    pub temporaries: Vec<LocalId>,
    pub is_expression: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Position {
    pub block: BlockId,
    pub index: usize,
}

pub struct Label {
    pub name: Symbol,
    /// Absent until it is defined.
    pub position: Option<Position>,
}

pub struct Goto {
    pub label: LabelId,
    pub position: Position,
    pub span: Span,
}

pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

pub enum StmtKind {
    Expr(Expr),
    Declare(LocalId),
    Block(BlockId),
    /// An `if` with all its `else if`s.
    If {
        arms: Vec<(Expr, BlockId)>,
        otherwise: Option<BlockId>,
    },
    Loop(Loop),
    Switch(Switch),
    Label(LabelId),
    Goto(GotoId),
    Break,
    Continue,
    Return(Option<Expr>),
}

pub struct Loop {
    /// The condition of a `while` or a `for`.
    pub before: Option<Expr>,
    pub body: BlockId,
    pub step: Option<Expr>,
    /// The condition of a `do`.
    pub after: Option<Expr>,
}

pub struct Switch {
    pub value: Expr,
    pub cases: Vec<Case>,
    pub default: Option<LabelId>,
    pub body: BlockId,
}

/// The bits of the first and last value that lead to a label; they differ in `case 1 ... 9`.
pub struct Case {
    pub first: u128,
    pub last: u128,
    pub label: LabelId,
}

impl Unit {
    /// The bits of a literal.
    pub fn literal(&self, expr: Expr) -> Option<u64> {
        if let ExprKind::Literal(bits) = self.nodes[expr].kind { Some(bits) } else { None }
    }
}
