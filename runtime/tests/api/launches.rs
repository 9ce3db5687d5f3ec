//! What a launch checks, and what its backend is told.

use std::{sync::mpsc, time::Duration};

use refkern_ir::{Builder, Module, Scalar, Space, Type};
use refkern_runtime::{ErrorKind::*, MemoryKind::Shared, backend::LaunchArg, *};

use crate::{assert_refused, backends::*};

fn mixed_kernel(device: &refkern_runtime::Device) -> Result<Kernel> {
    let program = program(|b| {
        b.pointer_param("out", Space::Global, Type::F32);
        b.pointer_param("table", Space::Constant, Type::F32);
        b.pointer_param("tile", Space::Local, Type::F32);
        b.param("scale", Type::F32);
        b.param("point", Type::Vector(Scalar::F32, 3));
        let array = b.types().array(Type::U8, 1000);
        b.declare("scratch", array, Space::Local);
    });
    device.kernel(&program, "k")
}

#[test]
fn a_wrong_argument_is_named() -> Result<()> {
    let device = idle();
    let (kernel, queue) = (mixed_kernel(&device)?, device.queue());
    let buffer = device.alloc::<f32>(Shared, 4)?;
    let good = args![&buffer, Arg::null(), Arg::local_bytes(4), 1f32, Arg::value([0f32; 4])];
    queue.launch(&kernel, 1, good)?.wait()?;
    assert_refused(
        queue.launch(&kernel, 1, &good[..2]),
        Argument,
        "takes 5 arguments (`out`: *global f32, ",
    );
    let with = |at: usize, arg: Arg| {
        let mut args = good.clone();
        args[at] = arg;
        queue.launch(&kernel, 1, &args)
    };
    let whole = "argument 0 of kernel `k` (`out`: *global f32) must be a buffer, not a value";
    assert_refused(with(0, 7u64.into()), Argument, whole);
    assert_refused(with(0, Buffer::plain(vec![0f32]).into()), Argument, "plain host memory");
    assert_refused(with(0, idle().alloc::<f32>(Shared, 1)?.into()), Argument, "another device");
    assert_refused(with(1, device.alloc::<u8>(Shared, 1025)?.into()), Limit, "limit of 1024");
    assert_refused(with(2, Arg::null()), Argument, "must be local memory, not a null pointer");
    assert_refused(with(2, Arg::local_bytes(0)), Argument, "at least one byte");
    let spare = device.info().max_local_bytes as usize - 1000;
    with(2, Arg::local_bytes(spare))?;
    assert_refused(with(2, Arg::local_bytes(spare + 1)), Limit, "local memory");
    assert_refused(with(2, Arg::local_bytes(usize::MAX)), Limit, "local memory");
    assert_refused(with(3, 1f64.into()), Argument, "(`scale`: f32) must have 4 bytes, not 8");
    assert_refused(with(3, 1i32.into()), Argument, "must be a float, not i32");
    assert_refused(with(3, (&buffer).into()), Argument, "must be a value, not a buffer");
    assert_refused(with(4, Arg::value([0f32; 3])), Argument, "room of four components");
    assert_refused(idle().queue().launch(&kernel, 1, good), Argument, "another device");
    assert_refused(device.kernel(kernel.program(), "j"), NoKernel, "no kernel `j`; it has `k`");
    Ok(())
}

#[test]
fn a_wrong_range_is_explained() {
    let kernel = kernel_of_pointers(&idle(), 0);
    for (range, kind, words) in [
        (NdRange::new([]), Range, "not 0"),
        (NdRange::new([1; 4]), Range, "not 4"),
        (NdRange::new([8, 8]).local([8]), Range, "differ in dimensions"),
        (NdRange::new([8]).offset([1, 1]), Range, "differ in dimensions"),
        (NdRange::new([8]).local([0]), Range, "no work-items"),
        (NdRange::new([8, 9]).local([4, 2]), Range, "[4, 2] does not divide global size [8, 9]"),
        (NdRange::new([8]).offset([usize::MAX - 7]), Range, "overflows in dimension 0"),
        (NdRange::new([usize::MAX; 3]), Limit, "1099511627776 work-items"),
        (NdRange::new([128, 64]).local([128, 64]), Limit, "4096 work-items in a group"),
        (NdRange::new([1, 1, 128]).local([1, 1, 128]), Limit, "64 in dimension 2"),
    ] {
        assert_refused(kernel.grid(range), kind, words);
    }
}

