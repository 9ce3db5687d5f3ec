//! The atomics with an order and a scope.

use refkern_runtime::FindingKind::InvalidArgument;

use super::{
    VERSIONS, assert_finds, assert_gives, assert_portable, assert_refused, built, program,
};

const A: &str = "global atomic_uint a = ATOMIC_VAR_INIT(12);";
const WIDE: &str = "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
    #pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
";

#[test]
fn each_function_gives_the_old_value_and_leaves_the_new() {
    let rows =
        [("add", 22), ("sub", 2), ("or", 14), ("xor", 6), ("and", 8), ("min", 10), ("max", 12)];
    for (key, new) in rows {
        let body = format!("*out = atomic_fetch_{key}(&a, 10) * 100; *out += atomic_load(&a);");
        assert_gives(A, &body, &[1200 + new]);
    }
    assert_gives(
        A,
        "atomic_init(&a, 3); *out = atomic_exchange(&a, 4); *out += atomic_load(&a);",
        &[7],
    );
    let flag = "*out = atomic_flag_test_and_set(&f); *out += 2 * atomic_flag_test_and_set(&f);
        atomic_flag_clear(&f); *out += 4 * atomic_flag_test_and_set(&f);";
    assert_gives("atomic_flag f = ATOMIC_FLAG_INIT;", flag, &[2]);
    let floats = "atomic_fetch_add(&d, 2.5); atomic_fetch_max(&d, 3); *out = 2 * atomic_load(&d);";
    assert_gives("atomic_double d = ATOMIC_VAR_INIT(1);", floats, &[7]);
}

#[test]
fn a_compare_exchange_compares_bits_and_updates_what_was_expected() {
    let body = "uint e = 1; *out = atomic_compare_exchange_strong(&a, &e, 5); *out += e * 10;
        *out += atomic_compare_exchange_weak(&a, &e, 5); *out += 1000 * atomic_load(&a);";
    assert_gives(A, body, &[5121]);
    let zeros = "float e = -0.0f; *out = atomic_compare_exchange_strong(&f, &e, NAN);
        *out += 2 * atomic_compare_exchange_strong(&f, &e, NAN);
        e = NAN; *out += 4 * atomic_compare_exchange_strong(&f, &e, 1);";
    assert_gives("atomic_float f;", zeros, &[6]);
}

#[test]
fn orders_and_scopes_reach_the_ir() {
    for (call, printed) in [
        ("atomic_store(&a, 1)", "atomic_store.seq_cst.device("),
        ("atomic_load_explicit(&a, memory_order_acquire)", "atomic_load.acquire.device("),
        (
            "atomic_fetch_or_explicit(&a, 1, memory_order_acq_rel, memory_scope_sub_group)",
            "atomic.or.acq_rel.sub_group(",
        ),
        (
            "atomic_compare_exchange_weak_explicit(&a, &i, 1, memory_order_seq_cst, \
             memory_order_relaxed, memory_scope_all_svm_devices)",
            "atomic.cmpxchg.seq_cst.else_relaxed.all_devices(",
        ),
        (
            "atomic_work_item_fence(CLK_LOCAL_MEM_FENCE, memory_order_release, memory_scope_work_group)",
            "fence.release.work_group(local)",
        ),
        ("work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device)", "barrier.device(global)"),
        ("sub_group_barrier(CLK_LOCAL_MEM_FENCE)", "sub_group_barrier(local)"),
    ] {
        let text = built(&program(A, &format!("{call};")), VERSIONS[0]).unwrap().module.to_string();
        assert!(text.contains(printed), "{text}");
    }
}

#[test]
fn an_order_may_be_chosen_as_the_kernel_runs() {
    let body = "memory_order orders[] = {memory_order_relaxed, memory_order_acquire,
            memory_order_release, memory_order_acq_rel, memory_order_seq_cst};
        memory_scope scope = i < 9 ? memory_scope_work_group : memory_scope_device;
        atomic_fetch_add_explicit(&a, 1, orders[i], scope);
        work_group_barrier(CLK_GLOBAL_MEM_FENCE, scope);
        out[i] = atomic_load_explicit(&a, orders[i & 1], scope);";
    assert_gives(A, body, &[17; 5]);
}

#[test]
fn an_invalid_order_or_object_is_a_fault_where_it_runs() {
    for call in [
        "atomic_load_explicit(&a, memory_order_release)",
        "atomic_store_explicit(&a, 1, i ? memory_order_acquire : memory_order_release)",
        "atomic_compare_exchange_strong_explicit(&a, &i, 1, memory_order_relaxed, memory_order_acquire)",
        "atomic_compare_exchange_strong_explicit(&a, &i, 1, memory_order_seq_cst, memory_order_acq_rel)",
        "atomic_fetch_add_explicit(&a, 1, 77)",
        "atomic_fetch_add_explicit(&a, 1, memory_order_relaxed, 77)",
        "{ atomic_int own; atomic_init(&own, 0); atomic_fetch_add(&own, 1); }",
    ] {
        assert_finds(A, &format!("{call};"), &[InvalidArgument]);
        assert_finds(A, &format!("if (i > 9) {call};"), &[]);
    }
}

#[test]
fn only_the_functions_take_atomic_types() {
    assert_portable(&[
        (WIDE, "atomic_fetch_add((global atomic_uintptr_t *)out, (ptrdiff_t)-1);"),
        (
            "struct { int n; atomic_int a[2]; } s = {1, {ATOMIC_VAR_INIT(2)}};",
            "atomic_load(s.a + 1);",
        ),
        ("", "local atomic_int l; volatile atomic_int *p = &l; atomic_store(p, 1);"),
    ]);
    assert_refused(&[
        (A, "a = 1;", "atomic object"),
        (A, "a++;", "atomic object"),
        (A, "a + 1;", "cannot combine"),
        (A, "if (a) {}", "must be a scalar"),
        (A, "atomic_add(&a, 1);", "no 'atomic_add' takes"),
        (A, "atomic_load(&a, memory_order_relaxed);", "no 'atomic_load' takes"),
        (A, "atomic_load_explicit(&a);", "no 'atomic_load_explicit' takes"),
        ("", "atomic_load(out);", "no 'atomic_load' takes"),
        ("", "atomic_load();", "no 'atomic_load' takes"),
        ("", "atomic_int own = 1;", "initialiser"),
        ("atomic_float f;", "atomic_fetch_or(&f, 1);", "no 'atomic_fetch_or' takes"),
        ("atomic_short s;", "", "not supported"),
    ]);
}
