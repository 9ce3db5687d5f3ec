//! Folding and loop shapes: seeded programs whose values are used far from where they are made.

use fastrand::Rng;
use refkern_ir::{
    AtomicOp, Builder, Expr, FunctionId, Label, Module, Op, Scalar, Space, Type, Value, VariableId,
    Verified, limits,
};

use crate::{
    peer_bugs,
    routes::{Route, on_both_routes, reference, run},
};

on_both_routes!(generated_programs_mean_the_same, the_deepest_nesting_means_the_same);

const PROGRAMS: u64 = 60;
const ITEMS: usize = 4;
/// Words of global memory that one work-item has for one program.
const WORDS: u32 = 4;

#[derive(Clone)]
struct Scope {
    values: Vec<Value>,
    variables: Vec<VariableId>,
    labels: Vec<Label>,
    /// Pointers to `WORDS` words.
    arrays: [Value; 2],
    /// A helper that changes what its argument points to.
    stir: FunctionId,
}

impl Scope {
    /// Most values are used once, so that they may be folded.
    fn pick(&mut self, b: &mut Builder, random: &mut Rng) -> Value {
        match random.u8(..8) {
            0 => b.constant(random.u32(..9)),
            _ if self.values.is_empty() => b.get(self.variable(random)),
            1 => self.values[random.usize(..self.values.len())],
            _ => self.values.swap_remove(random.usize(..self.values.len())),
        }
    }

    fn variable(&self, random: &mut Rng) -> VariableId {
        self.variables[random.usize(..self.variables.len())]
    }

    fn pointer(&mut self, b: &mut Builder, random: &mut Rng, array: usize) -> Value {
        let (any, mask) = (self.pick(b, random), b.constant(WORDS - 1));
        let index = b.op(Op::And, &[any, mask]);
        b.offset(self.arrays[array], index)
    }

    fn condition(&mut self, b: &mut Builder, random: &mut Rng) -> Value {
        let operands = [self.pick(b, random), self.pick(b, random)];
        let test = b.op([Op::Lt, Op::Ge, Op::Ne, Op::Gt][random.usize(..4)], &operands);
        match random.u8(..6) {
            0 => b.op(Op::Not, &[test]),
            1 => {
                let other = self.condition(b, random);
                b.op([Op::And, Op::Or, Op::Xor][random.usize(..3)], &[other, test])
            }
            _ => test,
        }
    }

    fn expression(&mut self, b: &mut Builder, random: &mut Rng) -> Value {
        use Op::*;
        let array = random.usize(..2);
        match random.u8(..12) {
            0..=2 => b.get(self.variable(random)),
            3 | 4 => {
                let pointer = self.pointer(b, random, array);
                b.load(pointer)
            }
            5 => {
                let args = [self.pointer(b, random, 0), self.pick(b, random)];
                b.call(self.stir, &args).unwrap()
            }
            6 => {
                let (pointer, value) = (self.pointer(b, random, 0), self.pick(b, random));
                b.atomic(AtomicOp::Add, pointer, value)
            }
            7 => {
                let args = [self.condition(b, random), self.pick(b, random), self.pick(b, random)];
                b.op(Choose, &args)
            }
            _ => {
                let ty = [Scalar::U32, Scalar::U32, Scalar::I32, Scalar::I8, Scalar::U16];
                let ty = ty[random.usize(..ty.len())];
                let operands =
                    [self.pick(b, random), self.pick(b, random)].map(|v| b.convert(v, ty));
                let result =
                    b.op([Add, Sub, Mul, Xor, And, Or, Shl, Shr][random.usize(..8)], &operands);
                b.convert(result, Scalar::U32)
            }
        }
    }

    fn nested(&self, b: &mut Builder, random: &mut Rng, label: Option<Label>, depth: u32) {
        let mut inner = self.clone();
        inner.labels.extend(label);
        (0..random.u32(..4 + 5 * depth)).for_each(|_| inner.statement(b, random, depth));
    }

    fn statement(&mut self, b: &mut Builder, random: &mut Rng, depth: u32) {
        let array = random.usize(..2);
        match random.u8(..if depth == 0 { 16 } else { 20 }) {
            0..=2 => {
                let value = self.pick(b, random);
                b.set(self.variable(random), value);
            }
            3 => {
                let (pointer, value) = (self.pointer(b, random, array), self.pick(b, random));
                b.store(pointer, value);
            }
            4 => {
                let pointer = self.pointer(b, random, array);
                let operands = [b.load(pointer), self.expression(b, random)];
                let difference = b.op(Op::Sub, &operands);
                b.store(pointer, difference);
            }
            5 => {
                let first = self.pick(b, random);
                self.variables.push(b.variable("v", first));
            }
            6 if !self.labels.is_empty() => {
                let condition = self.condition(b, random);
                b.break_if(condition, self.labels[random.usize(..self.labels.len())]);
            }
            16 => {
                let (condition, mut other) = (self.condition(b, random), random.fork());
                b.if_else(
                    condition,
                    |b| self.nested(b, random, None, depth - 1),
                    |b| self.nested(b, &mut other, None, depth - 1),
                );
            }
            17 => b.block(|b, label| self.nested(b, random, Some(label), depth - 1)),
            18 | 19 => self.repeat(b, random, depth - 1),
            _ => {
                let value = self.expression(b, random);
                self.values.push(value);
            }
        }
    }

