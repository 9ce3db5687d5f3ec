//! What is kept of a function's declaration.

use refkern_frontend::{Settings, compile_with};
use refkern_ir::Space;

use crate::accepted;

#[test]
fn parameters_and_attributes_are_worded_as_the_api_asks() {
    let source = "typedef struct { int a; } Pair; struct Tag { int a; }; enum Colour { RED };
        typedef float real;
        #define WIDTH 8
        __attribute__((vec_type_hint(unsigned int))) kernel __attribute__((reqd_work_group_size(WIDTH, 1,
            1), noinline))
        void k(global const unsigned int *restrict a, constant Pair *b, local volatile real c[],
            const struct Tag d, enum Colour e, unsigned long f, global float4 *const volatile g) {}";
    let compiled = compile_with("k.cl", source, "", &Settings::default()).unwrap();
    let [kernel] = &compiled.kernels[..] else { panic!("one kernel") };
    assert_eq!(kernel.attributes, "vec_type_hint(unsigned int) reqd_work_group_size(8,1,1)");
    let found: Vec<_> = (kernel.params.iter())
        .map(|p| (&*p.name, &*p.type_name, p.space, [p.is_const, p.is_restrict, p.is_volatile]))
        .collect();
    let expected = [
        ("a", "uint*", Space::Global, [true, true, false]),
        ("b", "Pair*", Space::Constant, [true, false, false]),
        ("c", "real*", Space::Local, [false, false, true]),
        ("d", "struct Tag", Space::Private, [false; 3]),
        ("e", "enum Colour", Space::Private, [false; 3]),
        ("f", "ulong", Space::Private, [false; 3]),
        ("g", "float4*", Space::Global, [false; 3]),
    ];
    assert_eq!(found, expected);
}

#[test]
fn a_function_contracts_unless_the_pragma_is_off_for_all_of_it() {
    let source = "void by_default(float x) { x * x; }
        void off_within(float x) { OFF x * x; }
        void restored(float x) { x * x; }
        void off_in_part(float x) { { OFF x * x; } x * x; }
        OFF
        void off_before(float x) { x * x; }
        void on_in_part(float x) { x * x; { ON x * x; } }
        void still_off(float x) { x * x; }
        DEFAULT
        void reset(float x) { x * x; }";
    let source = ["OFF", "ON ", "DEFAULT"].iter().fold(source.to_owned(), |source, state| {
        source.replace(&format!(" {state}"), &format!("\n#pragma OPENCL FP_CONTRACT {state}\n"))
    });
    let module = accepted(&source);
    let unfused = module.functions.values().filter(|function| !function.contracts);
    let names: Vec<_> = unfused.map(|function| function.name.as_str()).collect();
    assert_eq!(names, ["off_within", "off_before", "still_off"]);
}
