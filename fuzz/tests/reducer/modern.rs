//! OpenCL C 2.0 and 3.0.

use std::sync::Mutex;

use refkern_case::{Case, Source};
use refkern_fuzz::reduce::{ReduceOptions, reduce, reduce_on};
use refkern_interpreter::Interpreter;
use refkern_ir::{Collective, Combine, Expr, FunctionId, Module, StmtKind};
use refkern_oracle::diff::Judge;
use refkern_runtime::{
    Device, DeviceInfo, DeviceKind, Program,
    backend::{self, Backend, Executable},
};

use crate::{case_of, run, source};

fn modern_case(text: &str, work_items: u64) -> Case {
    let mut case = case_of(text, work_items);
    case.options = "-cl-mad-enable -cl-std=CL3.0".into();
    case
}

/// The result, and every candidate that was offered on the way.
fn reduced(
    case: &Case,
    options: &ReduceOptions<'_>,
    still_fails: impl Fn(&Case) -> bool + Sync,
) -> (Case, Vec<Case>) {
    let seen = Mutex::new(Vec::new());
    let noting = |case: &Case| {
        seen.lock().unwrap().push(case.clone());
        still_fails(case)
    };
    (reduce(case, noting, options).unwrap().case, seen.into_inner().unwrap())
}

#[test]
fn the_new_declarations_are_edited_and_orders_keep_their_names() {
    let text = "global atomic_int total = ATOMIC_VAR_INIT(3), spare;
        int read(generic int *from) { return *from; }
        kernel __attribute__((intel_reqd_sub_group_size(4))) void f(global int *p) {
            local atomic_flag unused;
            memory_order order = memory_order_release;
            int own = read(p + get_global_id(0)) + sub_group_reduce_add(2);
            atomic_fetch_add_explicit(&total, own, order, memory_scope_device);
            atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, order, memory_scope_device);
        }";
    let has_update = |case: &Case| source(case).contains("atomic_fetch_add_explicit");
    let (result, offered) = reduced(&modern_case(text, 8), &ReduceOptions::default(), has_update);
    let text = source(&result);
    assert_eq!(result.options, "-cl-std=CL3.0");
    for gone in ["total", "atomic_flag", "generic", "sub_group", "fence", "ATOMIC_VAR_INIT"] {
        assert!(!text.contains(gone), "{text}");
    }
    for text in offered.iter().filter(|case| has_update(case)).map(source) {
        assert!(
            text.contains("memory_order_release") && text.contains("memory_scope_device"),
            "{text}"
        );
    }
}

#[test]
fn a_smaller_last_group_stays_while_the_failure_needs_it() {
    let text = "kernel void f(global int *p) {
        p[get_global_id(0)] = get_local_size(0) != get_enqueued_local_size(0) ? 777 : 0;
    }";
    let mut case = modern_case(text, 37);
    case.local = Some(vec![8]);
    let has_short_and_full_groups = |case: &Case| {
        let local = case.local.as_ref().map_or(1, |local| local[0]);
        case.global[0] > local && !case.global[0].is_multiple_of(local)
    };
    let (result, offered) = reduced(&case, &ReduceOptions::default(), has_short_and_full_groups);
    assert_eq!((&result.global[..], result.local.as_deref()), (&[3][..], Some(&[2][..])));
    offered.iter().for_each(|case| assert_eq!(run(case).0.findings, [], "{case}"));
}

#[test]
fn a_gpu_gets_no_collective_in_a_ragged_loop() {
    // Without the first statement, the trip count is 2 for one work-item and 3 for the other.
    let text = "kernel void f(global int *p) {
        p[get_local_id(0)] = 1;
        for (int i = -2; i < p[get_local_id(0)]; i++) if (i < 0) sub_group_any(i);
    }";
    let is_ragged = |case: &Case| {
        let text = source(case);
        text.contains("< a[get_local_id(0)]")
            && !text.contains("] =")
            && text.contains("sub_group_any")
            && case.to_string().contains("iota")
            && case.local == Some(vec![2])
    };
    let words = ["sub_group_any", "for (", "[get_local_id(0)];"];
    for (kind, gets_one) in [(DeviceKind::Cpu, true), (DeviceKind::Gpu, false)] {
        let (device, mut options) = (DeviceInfo::new("device", kind), ReduceOptions::default());
        options.device = Some(&device);
        let has_words = |case: &Case| words.iter().all(|word| source(case).contains(word));
        let offered = reduced(&modern_case(text, 2), &options, has_words).1;
        assert_eq!(offered.iter().any(is_ragged), gets_one);
    }
}

#[test]
fn collectives_in_ir_text_keep_their_names_and_their_sub_group_size() {
    let folder = tempfile::tempdir().unwrap();
    let text = "kernel @sum(%p: *global i32) {
        %own = offset(%p, global_id(0))
        store(%own, sub_group.reduce.add(load(%own)))
    }";
    std::fs::write(folder.path().join("sum.rk"), text).unwrap();
    let mut case = case_of("", 8);
    (case.source, case.sub_group_size) = (Source::File(folder.path().join("sum.rk")), Some(4));
    // 4 + 5 + 6 + 7. Further on, the input itself holds that number.
    let has_sum = |case: &Case| {
        run(case).1.concat().chunks(4).take(8).any(|word| word == 22i32.to_le_bytes())
    };
    // Otherwise a constant would do.
    let needs_several = |case: &Case| {
        let mut alone = case.clone();
        (alone.global, alone.local) = (vec![1], None);
        has_sum(case) && !has_sum(&alone)
    };
    let result = reduce(&case, needs_several, &ReduceOptions::default()).unwrap().case;
    assert!(source(&result).contains("sub_group_reduce_add"), "{result}");
    assert_eq!((&*result.options, result.sub_group_size), ("-cl-std=CL3.0", Some(4)));
}

/// A device with sub-groups of 4, whose sums are maxima.
struct WrongSums(DeviceInfo);

impl Backend for WrongSums {
    fn info(&self) -> &DeviceInfo {
        &self.0
    }

    fn compile(
        &self,
        program: &Program,
        kernel: FunctionId,
    ) -> backend::Result<Box<dyn Executable>> {
        let mut module = Module::clone(program.module());
        for stmt in &mut module.functions[kernel].body.0 {
            if let StmtKind::Let(_, Expr::Collective { op: Collective::Fold(_, how), .. }) =
                &mut stmt.kind
                && *how == Combine::Add
            {
                *how = Combine::Max;
            }
        }
        Interpreter::new().compile(&module.verify().unwrap().into(), kernel)
    }
}

#[test]
fn a_kernel_is_checked_at_the_devices_sub_group_size() {
    // With larger sub-groups, the table is too short.
    let text = "kernel void f(global int *p) {
        int table[4] = {1, 2, 3, 4};
        p[get_global_id(0)] = sub_group_reduce_add(table[get_sub_group_local_id()]);
    }";
    let mut info = Interpreter::new().info().clone();
    info.sub_group_size = 4;
    let (judge, devices) = (Judge::with_defaults().unwrap(), [Device::new(WrongSums(info))]);
    let reduced = reduce_on(&modern_case(text, 8), &judge, &devices, &ReduceOptions::default());
    let result = reduced.unwrap().case;
    assert_eq!(result.sub_group_size, Some(4), "{result}");
    assert!(source(&result).contains("sub_group_reduce_add"), "{result}");
    assert_eq!(run(&result).0.findings, []);
}
