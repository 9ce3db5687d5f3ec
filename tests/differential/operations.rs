//! Every op, conversion, bitcast and shuffle of the IR at every type: JIT against interpreter.
//! What the JIT generates depends on how each operand differs between a gang's lanes.

use fastrand::Rng;
use refkern::{
    Program,
    ir::{Builder, Class, Conversion, Expr, Module, Op, Rounding, Scalar, Space, Type, Value},
};

use crate::{
    each, engines,
    table::{self, Column, Domain, ROW, Table},
    tries_everything,
};

const COMPONENTS_IN_A_KERNEL: usize = 64;

#[derive(Clone, Copy, Debug)]
enum Operation {
    Op(Op),
    Convert(Conversion),
    Bitcast,
    Shuffle,
}

#[derive(Clone, Copy, Debug)]
enum Spread {
    Varying,
    Uniform,
    Constant,
    Linear,
    /// Varying, under a bound that the compiler can see.
    Bounded,
}

const SPREADS: [Spread; 5] =
    [Spread::Varying, Spread::Uniform, Spread::Constant, Spread::Linear, Spread::Bounded];

#[derive(Clone, Debug)]
struct Probe {
    operation: Operation,
    operands: Vec<Type>,
    result: Type,
    spreads: [Spread; 4],
}

fn signatures() -> Vec<Probe> {
    let mut probes = Vec::new();
    let mut add = |operation, operands: &[Type], result| {
        probes.push(Probe {
            operation,
            operands: operands.into(),
            result,
            spreads: [Spread::Varying; 4],
        })
    };
    let types = || table::types().chain([Type::BOOL]);
    for &op in Op::ALL {
        let info = op.info();
        for t in types()
            .filter(|&t| info.class.contains(t) || (info.class, t) == (Class::Fixed, Type::U64))
        {
            let operands =
                Vec::from_iter(info.operands.iter().map(|shape| shape.resolve(t).unwrap()));
            add(Operation::Op(op), &operands, op.result_type(&operands).unwrap());
        }
    }
    for (from, to) in types().flat_map(|from| types().map(move |to| (from, to))) {
        let [source, target] = [from, to].map(|ty| ty.scalar().unwrap());
        let rounds = source.is_float() || target.is_float();
        for rounding in Rounding::ALL.map(Some).into_iter().filter(|_| rounds).chain([None]) {
            for saturate in [false, true] {
                if from.components() == to.components() && (!saturate || target.is_int()) {
                    add(Operation::Convert(Conversion { saturate, rounding }), &[from], to);
                }
            }
        }
        if table::size(from) == table::size(to) && from != Type::BOOL && to != Type::BOOL {
            add(Operation::Bitcast, &[from], to);
        }
        if source == target && from.components() % 2 == 0 && to.components() % 2 == 0 {
            let mask = to.with_scalar(target.unsigned());
            add(Operation::Shuffle, &[from, mask], to);
            add(Operation::Shuffle, &[from, from, mask], to);
        }
    }
    probes
}

impl Probe {
    fn components(&self) -> usize {
        self.operands
            .iter()
            .fold(self.result.components(), |most, ty| most.max(ty.components()))
            .into()
    }

    /// The JIT takes vectors apart early, so scalars get most of the spreads.
    fn variations(&self, rng: &mut Rng) -> Vec<Probe> {
        let mut spreads: Vec<[Spread; 4]> = Vec::new();
        let mixed = |rng: &mut Rng| [(); 4].map(|()| rng.choice(SPREADS).unwrap());
        match (tries_everything(), self.components()) {
            (true, 1) => {
                let seconds = &SPREADS[..if self.operands.len() > 1 { 5 } else { 1 }];
                for (x, &y) in SPREADS.into_iter().flat_map(|x| seconds.iter().map(move |y| (x, y)))
                {
                    let [.., z, w] = mixed(rng);
                    spreads.push([x, y, z, w]);
                }
            }
            (true, _) => spreads.push(mixed(rng)),
            (false, 1) => spreads.extend([self.spreads, [Spread::Uniform; 4], mixed(rng)]),
            (false, components) => {
                spreads.extend((rng.usize(..6 * components) == 0).then(|| mixed(rng)))
            }
        }
        spreads.into_iter().map(|spreads| Probe { spreads, ..self.clone() }).collect()
    }
}

struct Writer<'a> {
    b: Builder<'a>,
    table: Table,
    rng: Rng,
    output: Value,
    input: Value,
    item: Value,
}

