//! What emitted code looks like, and the IR that no OpenCL C source gives.

use refkern_gpu_backend::{EmitError, EmitOptions, emit, emitted_name};
use refkern_ir::{Access, Builder, Expr, Module, Op, Scalar, Space, StmtKind, Type, Verified};

use crate::routes::{Route, on_both_routes, run};

on_both_routes!(any_name_is_made_safe, arrays_are_values, odd_addresses_and_bytes_work);

fn emitted(source: &str) -> String {
    emit(&refkern_frontend::compile("k.cl", source, "").unwrap(), &EmitOptions::default()).unwrap()
}

#[test]
fn benchmarks_read_like_their_source() {
    insta::assert_snapshot!(
        "gemm_tiled",
        emitted(include_str!("../../../bench/kernels/gemm_tiled.cl"))
    );
    insta::assert_snapshot!("nbody", emitted(include_str!("../../../bench/kernels/nbody.cl")));
}

#[test]
fn control_flow_keeps_its_shape() {
    let source = "typedef struct { int count; float4 sum; } Totals;
    kernel void search(global Totals *totals, global const float *x, int n) {
        for (int row = 0; row < n; row++) {
            if (x[row] < 0.1f) continue;
            int column = row;
            do {
                if (x[column] > 2.0f) goto found;
                totals->sum.y += x[column];
                column -= 2;
            } while (column > 0);
            while (totals->count > row) totals->count /= 2;
        }
        return;
    found:
        totals->count = n > 8 && x[8] > 0.0f ? -1 : -2;
    }";
    insta::assert_snapshot!("search", emitted(source));
}

#[test]
fn options_choose_the_kernel_and_the_pinning() {
    let source = "float one(void) { return 1; } kernel void a(global float *x) { *x = one(); }
        kernel void b(global double *x) { *x = 2; }";
    let module = refkern_frontend::compile("k.cl", source, "").unwrap();
    let mut options = EmitOptions::default();
    let all = emit(&module, &options).unwrap();
    assert!(
        all.contains("FP_CONTRACT OFF") && all.contains("cl_khr_fp64") && all.contains("void a(")
    );
    (options.pinned, options.kernel) = (false, module.kernel("a"));
    let only = emit(&module, &options).unwrap();
    assert!(only.contains("void a(") && !only.contains("void b(") && !only.contains("#pragma"));
    options.kernel = module.functions.iter().find(|(_, f)| f.name == "one").map(|(id, _)| id);
    assert!(matches!(emit(&module, &options), Err(EmitError::NotAKernel(_))));
}

#[test]
fn an_event_in_a_struct_is_refused() {
    let module = kernel("k", |b, _| {
        let ty = b.types().natural_struct("Pending", &[("event", Type::Event)]);
        b.declare("pending", ty, Space::Private);
    });
    assert!(matches!(emit(&module, &EmitOptions::default()), Err(EmitError::Inexpressible(_))));
}

fn emitted_statement(statement: &str) -> Result<String, EmitError> {
    let text = format!("kernel @k(%p: *global u32) {{ {statement} }}");
    emit(&refkern_frontend::parse_ir("k.rk", &text).unwrap(), &EmitOptions::default())
}

#[test]
fn orders_become_fences_in_opencl_c_1_2() {
    for (statement, code) in [
        ("atomic.add.relaxed.work_group(%p, 1)", "atomic_add("),
        ("atomic_load.relaxed.device(%p)", "volatile"),
        ("atomic_store.relaxed.device(%p, 1)", "atomic_xchg("),
        ("fence.acquire.work_group(global)", " mem_fence("),
        ("atomic.add.acquire.device(%p, 1)", "membar.gl"),
        ("fence.acq_rel.work_group(global)", " mem_fence("),
    ] {
        let text = emitted_statement(statement).unwrap();
        assert!(text.contains(code), "{statement}: {text}");
    }
}

/// A kernel that takes `u32` output and input.
fn kernel(name: &str, write: impl FnOnce(&mut Builder, [refkern_ir::Value; 2])) -> Verified {
    let mut module = Module::default();
    let mut b = Builder::kernel(&mut module, name);
    let pointers = ["out", "in"].map(|name| b.pointer_param(name, Space::Global, Type::U32));
    write(&mut b, pointers);
    b.finish();
    module.verify().unwrap()
}

