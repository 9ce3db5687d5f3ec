//! Linking, and the limits that hold for one kernel.

use refkern_ir::{
    Builder, Constant, FunctionId, Global, Module, Op, Space, Type,
    link::{Linkage, Linkage::*, Part, Symbol, link},
};

use crate::evaluate::call;

/// A part whose functions each return a number, plus what those that they name return.
fn part(functions: &[(&str, Option<Linkage>, u32, &[u32])]) -> Part {
    let mut part = Part::default();
    for &(name, linkage, number, callees) in functions {
        let mut b = Builder::helper(&mut part.module, name, Some(Type::U32));
        let mut sum = b.constant(number);
        for &callee in callees {
            let result = b.call(FunctionId::from_u32(callee), &[]).unwrap();
            sum = b.op(Op::Add, &[sum, result]);
        }
        b.ret(Some(sum));
        let id = b.finish();
        part.functions.extend(linkage.map(|linkage| (id, Symbol::new(name, linkage))));
    }
    part
}

fn program(parts: Vec<Part>) -> Result<Module, String> {
    let linked = link(parts).map_err(|errors| errors[0].to_string())?;
    let module = linked.finish().map_err(|error| error.to_string())?;
    module.clone().verify().map_err(|error| error.message)?;
    Ok(module)
}

fn result_of_main(parts: Vec<Part>) -> Result<u32, String> {
    let module = program(parts)?;
    let (main, _) = module.functions.iter().find(|(_, f)| f.name == "main").unwrap();
    Ok(call(&module, main, &[]))
}

fn user() -> Part {
    part(&[("f", Some(Import), 0, &[]), ("own", None, 10, &[]), ("main", Some(Export), 1, &[0, 1])])
}

#[test]
fn an_import_gets_the_export_or_else_the_first_inline_definition() {
    let f = |linkage, number| part(&[("own", None, number, &[]), ("f", Some(linkage), 0, &[0])]);
    assert_eq!(result_of_main(vec![f(Inline, 100), user(), f(Export, 200)]), Ok(211));
    assert_eq!(result_of_main(vec![f(Inline, 100), user(), f(Inline, 200)]), Ok(111));
    let library = link(vec![user(), part(&[])]).unwrap();
    assert_eq!(result_of_main(vec![f(Export, 300), library]), Ok(311));
}

#[test]
fn what_nothing_uses_is_dropped_and_need_not_be_defined() {
    let other = [
        ("g", Some(Import), 0, &[][..]),
        ("h", Some(Inline), 0, &[0]),
        ("f", Some(Export), 0, &[]),
    ];
    let module = program(vec![user(), part(&other)]).unwrap();
    let names: Vec<_> = module.functions.values().map(|function| &function.name).collect();
    assert_eq!(names, ["own", "main", "f"]);
}

#[test]
fn each_error_names_its_symbol() {
    let f = |linkage| part(&[("f", linkage, 0, &[])]);
    let mut of_float = f(Some(Export));
    of_float.module.functions[FunctionId::from_u32(0)].result = Some(Type::F32);
    let calls_back = part(&[("main", Some(Import), 0, &[]), ("f", Some(Export), 0, &[0])]);
    for (others, message) in [
        (vec![f(None)], "'f' is declared but never defined"),
        (vec![f(Some(Export)), f(Some(Export))], "'f' is defined in more than one object"),
        (vec![of_float], "'f' is defined with another type"),
        (vec![calls_back], "`main` calls itself; recursion is not allowed"),
    ] {
        let parts = [user()].into_iter().chain(others).collect();
        assert_eq!(result_of_main(parts), Err(message.into()));
    }
}

/// A part with a `table` of structs that point to their own kind, and a kernel that reads it.
fn with_table(kernel: &str, linkage: Linkage, len: u32, weight: Type) -> Part {
    let mut part = Part::default();
    let types = &mut part.module.types;
    let node = types.declare_struct("Node", false);
    let next = types.pointer(Space::Constant, Type::Struct(node));
    types.lay_out(node, &[("next", next), ("weight", weight)]);
    let ty = types.array(Type::Struct(node), len);
    let table = part.module.globals.push(Global::new("table", ty, Constant::Zero));
    let mut symbol = Symbol::new("table", linkage);
    symbol.has_any_length = len == 1;
    part.globals.insert(table, symbol);
    let mut b = Builder::kernel(&mut part.module, kernel);
    let address = b.global_address(table);
    b.load(address);
    b.finish();
    part
}

#[test]
fn structs_and_constants_become_one_if_their_types_agree() {
    let join = |len, weight| {
        program(vec![with_table("a", Import, len, weight), with_table("b", Export, 4, Type::U32)])
    };
    for len in [1, 4] {
        let module = join(len, Type::U32).unwrap();
        assert_eq!((module.types.structs.len(), module.globals.len()), (1, 1));
    }
    for (len, weight) in [(3, Type::U32), (4, Type::F32)] {
        assert_eq!(join(len, weight).unwrap_err(), "'table' is defined with another type");
    }
}

#[test]
fn a_kernel_that_is_too_large_does_not_refuse_the_others() {
    let mut module = Module::default();
    let mut callee = Builder::helper(&mut module, "leaf", None).finish();
    let mut kernels = Vec::new();
    for level in 0..40 {
        let mut b = Builder::kernel(&mut module, &format!("k{level}"));
        b.call(callee, &[]);
        b.call(callee, &[]);
        callee = b.finish();
        kernels.push(callee);
    }
    let module = module.verify().unwrap();
    // Kernel n has 2^(n + 2) - 2 statements.
    module.check_size(kernels[17]).unwrap();
    let error = module.check_size(kernels[18]).unwrap_err();
    assert_eq!(error.message, "`k18`, with all it calls, is over the limit of 1000000 statements");
}