impl Writer<'_> {
    fn place(&mut self, buffer: Value, column: Column, index: Value) -> Value {
        let offset = self.b.constant(column.offset as u64);
        let (start, ty) =
            (self.b.offset(buffer, offset), self.b.types().pointer(Space::Global, column.ty));
        let start = self.b.bitcast(start, ty);
        self.b.offset(start, index)
    }

    fn load(&mut self, ty: Type, index: Value) -> Value {
        let column = self.table.operand(ty, Domain::Any, &mut self.rng);
        let place = self.place(self.input, column, index);
        self.b.load(place)
    }

    fn operand(&mut self, ty: Type, spread: Spread) -> Value {
        let scalar = ty.scalar().unwrap();
        if scalar == Scalar::Bool {
            let number = self.operand(Type::I32, spread);
            let zero = self.b.constant(0);
            return self.b.op(Op::Lt, &[number, zero]);
        }
        let (row, ints) = (self.b.global_id(1), ty.with_scalar(scalar.unsigned()));
        match spread {
            Spread::Varying => self.load(ty, self.item),
            Spread::Uniform => self.load(ty, row),
            Spread::Constant => {
                let component =
                    |_| self.b.bits(scalar.into(), Domain::Any.draw(scalar, &mut self.rng));
                let components = Vec::from_iter((0..ty.components()).map(component));
                if let [only] = components[..] { only } else { self.b.compose(&components) }
            }
            Spread::Linear => {
                let (base, component) = (self.load(ints, row), self.b.global_id(0));
                let component = self.b.convert(component, scalar.unsigned());
                let component = self.b.splat(component, ty.components());
                let stride = self.rng.choice([1, 1, 3, u64::MAX, 1 << 30]).unwrap();
                let stride = self.b.bits(ints, stride & scalar.mask());
                let steps = self.b.op(Op::Mul, &[component, stride]);
                let bits = self.b.op(Op::Add, &[base, steps]);
                self.b.bitcast(bits, ty)
            }
            Spread::Bounded => {
                let bound =
                    self.rng.choice([1, 0x7f, 0xff, 0x8000, 0x7fff_ffff, 0xffff_ffff, 1 << 32 | 7]);
                let (any, bound) =
                    (self.load(ints, self.item), self.b.bits(ints, bound.unwrap() & scalar.mask()));
                let bits = self.b.op(Op::And, &[any, bound]);
                self.b.bitcast(bits, ty)
            }
        }
    }

    fn probe(&mut self, probe: &Probe) -> Column {
        let operands = probe.operands.iter().zip(probe.spreads);
        let operands = Vec::from_iter(operands.map(|(&ty, spread)| self.operand(ty, spread)));
        let expr = match probe.operation {
            Operation::Op(op) => Expr::Op(op, operands.into()),
            Operation::Convert(how) => Expr::Convert(operands[0], how),
            Operation::Bitcast => Expr::Bitcast(operands[0]),
            Operation::Shuffle => {
                let second = (operands.len() == 3).then(|| operands[1]);
                Expr::Shuffle { first: operands[0], second, mask: operands[operands.len() - 1] }
            }
        };
        let mut result = self.b.typed(probe.result, expr);
        // Widening shows the stray bits that a narrow store would hide.
        if probe.result.scalar().is_some_and(|scalar| !scalar.is_float() && scalar.size() < 4) {
            result = self.b.convert(result, Scalar::I32);
        }
        let column = self.table.result(self.b.type_of(result));
        let place = self.place(self.output, column, self.item);
        self.b.store(place, result);
        column
    }
}

fn agree(seed: usize, probes: &[Probe]) -> Result<(), String> {
    let mut module = Module::default();
    let mut b = Builder::kernel(&mut module, "probes");
    let [output, input] = ["out", "in"].map(|name| b.pointer_param(name, Space::Global, Type::U8));
    let item = b.op(Op::GlobalLinearId, &[]);
    let mut writer = Writer {
        b,
        table: Table::default(),
        rng: Rng::with_seed(seed as u64),
        output,
        input,
        item,
    };
    let columns = Vec::from_iter(probes.iter().map(|probe| writer.probe(probe)));
    let launch = writer.table.launch();
    writer.b.finish();
    let program = Program::new(module.verify().map_err(|error| error.to_string())?);

    let (reference, mut failures) = (launch.on(engines::interpreter(), &program)?, String::new());
    let widths = if tries_everything() { 4 } else { 1 };
    for jit in engines::own()[1..5].iter().cycle().skip(seed % 4).take(widths) {
        let outcome = launch.on(jit, &program)?;
        assert_eq!((&outcome.findings, &reference.findings), (&vec![], &vec![]));
        for (probe, column) in probes.iter().zip(&columns) {
            if let Some((item, _, [got, wanted])) =
                column.differences(&outcome.buffers[0], &reference.buffers[0]).next()
            {
                let place = (item % ROW, item / ROW);
                failures +=
                    &format!("\n{jit}: {probe:?} at {place:?} is {got:#x}, not {wanted:#x}");
            }
        }
    }
    if failures.is_empty() { Ok(()) } else { Err(failures) }
}

#[test]
fn every_operation_agrees() {
    let mut rng = Rng::with_seed(1);
    let mut probes =
        Vec::from_iter(signatures().iter().flat_map(|probe| probe.variations(&mut rng)));
    for &op in Op::ALL.iter().filter(|&&op| op != Op::PtrDiff) {
        let is_probed =
            |probe: &Probe| matches!(probe.operation, Operation::Op(other) if other == op);
        if !probes.iter().any(is_probed) {
            probes.push(signatures().into_iter().find(is_probed).unwrap());
        }
    }
    rng.shuffle(&mut probes);
    let mut components = 0;
    let batches = Vec::from_iter(probes.split_inclusive(|probe| {
        components =
            if components >= COMPONENTS_IN_A_KERNEL { 0 } else { components } + probe.components();
        components >= COMPONENTS_IN_A_KERNEL
    }));
    println!("{} probes in {} kernels", probes.len(), batches.len());
    each(batches.len(), |seed| agree(seed, batches[seed]));
}
