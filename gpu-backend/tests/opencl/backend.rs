//! Memory, arguments and errors, with SVM and without, in this process and in a worker.

use refkern_gpu_backend::{KernelCode, OpenClBackend, OpenClOptions};
use refkern_runtime::{
    Arg, Device, ErrorKind, Kernel, LaunchOptions, MemoryKind, Program, Result, args,
};

use crate::{
    routes::{device, left_out, open},
    worker,
};

fn devices() -> Vec<Device> {
    let settings = [(true, None), (false, None), (true, Some(worker::command()))];
    let with = |(use_svm, worker)| {
        let mut options = OpenClOptions::default();
        (options.use_svm, options.worker) = (use_svm, worker);
        open(&options)
    };
    settings.into_iter().filter_map(with).collect()
}

pub fn kernel(device: &Device, source: &str) -> Kernel {
    device.kernel(&refkern_case::compile("k.cl", source, "").unwrap(), "k").unwrap()
}

/// Few rows and many, which take different paths.
const HEIGHTS: [usize; 3] = [1, 5, 3000];

fn rows(offset: usize, pitch: usize, width: usize, height: usize) -> impl Iterator<Item = usize> {
    (0..height).flat_map(move |row| (0..width).map(move |column| offset + row * pitch + column))
}

#[test]
fn copies_move_rows_and_leave_the_padding() -> Result<()> {
    for (device, height) in devices().iter().flat_map(|device| HEIGHTS.map(|h| (device, h))) {
        let (queue, len) = (device.queue(), 40 * height + 20);
        let host: Vec<u8> = (0..len).map(|at| (at % 251) as u8).collect();
        let (buffer, mut model) = (device.alloc::<u8>(MemoryKind::Device, len)?, vec![0; len]);

        queue.memcpy2d(&buffer.slice(3..)?, 20, &host[1..], 9, 7, height)?.wait()?;
        rows(3, 20, 7, height).zip(rows(1, 9, 7, height)).for_each(|(to, at)| model[to] = host[at]);
        // Within one allocation, interleaved, at two pitches.
        queue.memcpy2d(&buffer.slice(11..)?, 40, &buffer.slice(4..)?, 20, 5, height)?.wait()?;
        rows(11, 40, 5, height)
            .zip(rows(4, 20, 5, height))
            .for_each(|(to, at)| model[to] = model[at]);
        assert_eq!(buffer.to_vec()?, model);

        let (mut got, mut wanted) = (host.clone(), host);
        queue.memcpy2d(&mut got[2..], 17, &buffer.slice(1..)?, 40, 16, height)?.wait()?;
        rows(2, 17, 16, height)
            .zip(rows(1, 40, 16, height))
            .for_each(|(to, at)| wanted[to] = model[at]);
        assert_eq!(got, wanted);
    }
    Ok(())
}

#[test]
fn fills_take_any_pattern_and_leave_the_padding() -> Result<()> {
    fn check<const N: usize>(device: &Device, height: usize, start: usize) -> Result<()>
    where
        [u8; N]: bytemuck::Pod,
    {
        let pattern: [u8; N] = std::array::from_fn(|at| at as u8 + 1);
        let mut model = vec![0xee; start + 6 * N * height];
        let buffer = device.alloc_from(MemoryKind::Shared, &model)?;
        let elements = buffer.slice(start..)?.cast::<[u8; N]>()?;
        device.queue().fill2d(&elements, 6, pattern, 4, height)?.wait()?;
        rows(start, 6 * N, 4 * N, height).for_each(|at| model[at] = pattern[(at - start) % N]);
        assert_eq!(*buffer.read()?, *model);
        Ok(())
    }
    for (device, height) in devices().iter().flat_map(|device| HEIGHTS.map(|h| (device, h))) {
        check::<1>(device, height, 0)?;
        check::<4>(device, height, 8)?;
        check::<4>(device, height, 1)?;
        check::<12>(device, height, 0)?;
    }
    Ok(())
}

#[test]
fn arguments_may_be_interior_aliased_or_null() -> Result<()> {
    let source = "kernel void k(global int *a, global int *b, global int *none, constant int *c) {
        a[0] = 5;
        a[-1] = b[2] + (none == 0) + c[0];
    }";
    for device in devices() {
        let buffer = device.alloc_from(MemoryKind::Shared, &[0; 5])?;
        let table = device.alloc_from(MemoryKind::Device, &[10, 20])?;
        let args = args![buffer.slice(3..)?, buffer.slice(1..)?, Arg::null(), table.slice(1..)?];
        device.queue().launch(&kernel(&device, source), 1, args)?.wait()?;
        assert_eq!(buffer.to_vec()?, [0, 0, 26, 5, 0]);
    }
    Ok(())
}