fn words<const N: usize>(route: &Route, module: &Verified, name: &str, input: &[u32]) -> [u32; N] {
    let output = run(&route.kernel(module, name), 1, 4 * N, bytemuck::cast_slice(input));
    std::array::from_fn(|at| bytemuck::pod_read_unaligned(&output[4 * at..][..4]))
}

fn any_name_is_made_safe(route: &Route) {
    let names = [
        "",
        "",
        "int",
        "int_",
        "float4",
        "kernel",
        "min",
        "sin",
        "M_PI",
        "INT_MAX",
        "NULL",
        "out",
        "t1",
        "x",
        "x",
        "x_2",
        "2x",
        "é",
        "a b",
        "*/ }",
        "\n#error",
        "__FILE__",
        "CLK_LOCAL_MEM_FENCE",
        "vload4",
        "convert_int_sat",
        "get_global_id",
        "rk_clear_private",
        "cl",
        "cl",
        "dot_",
    ];
    let module = kernel("dot", |b, [out, input]| {
        let ty = b.types().natural_struct("union", &names.map(|name| (name, Type::U32)));
        let (zero, first) = (b.zero(ty), b.load(input));
        let record = b.variable("struct", zero);
        let variables = names.map(|name| b.variable(name, first));
        let sum = (0..).zip(variables).fold(first, |sum, (field, variable)| {
            let (record, value) = (b.address(record), b.get(variable));
            let (member, value) = (b.field(record, field), b.op(Op::Min, &[value, first]));
            b.store(member, value);
            let stored = b.load(member);
            b.op(Op::Add, &[sum, stored])
        });
        b.store(out, sum);
    });
    assert_eq!(emitted_name(&module, module.kernel("dot").unwrap()).unwrap(), "dot_");
    assert_eq!(words(route, &module, "dot", &[2]), [2 + 2 * names.len() as u32]);
}

fn arrays_are_values(route: &Route) {
    let module = kernel("k", |b, pointers| {
        let array = b.types().array(Type::U32, 2);
        let pointer = b.types().pointer(Space::Global, array);
        let [out, input] = pointers.map(|words| b.bitcast(words, pointer));
        let [zero, one, two, nine] = [0u32, 1, 2, 9].map(|number| b.constant(number));
        let loaded = b.load(input);
        let variable = b.variable("pair", loaded);
        let (before, address) = (b.get(variable), b.address(variable));
        let element = b.element(address, one);
        b.store(element, nine);
        let (after, zeros) = (b.get(variable), b.zero(array));
        b.store_at(out, zero, before);
        b.store_at(out, one, after);
        b.store_at(out, two, after);
        b.store_at(out, two, zeros);
    });
    assert_eq!(words(route, &module, "k", &[3, 4]), [3, 4, 3, 9, 0, 0]);
}

fn odd_addresses_and_bytes_work(route: &Route) {
    let module = kernel("k", |b, [out, input]| {
        let mut at = |words, offset: u32, ty| {
            let [bytes, typed] = [Type::U8, ty].map(|ty| b.types().pointer(Space::Global, ty));
            let (bytes, offset) = (b.bitcast(words, bytes), b.constant(offset));
            let moved = b.offset(bytes, offset);
            b.bitcast(moved, typed)
        };
        let triple = Type::Vector(Scalar::U16, 3);
        let moves = [(1, 2, Type::U32), (3, 9, triple), (7, 16, Type::BOOL)];
        for (from, to) in moves.map(|(from, to, ty)| (at(input, from, ty), at(out, to, ty))) {
            let access = Access::aligned(1);
            let value = b.expr(Expr::Load { pointer: from, access });
            b.push(StmtKind::Store { pointer: to, value, access });
        }
    });
    let input = [0x1312_1110, 0x1716_1514, 0x1b1a_1918];
    assert_eq!(
        words(route, &module, "k", &input),
        [0x1211_0000, 0x1413, 0x1514_1300, 0x18_1716, 1]
    );
}

#[test]
fn a_function_that_forbids_contraction_still_does_when_unpinned() {
    let source = "float fused(float x) { return x * x + x; }
        #pragma OPENCL FP_CONTRACT OFF
        kernel void k(global float *x) { *x = fused(*x) * x[1] + x[2]; }";
    let mut options = EmitOptions::default();
    options.pinned = false;
    let text = emit(&refkern_frontend::compile("k.cl", source, "").unwrap(), &options).unwrap();
    let again = refkern_frontend::compile("k.cl", &text, "").unwrap();
    assert!(again.functions.values().all(|f| f.contracts == f.kernel.is_none()), "{text}");
}
