//! One function in a kernel: its source, its operands and the results that it must give.
//!
//! A probe calls its function in up to three *rounds*: the arms of a branch, or the iterations of a
//! loop. Each round has its own operands and results, and its own set of active work-items.

use fastrand::Rng;
use refkern::ir::{Among, Fold, Type};

use super::{
    catalogue::{Form, Function},
    model::{self, Team, Value},
    operands,
    shape::Shape,
};
use crate::{
    builtins::name,
    table::{Column, real, size},
};

const ROUNDS: usize = 3;

/// What a work-item's *choice* `c` does.
#[derive(Clone, Copy, Debug)]
enum Flow {
    Straight,
    Branch,
    /// Some leave early, and some skip an iteration.
    Loop,
}

impl Flow {
    fn is_active(self, choice: u32, round: usize) -> bool {
        match self {
            Flow::Straight => round == 0,
            Flow::Branch => round == (choice & 1) as usize,
            Flow::Loop => round < (choice & 3) as usize && choice >> (2 + round) & 1 == 0,
        }
    }

    fn around(self, body: &str) -> String {
        match self {
            Flow::Straight => format!("uint i = 0; {body}"),
            Flow::Branch => {
                format!("if (c & 1) {{ uint i = 1; {body} }} else {{ uint i = 0; {body} }}")
            }
            Flow::Loop => format!(
                "for (uint i = 0; i < (c & 3); i++) {{ if (c >> (2 + i) & 1) continue; {body} }}"
            ),
        }
    }
}

/// The kernel's two buffers, as they grow.
#[derive(Default)]
pub struct Buffers {
    pub output: Vec<u8>,
    pub input: Vec<u8>,
}

fn add_column(buffer: &mut Vec<u8>, ty: Type, rows: usize) -> Column {
    let offset = buffer.len();
    buffer.resize((offset + rows * size(ty)).next_multiple_of(128), 0);
    Column { ty, offset }
}

fn set(buffer: &mut [u8], column: Column, row: usize, value: &[u64]) {
    let bytes = column.scalar().size() as usize;
    let cells = buffer[column.offset + row * size(column.ty)..].chunks_mut(bytes);
    cells.zip(value).for_each(|(cell, bits)| cell.copy_from_slice(&bits.to_le_bytes()[..bytes]));
}

pub struct Probe {
    pub function: Function,
    pub code: String,
    flow: Flow,
    result: Column,
    /// By round and then by global linear id.
    wanted: Vec<Option<Value>>,
}

impl Probe {
    /// With `is_portable`, the results are those of any device that deals work-items as refkern does.
    pub fn new(
        function: &Function,
        shape: Shape,
        is_portable: bool,
        buffers: &mut Buffers,
        rng: &mut Rng,
    ) -> Probe {
        let (max, items) = (shape.sub_group_size, shape.items());
        let mut function = function.clone();
        if let Form::Fold(Fold::Clustered(size), _)
        | Form::Logical(Fold::Clustered(size), _)
        | Form::Rotate(Some(size)) = &mut function.form
        {
            *size = 1 << rng.u32(..=max.ilog2());
        }
        let flow = rng.choice([Flow::Straight, Flow::Branch, Flow::Loop]).unwrap();
        let [a, b, n, keep, choices] = [function.ty, function.ty, Type::U32, Type::U8, Type::U32]
            .map(|ty| add_column(&mut buffers.input, ty, ROUNDS * items));
        let result = add_column(&mut buffers.output, function.result(), ROUNDS * items);
        let (mut wanted, mut blocks) = (vec![None; ROUNDS * items], 0);
        let is_block = matches!(function.form, Form::BlockRead | Form::BlockWrite);
        for group in &shape.groups() {
            let team_size =
                if function.among == Among::WorkGroup { group.items.len() } else { max };
            for (index, ids) in group.items.chunks(team_size).enumerate() {
                let (common, may_part) =
                    (choice(rng), function.among == Among::Active && rng.u8(..4) != 0);
                let own =
                    Vec::from_iter(ids.iter().map(|_| if may_part { choice(rng) } else { common }));
                ids.iter()
                    .zip(&own)
                    .for_each(|(&id, &c)| set(&mut buffers.input, choices, id, &[c.into()]));
                for round in 0..ROUNDS {
                    let drawn = operands::draw(&function, (ids.len(), max), is_portable, rng);
                    let members = drawn.into_iter().zip(&own);
                    let members =
                        members.map(|(x, &c)| flow.is_active(c, round).then_some(x)).collect();
                    let team = Team { shape, group, index, members };
                    for (id, operands) in team.members.iter().enumerate() {
                        let (Some(operands), row) = (operands, round * items + ids[id]) else {
                            continue;
                        };
                        wanted[row] = model::result(&function, &team, id);
                        let number = if is_block { blocks } else { operands.n.into() };
                        set(&mut buffers.input, a, row, &operands.a);
                        set(&mut buffers.input, b, row, &operands.b);
                        set(&mut buffers.input, n, row, &[number]);
                        set(&mut buffers.input, keep, row, &[wanted[row].is_some().into()]);
                    }
                    blocks += u64::from(ids.len() == max);
                }
            }
        }
        let rows = if is_block { 8 * max * blocks as usize } else { 0 };
        let scratch = add_column(&mut buffers.output, Type::U32, rows);
        let cell = |buffer, column: Column, row| {
            format!("((global {} *)({buffer} + {}))[{row}]", name(column.ty), column.offset)
        };
        let load = |variable, column: Column| {
            format!("{} {variable} = {}; ", name(column.ty), cell("in", column, "row"))
        };
        // An undefined result must have no effect.
        let body = format!(
            "size_t row = i * {items} + id; {}{}{}{} r = 0; {} if ({}) {} = r;",
            load("a", a),
            load("b", b),
            load("n", n),
            name(result.ty),
            statement(&function, &format!("&{}", cell("out", scratch, "8 * MAX * n"))),
            cell("in", keep, "row"),
            cell("out", result, "row"),
        );
        let code =
            format!("{{ uint c = {}; {} }}\n", cell("in", choices, "id"), flow.around(&body));
        Probe { function, code, flow, result, wanted }
    }

