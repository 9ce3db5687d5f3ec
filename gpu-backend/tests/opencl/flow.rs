//! Folding and loop shapes: programs whose values are used far from where they are made.

use refkern_fuzz::{Features, generate};
use refkern_ir::{Builder, Expr, Module, Op, Space, Type, Value, limits};

use crate::{
    peer_bugs,
    routes::{Outcome, Route, on_both_routes, patiently, reference, run},
};

on_both_routes!(generated_programs_mean_the_same, the_deepest_nesting_means_the_same);

/// Integer code and its control flow. The rest has tests of its own, and drivers have bugs there.
fn features() -> Features {
    let others = ["floats", "vectors", "builtins", "structs", "unions", "work-groups", "offsets"];
    let mut plain = others.into_iter().chain(["opencl-c-3", "images"]);
    plain.try_fold(Features::default(), Features::without).unwrap().with("side-effects").unwrap()
}

fn means_the_same(route: &Route, seed: u64) -> Outcome {
    let case = generate(seed, &features().scaled(2));
    let program = case.compile().unwrap_or_else(|error| panic!("{error}"));
    let (module, name) = (program.module(), case.kernel_name(&program).unwrap());
    let mut results = Vec::new();
    for kernel in [reference(module, name), route.try_kernel(module, name)?] {
        let loaded = case.load(&kernel)?;
        assert_eq!(loaded.launch(&patiently())?.report.findings, [], "{case}");
        let read = |(position, _)| loaded.read(position).unwrap().to_vec();
        results.push(Vec::from_iter(case.buffers().map(read)));
    }
    if results[0] != results[1] {
        return Err(format!("other results for\n{case}").into());
    }
    Ok(())
}

fn generated_programs_mean_the_same(route: &Route) {
    // A driver takes far longer over each.
    let count = if matches!(route, Route::FrontEnd) { 150 } else { 30 };
    let complaint =
        |seed| peer_bugs::complaint(route, &format!("program {seed}"), means_the_same(route, seed));
    let wrong = Vec::from_iter((0..count).filter_map(complaint));
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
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
    let mut b = Builder::kernel(&mut module, "k");
    let [out, input] = ["out", "in"].map(|name| b.pointer_param(name, Space::Global, Type::U32));
    let id = b.global_id(0);
    let (x, first) = (b.load_at(input, id), b.op(Op::Add, &[id, id]));
    let words = b.offset(out, first);
    nest(&mut b, words, x, 0);
    let long = (0..2000).fold(x, |sum, _| b.expr(Expr::Op(Op::Add, [x, sum][..].into())));
    let one = b.constant(1u32);
    b.store_at(words, one, long);
    b.finish();
    let (module, input) = (module.verify().unwrap(), [0u32, 3, 450, 0x9e37_79b9]);
    let [wanted, got] = [reference(&module, "k"), route.kernel(&module, "k")]
        .map(|kernel| run(&kernel, input.len(), 8 * input.len(), bytemuck::bytes_of(&input)));
    assert!(wanted.iter().any(|&byte| byte != 0));
    assert_eq!(got, wanted);
}
