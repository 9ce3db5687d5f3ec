//! Which forms are written by name, and what is refused.

use refkern_gpu_backend::{EmitError, EmitOptions, emit, emit_source};
use refkern_runtime::{DeviceInfo, DeviceKind};

use super::compile;

fn module(statement: &str) -> refkern_ir::Verified {
    compile(&format!(
        "global int total;
        __attribute__((intel_reqd_sub_group_size(8)))
        kernel void k(global int *p, global atomic_float *f) {{\n{statement};\n}}"
    ))
}

fn for_device(device: DeviceInfo) -> EmitOptions {
    let mut options = EmitOptions::default();
    options.device = Some(device);
    options
}

#[test]
fn each_form_is_named_only_for_a_device_that_has_it() {
    for (statement, name) in [
        ("*p = ctz(*p)", "ctz("),
        ("*p = bit_reverse(*p)", "bit_reverse("),
        ("*p = dot(as_char4(*p), as_uchar4(p[1]))", "dot("),
        ("*p = total++", "global int total"),
        ("*p = to_local((int *)p) != 0", "to_local("),
        ("*p = get_enqueued_local_size(0)", "get_enqueued_local_size("),
        ("*p = get_sub_group_id()", "intel_reqd_sub_group_size(8)"),
        ("*p = work_group_scan_exclusive_max(*p)", "work_group_scan_exclusive_max("),
        ("*p = sub_group_shuffle_up(*p, 1)", "sub_group_shuffle_up("),
        ("*p = sub_group_clustered_reduce_or(*p, 2)", "sub_group_clustered_reduce_or("),
        ("sub_group_barrier(CLK_LOCAL_MEM_FENCE)", "sub_group_barrier("),
        ("work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device)", "memory_scope_device"),
        ("atomic_fetch_add(f, 1)", "atomic_fetch_add_explicit((volatile global atomic_float *)"),
    ] {
        let named = emit_source(&module(statement), &EmitOptions::for_refkern()).unwrap();
        assert!(named.text.contains(name) && named.options == "-cl-std=CL3.0", "{}", named.text);
        let plain = emit_source(&module(statement), &EmitOptions::default()).unwrap();
        assert!(!plain.text.contains(name) && plain.options.is_empty(), "{}", plain.text);
    }
}

#[test]
fn sub_groups_are_emulated_at_a_size_that_the_device_lacks() {
    let mut device = DeviceInfo::new("wide", DeviceKind::Gpu);
    device.sub_group_sizes = vec![16, 32];
    let text = emit(&module("*p = sub_group_reduce_add(*p)"), &for_device(device)).unwrap();
    assert!(!text.contains("sub_group_"), "{text}");
}

#[test]
fn an_order_of_device_scope_is_refused_where_no_fence_is_known_to_give_it() {
    let mut device = DeviceInfo::new("old", DeviceKind::Gpu);
    device.features.clear();
    let options = for_device(device);
    for statement in [
        "atomic_store(f, 1)",
        "atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, memory_scope_device)",
        "work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device)",
    ] {
        let Err(EmitError::Inexpressible(what)) = emit(&module(statement), &options) else {
            panic!("{statement} is not refused");
        };
        assert!(what.contains("`device` scope") && what.contains("k.cl:8:"), "{what}");
    }
    let within_a_group =
        "atomic_store_explicit(f, 1, memory_order_release, memory_scope_work_group)";
    assert!(emit(&module(within_a_group), &options).unwrap().contains("mem_fence("));
}