    /// How many of its results are defined.
    pub fn results(&self) -> usize {
        self.wanted.iter().flatten().count()
    }

    /// The first result that is wrong. NaNs are all equal.
    pub fn complaint(&self, output: &[u8]) -> Option<String> {
        let scalar = self.result.scalar();
        let is_nan = |bits| scalar.is_float() && real(scalar, bits).is_nan();
        self.wanted.iter().enumerate().find_map(|(row, wanted)| {
            let got: Value = (0..self.result.ty.components()).map(|at| self.result.get(output, row, at)).collect();
            let wanted = wanted.clone().unwrap_or_else(|| vec![0; got.len()]);
            let is_right = got.iter().zip(&wanted).all(|(&x, &y)| x == y || is_nan(x) && is_nan(y));
            let Function { name: function, form, ty, .. } = &self.function;
            let items = self.wanted.len() / ROUNDS;
            (!is_right).then(|| {
                format!(
                    "{function} of {} ({form:?}, {:?}) gives work-item {} in round {} {got:x?}, not {wanted:x?}",
                    name(*ty),
                    self.flow,
                    row % items,
                    row / items,
                )
            })
        })
    }
}

/// Most go round a loop in full.
fn choice(rng: &mut Rng) -> u32 {
    rng.u32(..4).max(rng.u32(..4)) | (rng.u32(..8) & rng.u32(..8)) << 2
}

/// Sets `r` from `a`, `b` and `n`. `block` points to memory that only this sub-group uses.
fn statement(function: &Function, block: &str) -> String {
    use Form::*;
    let arguments = match function.form {
        Fold(self::Fold::Clustered(size), _) | Logical(self::Fold::Clustered(size), _) => {
            format!("a, {size}")
        }
        Fold(..) | Logical(..) | First | AllEqual | Ballot => "a".into(),
        InverseBallot | BallotCount(_) | BallotLowest | BallotHighest => "a".into(),
        Broadcast(2) => "a, n % get_local_size(0), n / get_local_size(0)".into(),
        Broadcast(3) => "a, n % get_local_size(0), n / get_local_size(0) % get_local_size(1), \
                         n / get_local_size(0) / get_local_size(1)"
            .into(),
        Broadcast(_) | Shuffle | ShuffleXor | ShuffleUp | ShuffleDown | BallotBit => "a, n".into(),
        ShuffleUpPair | ShuffleDownPair => "a, b, n".into(),
        Rotate(None) => "a, (int)n".into(),
        Rotate(Some(size)) => format!("a, (int)n, {size}"),
        Elect | Mask(_) | Query(None) => String::new(),
        Query(Some(dimension)) => dimension.to_string(),
        BlockRead | BlockWrite => return block_access(function, block),
    };
    let truth = if function.gives_truth() { " != 0" } else { "" };
    format!("r = {}({arguments}){truth};", function.name)
}

/// Passes `a` through memory, as a block one way and element by element the other.
fn block_access(function: &Function, block: &str) -> String {
    let (name, components) = (&function.name, function.ty.components());
    let each = |statement: &str| {
        let one = |at| {
            let component = if components == 1 { String::new() } else { format!(".s{at}") };
            let cell = format!("p[get_sub_group_local_id() + {at} * MAX]");
            statement.replace("COMPONENT", &component).replace("CELL", &cell)
        };
        String::from_iter((0..components).map(one))
    };
    let [write, read] = match function.form {
        Form::BlockRead => [each("CELL = aCOMPONENT; "), format!("r = {name}(p);")],
        _ => [format!("{name}(p, a);"), each("rCOMPONENT = CELL; ")],
    };
    format!(
        "if (get_sub_group_size() == MAX) {{ global uint *p = {block}; {write} \
         sub_group_barrier(CLK_GLOBAL_MEM_FENCE); {read} }}"
    )
}