#[test]
fn a_required_local_size_is_chosen_and_enforced() -> Result<()> {
    let mut module = Module::default();
    let id = Builder::kernel(&mut module, "k").finish();
    module.functions[id].kernel.as_mut().unwrap().required_local_size = Some([3, 2, 1]);
    let kernel = idle().kernel(&module.verify().unwrap().into(), "k")?;
    assert_eq!(kernel.grid([96, 8])?.map(|grid| grid.local), Some([3, 2, 1]));
    assert_refused(kernel.grid([97, 8]), Range, "that kernel `k` requires does not divide");
    assert_refused(kernel.grid(96), Range, "does not divide");
    assert_refused(kernel.grid(NdRange::new([96, 8]).local([6, 2])), Range, "requires local size");
    Ok(())
}

#[test]
fn an_empty_range_runs_nothing() -> Result<()> {
    let (device, kernel) = counter(1);
    let count = device.alloc::<u8>(Shared, 1)?;
    device.queue().launch(&kernel, [4, 0], args![&count])?.wait()?;
    assert_eq!(count.to_vec()?, [0]);
    Ok(())
}

#[test]
fn the_backend_sees_each_allocation_once() -> Result<()> {
    let (sender, seen) = mpsc::channel();
    let device = scripted(move |launch| {
        let memories = launch.memories.iter().map(|m| (m.address, m.bytes.len(), m.writable));
        let pointers = launch.args.iter().map(|arg| match arg {
            LaunchArg::Pointer(p) => (p.memory, p.offset, p.window.clone(), p.writable),
            other => panic!("{other:?}"),
        });
        let (memories, pointers): (Vec<_>, Vec<_>) = (memories.collect(), pointers.collect());
        sender.send((launch.grid, launch.time_limit, launch.checked, memories, pointers)).unwrap();
        Ok(Report::new(vec![], b"hello".to_vec()))
    });
    let (a, b, c) = (
        device.alloc::<u32>(Shared, 8)?,
        device.alloc::<u8>(Shared, 0)?,
        device.alloc::<u8>(Shared, 3)?,
    );
    let args = args![a.slice(2..4)?.read_only(), b.read_only(), a.sub_buffer(4..)?.slice(1..)?];
    let options =
        LaunchOptions::new().reach(&c).reach(&a).checked(false).time_limit(Duration::from_secs(9));
    let range = NdRange::new([6, 4]).local([3, 2]).offset([1, 9]);
    let event =
        device.queue().launch_with(&kernel_of_pointers(&device, 3), range, args, &options)?;
    assert_eq!(event.wait()?.output, b"hello");

    let (grid, time_limit, checked, memories, pointers) = seen.recv().unwrap();
    assert_eq!(
        grid,
        Grid {
            dims: 2,
            global: [6, 4, 1],
            local: [3, 2, 1],
            offset: [1, 9, 0],
            sub_group_size: 16
        }
    );
    assert_eq!((time_limit, checked), (Some(Duration::from_secs(9)), false));
    let [a, b, c] = [a.address(), b.address(), c.address()].map(Option::unwrap);
    assert_eq!(memories, [(a, 32, true), (b, 0, false), (c, 3, true)]);
    assert_eq!(pointers, [(0, 8, 0..32, false), (1, 0, 0..0, false), (0, 20, 16..32, true)]);
    let item = WorkItem { global: [5, 12, 0], local: [1, 1, 0], group: [1, 1, 0] };
    assert_eq!((grid.work_item(3, 4), grid.work_item_at(22)), (item, item));
    Ok(())
}