#[test]
fn kernels_follow_stored_pointers() -> Result<()> {
    let source = "typedef struct { global int *p; } Holder;
    kernel void k(global ulong *list, Holder holder) {
        *(global int *)list[0] += *holder.p;
    }";
    for device in devices() {
        let far = device.alloc_from(MemoryKind::Shared, &[1, 20, 300])?;
        let Some(address) = far.address() else { continue };
        let list = device.alloc_from(MemoryKind::Shared, &[address + 4])?;
        let (args, options) =
            (args![&list, Arg::value(address + 8)], LaunchOptions::new().reach(&far));
        device.queue().launch_with(&kernel(&device, source), 1, args, &options)?.wait()?;
        assert_eq!(*far.read()?, [1, 320, 300]);
    }
    if device().is_some_and(|device| !device.info().has_addresses) {
        left_out("stored pointers, since the device has no SVM");
    }
    Ok(())
}

#[test]
fn pinned_code_rounds_the_product() -> Result<()> {
    let Some(device) = device() else { return Ok(()) };
    // (1 + 2^-12)^2 is 1 + 2^-11 + 2^-24, and rounds to even, so only a fused sum keeps 2^-24.
    let (factor, rounded) = (1.0 + 2f32.powi(-12), 1.0 + 2f32.powi(-11));
    let buffer = device.alloc_from(MemoryKind::Shared, &[factor, factor, -rounded])?;
    let kernel = kernel(&device, "kernel void k(global float *x) { x[0] = x[0] * x[1] + x[2]; }");
    device.queue().launch(&kernel, 1, args![&buffer])?.wait()?;
    assert_eq!(buffer.to_vec()?[0], 0.0);
    Ok(())
}

#[test]
fn the_original_source_gets_its_options_and_its_build_log() -> Result<()> {
    let mut options = OpenClOptions::default();
    options.code = KernelCode::Original;
    let Some(device) = open(&options) else { return Ok(()) };
    let ours = refkern_case::compile("k.cl", "kernel void k(global int *x) {}", "").unwrap();
    let with = |text, options| Program::with_source(ours.module().clone(), "k.cl", text, options);

    let kernel =
        device.kernel(&with("kernel void k(global int *x) { *x = N; }", "-D N=42"), "k")?;
    let buffer = device.alloc::<i32>(MemoryKind::Host, 1)?;
    device.queue().launch(&kernel, 1, args![&buffer])?.wait()?;
    assert_eq!(buffer.to_vec()?, [42]);

    let broken = with("kernel void k(global int *x) { *x = nowhere; }", "");
    let error = device.kernel(&broken, "k").unwrap_err();
    assert!(error.kind() == ErrorKind::Build && error.message().contains("nowhere"), "{error}");
    let error = device.kernel(&Program::new(ours.module().clone()), "k").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    Ok(())
}

#[test]
fn kernels_of_one_program_share_a_build() -> Result<()> {
    let mut options = OpenClOptions::default();
    options.code = KernelCode::Original;
    let Some(device) = open(&options) else { return Ok(()) };
    let folder = tempfile::tempdir().unwrap();
    let define = |n: i32| std::fs::write(folder.path().join("n.h"), format!("#define N {n}\n"));
    let name = folder.path().join("k.cl");
    let text = "#include \"n.h\"
        kernel void a(global int *x) { *x = N; }
        kernel void b(global int *x) { *x = N; }";
    let compile = || refkern_case::compile(name.to_str().unwrap(), text, "").unwrap();
    let stored_by = |program: &Program, kernel: &str| -> Result<i32> {
        let buffer = device.alloc::<i32>(MemoryKind::Shared, 1)?;
        device.queue().launch(&device.kernel(program, kernel)?, 1, args![&buffer])?.wait()?;
        Ok(buffer.to_vec()?[0])
    };

    define(1).unwrap();
    let program = compile();
    assert_eq!(stored_by(&program, "a")?, 1);
    define(2).unwrap();
    assert_eq!(stored_by(&program, "b")?, 1, "the program was built again");
    assert_eq!(stored_by(&compile(), "b")?, 2, "another program got the old build");
    Ok(())
}

#[test]
fn devices_are_found_by_part_of_a_name() {
    let open = |name: &str| OpenClBackend::open(name, &OpenClOptions::default()).map(Device::new);
    let error = open("no such maker").unwrap_err();
    assert!(error.kind() == ErrorKind::NoDevice && error.message().contains("no such maker"));
    let Some(device) = device() else { return };
    let name = &device.info().name;
    assert!(error.message().contains(name));
    assert_eq!(open(&name[1..].to_uppercase()).unwrap().info(), device.info());
}
