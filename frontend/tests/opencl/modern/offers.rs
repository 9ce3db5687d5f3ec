//! The language has what its macros say, by version and by device.

use refkern_frontend::{Settings, compile_with};
use refkern_ir::{EXTENSIONS, FEATURES};

use super::{VERSIONS, assert_refused, built, program};

fn is_defined(name: &str, options: &str, settings: &Settings) -> bool {
    compile_with("a.cl", &format!("#ifndef {name}\n#error\n#endif"), options, settings).is_ok()
}

fn without(names: &[&str]) -> Settings {
    let mut settings = Settings::default();
    settings.extensions.retain(|name| !names.contains(&name.as_str()));
    settings.features.retain(|name| !names.contains(&name.as_str()));
    settings
}

#[test]
fn a_macro_is_defined_in_the_versions_that_have_its_functions() {
    let all = Settings::default();
    for name in EXTENSIONS.iter().chain(FEATURES) {
        assert!(is_defined(name, VERSIONS[1], &all), "{name}");
        assert_eq!(is_defined(name, VERSIONS[0], &all), *name != "__opencl_c_subgroups", "{name}");
    }
    for (name, is_in_1_2) in [
        ("cl_intel_subgroups", true),
        ("cl_khr_subgroups", false),
        ("cl_khr_extended_bit_ops", false),
        ("__opencl_c_generic_address_space", false),
        ("__opencl_c_ext_fp32_local_atomic_add", false),
        ("ATOMIC_VAR_INIT", false),
    ] {
        assert_eq!(is_defined(name, "", &all), is_in_1_2, "{name}");
    }
    for name in ["__opencl_c_pipes", "__opencl_c_device_enqueue"] {
        assert!(VERSIONS.iter().all(|version| !is_defined(name, version, &all)), "{name}");
    }
}

#[test]
fn what_a_device_lacks_is_refused_by_name() {
    const A: &str = "global atomic_int *a = (global atomic_int *)out;";
    let sub_groups = ["__opencl_c_subgroups", "cl_khr_subgroups", "cl_intel_subgroups"];
    for (names, body) in [
        (
            &["__opencl_c_atomic_order_acq_rel"][..],
            "atomic_load_explicit(a, memory_order_acquire);",
        ),
        (&["__opencl_c_atomic_order_seq_cst"], "atomic_load(a);"),
        (&["__opencl_c_atomic_order_seq_cst"], "memory_order_seq_cst;"),
        (&["__opencl_c_atomic_scope_device"], "atomic_load_explicit(a, memory_order_relaxed);"),
        (&["__opencl_c_atomic_scope_all_devices"], "memory_scope_all_devices;"),
        (&["__opencl_c_generic_address_space"], "to_global(out);"),
        (&["__opencl_c_generic_address_space"], "generic int *p;"),
        (&["__opencl_c_program_scope_global_variables"], "static int n;"),
        (&["__opencl_c_work_group_collective_functions"], "work_group_any(1);"),
        (&["__opencl_c_ext_fp32_local_atomic_add"], "atomic_fetch_sub((atomic_float *)a, 1);"),
        (&["__opencl_c_integer_dot_product_input_4x8bit"], "dot((char4)1, (char4)1);"),
        (&["cl_khr_int64_extended_atomics"], "atomic_long *p;"),
        (&["cl_khr_subgroup_ballot"], "get_sub_group_eq_mask();"),
        (&["cl_khr_extended_bit_ops"], "bit_reverse(1);"),
        (&sub_groups, "get_sub_group_id();"),
    ] {
        let (source, settings) = (program("", &format!("{A} {body}")), without(names));
        assert!(built(&source, VERSIONS[1]).is_ok(), "{body}");
        assert!(!is_defined(names[0], VERSIONS[1], &settings));
        let errors = compile_with("a.cl", &source, VERSIONS[1], &settings).unwrap_err().to_string();
        assert!(errors.contains(names[0]), "{errors}");
    }
}