    /// A loop of three rounds, tested at its head or its tail, with a `continue` or without.
    fn repeat(&mut self, b: &mut Builder, random: &mut Rng, depth: u32) {
        let [zero, one, three] = [0u32, 1, 3].map(|number| b.constant(number));
        let (counter, tests_first) = (b.variable("i", zero), random.bool());
        let count = |b: &mut Builder| {
            let old = b.get(counter);
            let new = b.op(Op::Add, &[old, one]);
            b.set(counter, new);
        };
        let test = |b: &mut Builder, exit| {
            let now = b.get(counter);
            let is_done = b.op(Op::Ge, &[now, three]);
            b.break_if(is_done, exit);
        };
        b.repeat(|b, exit| {
            let mut inner = self.clone();
            inner.labels.push(exit);
            if tests_first {
                test(b, exit)
            } else {
                count(b)
            }
            match random.bool() {
                true => b.block(|b, next| inner.nested(b, random, Some(next), depth)),
                false => inner.nested(b, random, None, depth),
            }
            if tests_first { count(b) } else { test(b, exit) }
        });
        if random.bool() {
            self.values.push(b.get(counter));
        }
    }
}

fn stir(module: &mut Module) -> FunctionId {
    let mut b = Builder::helper(module, "stir", Some(Type::U32));
    let (pointer, by) = (b.pointer_param("p", Space::Global, Type::U32), b.param("by", Type::U32));
    let (old, five) = (b.load(pointer), b.constant(5u32));
    let product = b.op(Op::Mul, &[old, five]);
    let new = b.op(Op::Add, &[product, by]);
    b.store(pointer, new);
    b.ret(Some(old));
    b.finish()
}

/// A helper that leaves all its state in the words that it is given.
fn program(module: &mut Module, stir: FunctionId, seed: u64) -> FunctionId {
    let mut b = Builder::helper(module, "program", None);
    let (words, input) =
        (b.pointer_param("words", Space::Global, Type::U32), b.param("x", Type::U32));
    let ty = b.types().array(Type::U32, WORDS);
    let (zeros, zero) = (b.zero(ty), b.constant(0u32));
    let own = b.variable("own", zeros);
    let (own, seven) = (b.address(own), b.constant(7u32));
    let arrays = [words, b.element(own, zero)];
    let variables = vec![b.variable("a", input), b.variable("b", seven)];
    let mut scope = Scope { values: Vec::new(), variables, labels: Vec::new(), arrays, stir };
    let mut random = Rng::with_seed(seed);
    (0..30).for_each(|_| scope.statement(&mut b, &mut random, 2));
    scope.values.extend(scope.variables.iter().map(|&variable| b.get(variable)));
    for index in 0..WORDS {
        let index = b.constant(index);
        scope.values.push(b.load_at(arrays[1], index));
    }
    scope.values.iter().for_each(|&value| _ = b.call(stir, &[words, value]));
    b.finish()
}

/// A kernel that gives each helper words of its own, and the work-item's input.
fn kernel_calling(mut module: Module, helpers: &[FunctionId]) -> Verified {
    let mut b = Builder::kernel(&mut module, "k");
    let [out, input] = ["out", "in"].map(|name| b.pointer_param(name, Space::Global, Type::U32));
    let (id, stride) = (b.global_id(0), b.constant(u64::from(WORDS)));
    let (x, offset) = (b.load_at(input, id), b.op(Op::Mul, &[id, stride]));
    let first = b.offset(out, offset);
    for (index, &helper) in (0..).zip(helpers) {
        let index = b.constant(index * WORDS * ITEMS as u32);
        let words = b.offset(first, index);
        b.call(helper, &[words, x]);
    }
    b.finish();
    module.verify().unwrap()
}

fn expect_the_same(route: &Route, module: &Verified, helpers: usize) {
    let (input, each) = ([0u32, 3, 450, 0x9e37_79b9], ITEMS * WORDS as usize * 4);
    let [wanted, got] = [reference(module, "k"), route.kernel(module, "k")]
        .map(|kernel| run(&kernel, ITEMS, helpers * each, bytemuck::bytes_of(&input)));
    for (seed, (wanted, got)) in wanted.chunks(each).zip(got.chunks(each)).enumerate() {
        assert!(wanted.iter().any(|&byte| byte != 0));
        assert_eq!(got, wanted, "program {seed}");
    }
}

fn generated_programs_mean_the_same(route: &Route) {
    if peer_bugs::affect(route, "the generated programs") {
        return;
    }
    let mut module = Module::default();
    let stir = stir(&mut module);
    let programs: Vec<_> = (0..PROGRAMS).map(|seed| program(&mut module, stir, seed)).collect();
    expect_the_same(route, &kernel_calling(module, &programs), programs.len());
}

fn the_deepest_nesting_means_the_same(route: &Route) {
    fn nest(b: &mut Builder, words: Value, x: Value, depth: u32) {
        let here = b.constant(depth);
        b.store(words, here);
        // The front end needs some room of its own to turn `goto` back into blocks.
        if depth as usize == limits::NESTING * 7 / 8 {
            return;
        }
        let goes_on = b.op(Op::Gt, &[x, here]);
        let deeper = |b: &mut Builder| refkern_ir::with_stack(|| nest(b, words, x, depth + 1));
        if depth.is_multiple_of(50) {
            return b.repeat(|b, exit| {
                deeper(b);
                b.break_to(exit);
            });
        }
        b.if_then(goes_on, deeper);
    }
    let mut module = Module::default();
    let mut b = Builder::helper(&mut module, "deep", None);
    let (words, x) = (b.pointer_param("words", Space::Global, Type::U32), b.param("x", Type::U32));
    nest(&mut b, words, x, 0);
    let long = (0..2000).fold(x, |sum, _| b.expr(Expr::Op(Op::Add, [x, sum][..].into())));
    let one = b.constant(1u32);
    b.store_at(words, one, long);
    let deep = b.finish();
    expect_the_same(route, &kernel_calling(module, &[deep]), 1);
}
