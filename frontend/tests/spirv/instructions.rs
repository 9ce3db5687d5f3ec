//! The kernels of `instructions.spvasm`, whose comments say what each computes.

use refkern_runtime::FindingKind;

use crate::{bytes, compile_bytes, compiled, kinds, run};

#[track_caller]
fn results(kernel: &str, items: usize, data: &[u32]) -> Vec<u32> {
    let (results, report) = run(&compiled("instructions").module, kernel, items, data);
    assert_eq!(report.findings, []);
    results
}

fn findings(kernel: &str, data: &[u32]) -> Vec<FindingKind> {
    kinds(&run(&compiled("instructions").module, kernel, 1, data).1)
}

fn signed<const N: usize>(numbers: [i32; N]) -> [u32; N] {
    numbers.map(i32::cast_unsigned)
}

#[test]
fn numbers_have_the_specified_values() {
    // A bfloat16 rounds ties to even.
    assert_eq!(results("numbers", 1, &signed([-7, 3, 0x3f80_8000, 0])), signed([2, 1, -1, 0x3f80]));
    assert_eq!(
        results("numbers", 1, &signed([7, -3, 0x3f81_8000, 0])),
        signed([-2, 0, -1, 0x3f82])
    );
    assert_eq!(results("numbers", 1, &signed([-6, -3, 0x7f80_0001, 0])), [0, 1, 0, 0x7fc0]);
}

#[test]
fn odd_widths_wrap_and_take_only_their_bytes() {
    assert_eq!(results("odd_widths", 1, &[0x13, 0x1200_0001]), signed([-2, 0x12ff_ffff]));
}

#[test]
fn vectors_of_bool_select_and_vote() {
    assert_eq!(results("truths", 1, &signed([-1, 2, 5, 6])), signed([-1, 6, 1, 0]));
    assert_eq!(results("truths", 1, &[9, 7, 5, 6]), [5, 6, 0, 0]);
}

#[test]
fn aggregates_are_values() {
    assert_eq!(results("aggregates", 1, &[41, 0]), [41, 41]);
}

#[test]
fn a_helper_has_local_variables_and_built_ins() {
    assert_eq!(results("handed", 4, &[1, 2, 3, 4]), [2, 1, 4, 3]);
}

#[test]
fn a_loop_may_have_two_entries() {
    assert_eq!(results("irreducible", 1, &[0]), [14]);
    assert_eq!(results("irreducible", 1, &[2]), [10]);
}

#[test]
fn what_is_speculated_is_a_fault_only_if_it_has_an_effect() {
    assert_eq!(results("speculated", 1, &[40]), [1]);
    assert_eq!(findings("wrong_space", &[0]), [FindingKind::InvalidConversion]);
    assert_eq!(results("undefined", 1, &[0]), [1]);
    assert_eq!(findings("undefined", &[1]), [FindingKind::Uninitialized]);
    assert_eq!(results("wide_shift", 1, &[31]), [1 << 31]);
    assert_eq!(findings("wide_shift", &[32]), [FindingKind::InvalidArgument]);
}

#[test]
fn padding_may_be_copied_as_integers() {
    assert_eq!(results("padding", 1, &[0; 3])[0] & 0xff, 7);
}

#[test]
fn modes_and_fast_math_reach_the_kernel() {
    let compiled = compiled("instructions");
    let function = |name| &compiled.module.functions[compiled.module.kernel(name).unwrap()];
    let (kernel, math) = (function("fast").kernel.as_ref().unwrap(), function("fast").fast_math);
    assert_eq!(
        (kernel.required_local_size, kernel.required_sub_group_size),
        (Some([2, 1, 1]), Some(16))
    );
    assert_eq!((math.relaxed, math.assumes_finite, math.ignores_zero_signs), (true, true, false));
    assert_eq!(function("numbers").fast_math, Default::default());
    let info = compiled.kernels.iter().find(|kernel| kernel.name == "fast").unwrap();
    let attributes =
        "reqd_work_group_size(2,1,1) intel_reqd_sub_group_size(16) vec_type_hint(float4)";
    assert_eq!((&*info.attributes, &*info.params[0].type_name), (attributes, "int*"));
}

#[test]
fn either_byte_order_is_read() {
    let mut swapped = bytes("instructions");
    swapped.chunks_mut(4).for_each(<[u8]>::reverse);
    let modules = [compile_bytes(&swapped).unwrap(), compiled("instructions")];
    assert_eq!(modules[0].module.to_string(), modules[1].module.to_string());
}