#[test]
fn the_core_of_3_0_needs_no_feature() {
    let mut bare = Settings::default();
    bare.restrict(&[], &[]);
    let body = "atomic_fetch_add_explicit((global atomic_uint *)out, ctz(i), memory_order_relaxed,
            memory_scope_work_group);
        atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel, memory_scope_work_group);
        work_group_barrier(CLK_LOCAL_MEM_FENCE);
        private uint *own = &i; uint *same = own; own = same; *out = get_enqueued_local_size(0);";
    let source = program("", body);
    assert!(compile_with("a.cl", &source, VERSIONS[1], &bare).unwrap().warnings.is_empty());
    assert!(compile_with("a.cl", &program("", "uint *p = out;"), VERSIONS[1], &bare).is_err());
    // Such a device need not have 2.0 at all.
    let notes = compile_with("a.cl", &program("", ""), VERSIONS[0], &bare).unwrap().unportable;
    assert!(notes.to_string().contains("OpenCL C 2.0 on a device without"), "{notes}");
    let mut only_3 = Settings::default();
    only_3.language_versions = vec!["1.2".into(), "3.0".into()];
    let is_noted =
        |version| !compile_with("a.cl", "", version, &only_3).unwrap().unportable.is_empty();
    assert_eq!(VERSIONS.map(is_noted), [true, false]);
}

#[test]
fn before_2_0_the_new_names_are_the_programs_own() {
    let source = "typedef int atomic_int; enum { memory_order_relaxed };
        int ctz(int x) { return x; } int atomic_load(atomic_int *p) { return *p; }
        int work_group_reduce_add(int x) { return x; }";
    assert!(built(source, "").unwrap().warnings.is_empty());
    assert!(!built("int ctz(int x) { return x; }", VERSIONS[1]).unwrap().ambiguous.is_empty());
}

#[test]
fn what_a_driver_may_refuse_is_noted() {
    for (items, body, what) in [
        ("", "uint *p = out; atomic_add(p, 1);", "on a generic pointer"),
        ("", "uint **p = (uint **)&out;", "inner pointer"),
        ("", "get_fence(out);", "get_fence"),
        ("", "sub_group_clustered_reduce_add(1, i);", "no constant"),
        ("", "sub_group_barrier(0, memory_scope_work_item);", "memory_scope_work_item"),
        ("", "int pipe;", "keyword"),
        ("atomic_int a;", "*out = a;", "without 'atomic_load'"),
        ("atomic_uint a;", "int e; atomic_compare_exchange_weak(&a, &e, 1);", "changes the type"),
        ("atomic_int a = {1};", "", "braces"),
        ("atomic_long a;", "", "cl_khr_int64_base_atomics"),
        ("constant atomic_int a = 1;", "", "an atomic in the constant"),
        ("typedef int atomic_int;", "", "reserved name"),
        ("static int a; int a;", "", "disagree"),
        ("struct S { int *p; }; kernel void f(struct S s) {}", "", "generic pointer"),
        ("kernel void f(int *global *p) {}", "", "generic pointer"),
        ("__attribute__((intel_reqd_sub_group_size(8))) void f(void) {}", "", "but a kernel"),
    ] {
        let notes = built(&program(items, body), VERSIONS[1]).unwrap().unportable;
        assert!(notes.iter().any(|note| note.message.contains(what)), "{items} {body}\n{notes}");
    }
}

#[test]
fn pipes_blocks_and_enqueueing_are_refused_by_name() {
    assert_refused(&[
        ("kernel void f(read_only pipe int p) {}", "", "pipes are not supported"),
        ("", "work_group_reserve_read_pipe(0, 1);", "pipes are not supported"),
        ("", "int (^f)(void);", "blocks are not supported"),
        ("", "i = ^{ return 1; }();", "blocks are not supported"),
        ("", "queue_t q;", "device-side enqueue is not supported"),
        ("", "enqueue_kernel(0);", "device-side enqueue is not supported"),
    ]);
}
