//! IR text: reading it, printing it, and refusing it.

mod errors;
mod numbers;
mod reference;

use refkern_frontend::parse_ir;
use refkern_ir::{Builder, Module, Space, Type, Verified};

const EVERY_FORM: &str = include_str!("every_form.rk");
const SHORTHAND: &str = include_str!("shorthand.rk");

fn parse(text: &str) -> Verified {
    parse_ir("test.rk", text).unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn every_form_prints_as_it_was_written() {
    assert_eq!(parse(EVERY_FORM).to_string(), EVERY_FORM);
}

#[test]
fn orders_and_scopes_print_as_they_were_written() {
    let mut statements = Vec::from(
        [
            "%x = atomic_load(%p)",
            "atomic_store(%p, 1u32)",
            "barrier.device(global)",
            "fence.stores(global)",
            "%x = atomic.cmpxchg.seq_cst.else_relaxed.device(%p, 0u32, 1u32)",
            "%x = atomic.cmpxchg.release.else_acquire.work_group(%p, 0u32, 1u32)",
        ]
        .map(String::from),
    );
    for scope in ["work_item", "sub_group", "work_group", "device", "all_devices"] {
        for order in ["relaxed", "acquire", "release", "acq_rel", "seq_cst"] {
            statements.push(format!("%x = atomic.add.{order}.{scope}(%p, 1u32)"));
            statements.push(format!("%x = atomic.cmpxchg.{order}.{scope}(%p, 0u32, 1u32)"));
            statements.push(format!("fence.{order}.{scope}(local | global)"));
        }
        for order in ["relaxed", "acquire", "seq_cst"] {
            statements.push(format!("%x = atomic_load.{order}.{scope}(%p)"));
        }
        for order in ["relaxed", "release", "seq_cst"] {
            statements.push(format!("atomic_store.{order}.{scope}(%p, 1u32)"));
        }
    }
    for statement in statements {
        let text = format!("kernel @k(%p: *global u32) {{\n    {statement}\n}}\n");
        let printed = parse(&text).to_string();
        assert!(printed.ends_with(&text), "{printed}");
    }
}

#[test]
fn shorthand_means_its_full_form() {
    assert_eq!(parse(SHORTHAND).to_string(), include_str!("shorthand_in_full.rk"));
}

#[test]
fn an_editors_marks_change_nothing() {
    let saved = format!("\u{feff}{}", SHORTHAND.replace('\n', "\r\n"));
    assert_eq!(parse(&saved).to_string(), parse(SHORTHAND).to_string());
}

#[test]
fn structs_are_laid_out_as_in_c() {
    let module = parse(EVERY_FORM);
    let layouts: Vec<_> = (module.types.structs.values())
        .map(|s| (s.fields.iter().map(|field| field.offset).collect(), s.size, s.align))
        .collect();
    let expected = [(vec![0, 8, 16], 48, 16), (vec![0, 1, 5], 7, 1), (vec![0, 0], 16, 16)];
    assert_eq!(layouts[..3], expected);
}

#[test]
fn odd_and_repeated_names_survive() {
    let names =
        ["", "", "x", "x", "x.1", "0", "a b", "\"", "\\", "\n", "\0", "π", "kernel", "// x"];
    let mut module = Module::default();
    for name in names {
        let fields = names.map(|name| (name, Type::U8));
        let ty = module.types.natural_struct(name, &fields);
        let mut b = Builder::helper(&mut module, name, None);
        for (index, name) in (0..).zip(names) {
            b.param(name, ty);
            let variable = b.declare(name, ty, Space::Private);
            let pointer = b.address(variable);
            b.field(pointer, index);
        }
        b.finish();
    }
    let text = module.to_string();
    let read = parse(&text);
    assert_eq!(read.to_string(), text);
    assert!(read.functions.values().map(|function| &function.name).eq(names));
    for function in read.functions.values() {
        assert!(function.variables.values().map(|variable| &variable.name).eq(names));
    }
}

#[test]
fn a_module_that_does_not_verify_still_prints() {
    let mut other = Module::default();
    let mut b = Builder::kernel(&mut other, "other");
    let foreign =
        [b.pointer_param("p", Space::Global, Type::F32), b.constant(1u8), b.constant(2u8)];
    let foreign_type = b.type_of(foreign[0]);
    let mut module = Module::default();
    let mut b = Builder::kernel(&mut module, "k");
    b.param("p", foreign_type);
    b.store(foreign[1], foreign[2]);
    b.finish();
    assert!(module.to_string().ends_with("kernel @k(%p: *global ?) {\n    store(%?, %?)\n}\n"));
}
