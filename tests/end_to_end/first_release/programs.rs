//! The first release's blocks of Rust, each with what it takes for granted, and a use of each name
//! in its prose.

use crate::support::{Scratch, opencl_device};

type Result = std::result::Result<(), Box<dyn std::error::Error>>;

const SOURCE: &str = "kernel void k(global int *p) { p[get_global_id(0)] = 7; }";

#[test]
fn a_launch() -> Result {
    use refkern::{MemoryKind, NdRange, args};

    let source = "kernel void saxpy(float a, global const float *x, global float *y) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}";
    let device = refkern::open_device("cpu")?;
    let kernel = device.kernel(&refkern::compile("saxpy.cl", source, "")?, "saxpy")?;
    let x = device.alloc_from(MemoryKind::Device, &[1.0f32; 1024])?;
    let y = device.alloc_from(MemoryKind::Shared, &[0.5f32; 1024])?;

    let range = NdRange::new([1024]).local([64]);
    let launch = device.queue().launch(&kernel, range, args![2.0f32, &x, &y])?;
    assert!(launch.wait()?.findings.is_empty());
    assert_eq!(y.read()?[0], 2.5);
    Ok(())
}

#[test]
fn events() -> Result {
    use refkern::{MemoryKind, UserEvent};

    let device = refkern::open_device("interpreter")?;
    let (queue, gate) = (device.out_of_order_queue(), UserEvent::new());
    let numbers = device.alloc::<u32>(MemoryKind::Shared, 4)?;

    let filled = queue.after([gate.event()]).fill(&numbers, 7, 4)?;
    let in_task = numbers.clone();
    let changed = queue.after([&filled]).host_task(move || {
        in_task.write()?[0] = 1;
        Ok(())
    })?;
    gate.complete();
    changed.wait()?;
    assert_eq!(*numbers.read()?, [1, 7, 7, 7]);
    Ok(())
}

#[test]
fn judging_results() -> Result {
    use refkern::{
        case::Case,
        diff::{Conclusion, Judge},
    };

    let (case, judge) =
        (Case::read(format!("{}/saxpy.toml", super::STORED))?, Judge::with_defaults()?);
    let y = [1.0f32, 3.5, 6.0, 8.5, 11.0, 13.5].map(f32::to_le_bytes);
    let judgement = judge.results(&case, &[(0, y.as_flattened())])?;
    assert_eq!(judgement.conclusion(), Conclusion::Agrees, "{judgement}");
    Ok(())
}

#[test]
fn generating() -> Result {
    use refkern::{
        diff::{Conclusion, Judge},
        fuzz::*,
    };

    let (seed, device) = (1, refkern::open_device("interpreter")?);
    let features = Features::for_device(device.info()).without("cospi")?;
    let case = generate(seed, &features);
    let judgement = Judge::with_defaults()?.device(&case, &device)?;
    assert_eq!(judgement.conclusion(), Conclusion::Agrees);

    assert!(!generate_sequence(seed, &features).steps.is_empty());
    assert!(!variants(seed, &features).is_empty());
    Recipe::from(vec![1, 2, 3]).case(&features.clone().scaled(2)).compile()?;
    let _strategy = cases(features);
    SelfCheck::new()?.check(&case, seed)?;
    Ok(())
}

#[test]
fn compiling_and_linking() -> Result {
    use refkern_frontend::{Settings, compile_object, compile_with, link, link_library};

    let (source, settings) = (SOURCE.to_owned(), Settings::default());
    let module = refkern_frontend::compile("gemv.cl", &source, "-D TILE=16 -I include")?;
    assert!(
        refkern_frontend::parse_ir("k.rk", &module.to_string())?.expanded()?.kernel("k").is_some()
    );
    assert!(compile_with("k.cl", SOURCE, "", &settings)?.warnings.is_empty());

    let helpers = "int seven(void) { return 7; }".to_owned();
    let kernels = "int seven(void); kernel void k(global int *p) { *p = seven(); }".to_owned();
    let (helpers, _warnings) = compile_object("helpers.cl", &helpers, "-I include", &settings)?;
    let (kernels, _warnings) = compile_object("kernels.cl", &kernels, "", &settings)?;
    let program = link(&[&kernels, &helpers])?;
    assert!(program.module.kernel("k").is_some());
    link(&[&kernels, &link_library(&[&helpers])?])?;
    Ok(())
}

#[test]
fn an_opencl_device() -> Result {
    let Some(name) = opencl_device("the first release's OpenCL backend") else { return Ok(()) };
    use refkern_gpu_backend::{KernelCode, OpenClBackend, OpenClOptions};

    let mut options = OpenClOptions::default();
    options.code = KernelCode::Original;
    let device = refkern_runtime::Device::new(OpenClBackend::open(&name, &options)?);
    device.kernel(&refkern::compile("k.cl", SOURCE, "")?, "k")?;
    Ok(())
}

#[expect(dead_code, reason = "it only has to compile: the test binary is no worker")]
fn a_worker(options: &mut refkern_gpu_backend::OpenClOptions) -> Result {
    use refkern_gpu_backend::{KernelCode, WorkerCommand};

    if std::env::args().nth(1).as_deref() == Some("worker") {
        return Ok(refkern_gpu_backend::serve()?);
    }
    options.worker = Some(WorkerCommand::new(std::env::current_exe()?, ["worker"]));
    options.use_svm = false;
    if let Some(worker) = &mut options.worker {
        worker.build_limit = worker.reply_limit;
    }
    [options.code, _] = [KernelCode::Pinned, KernelCode::Unpinned];
    Ok(())
}

#[test]
fn emitting_and_building() -> Result {
    use refkern::opencl::{EmitOptions, emit, emitted_name};

    let mut module = refkern_ir::Module::default();
    let id = refkern_ir::Builder::kernel(&mut module, "dot").finish();
    let module = module.verify()?;
    assert_eq!(emitted_name(&module, id)?, "dot_");
    assert!(emit(&module, &EmitOptions::default())?.contains("kernel void dot_("));
    Ok(())
}

#[test]
fn memory_copies_and_fills() -> Result {
    use refkern::{Buffer, ErrorKind, MemoryKind};

    let device = refkern::open_device("interpreter")?;
    let queue = device.queue().blocking();
    let (a, b) = (device.alloc::<u8>(MemoryKind::Host, 4)?, Buffer::plain(vec![0u8; 4]));
    queue.memset(&a, 1, 4)?;
    queue.memset2d(&a, 2, 2, 1, 2)?;
    queue.memcpy(&b, &a, 4)?;
    queue.fill2d(&b, 2, 3, 1, 1)?;
    queue.copy(&b, &a, 2)?;
    queue.memcpy2d(&b, 1, &a, 2, 1, 2)?;
    let last = queue.copy2d(&b, 1, &a, 2, 1, 2)?;
    queue.finish()?;
    let _ = (last.status(), last.timing());
    assert_eq!((a.to_vec()?, b.to_vec()?), (vec![3, 1, 2, 1], vec![3, 2, 2, 1]));

    assert_eq!(a.sub_buffer(..2)?.cast::<u16>()?.read_only().to_vec()?, [0x103]);
    let inside = a.slice(1..)?.address().ok_or("no address")?;
    assert_eq!(device.pointer_info(inside).map(|info| info.size), Some(4));
    let _guard = a.write()?;
    assert_eq!(queue.memset(&a, 0, 4).err().map(|error| error.kind()), Some(ErrorKind::Deadlock));
    let _ = (device.alloc::<u8>(MemoryKind::Device, 1)?, refkern::Device::wrap::<u8>);
    let _ = [ErrorKind::Crash, ErrorKind::Hang, ErrorKind::Device];
    Ok(())
}

#[test]
fn launch_options_and_findings() -> Result {
    use refkern::{Allow, Arg, FindingKind, LaunchOptions, MemoryKind, NdRange};

    let source = "kernel void k(global int *p, global int *q, local int *s, int a, short b) {
        p[0] = a + b + get_global_id(0);
    }";
    let mut options = refkern::DeviceOptions::default();
    options.cpu.quick_compile = true;
    let device = refkern::open_device_with("cpu", &options)?;
    let kernel = device.kernel(&refkern::compile("k.cl", source, "")?, "k")?;
    let p = device.alloc_from(MemoryKind::Shared, &[0])?;
    let args =
        [Arg::from(&p), Arg::null(), Arg::local_bytes(4), Arg::value(1), Arg::bytes(&[2, 0])];
    let options = LaunchOptions::new()
        .time_limit(std::time::Duration::from_secs(60))
        .checked(true)
        .allow(FindingKind::SameValueRace)
        .allow(Allow::HandOff)
        .reach(&p)
        .trace(&p);
    let range = NdRange::new([2]).offset([1]);
    assert!(kernel.grid(&range)?.is_some());
    let report = device.queue().launch_with(&kernel, range, &args, &options)?.wait()?;
    let race: &refkern::Finding = &report.findings[0];
    assert_eq!((race.kind, race.lines(), race.count), (FindingKind::DataRace, vec![2], 1));
    assert!(race.work_item.is_some() && race.other.is_some() && !race.message.is_empty());
    assert!(!race.locations.is_empty() && race.calls.is_empty() && report.output.is_empty());
    Ok(())
}

#[expect(dead_code, reason = "it only has to compile")]
fn a_backend_that_checks(memory: &refkern::backend::LaunchMemory, _: refkern::backend::Findings) {
    let _ = &memory.shadow;
}

#[test]
fn profiles() -> Result {
    use refkern::{DeviceOptions, compile_for, profile};

    let scratch = Scratch::new();
    let mut small = refkern::open_device("interpreter")?.info().clone();
    small.max_group_size = 2;
    profile::save(&small, scratch.path("small.toml"))?;
    let mut options = DeviceOptions::default();
    options.like = Some(profile::read(scratch.path("small.toml"))?);
    let device = refkern::open_device_with("interpreter", &options)?;
    device.kernel(&compile_for(device.info(), "k.cl", SOURCE, "")?, "k")?;
    assert_eq!(device.info().max_group_size, 2);
    Ok(())
}

#[test]
fn campaigns_and_reductions() -> Result {
    use refkern::{
        case::Case,
        diff::Judge,
        fuzz::{
            campaign::Campaign,
            reduce::{ReduceOptions, reduce, reduce_on},
        },
    };

    let scratch = Scratch::new();
    let mut campaign = Campaign::new(scratch.path("out"));
    campaign.count = Some(1);
    let summary = campaign.run(|| refkern::open_device("interpreter"), |_progress| {})?;
    assert!(summary.failures.is_empty() && summary.total.compared() > 0);

    let case = Case::read(format!("{}/reduced.toml", super::STORED))?;
    let (judge, options) = (Judge::with_defaults()?, ReduceOptions::default());
    let still_fails = |case: &Case| case.to_string().contains("get_global_size");
    assert!(still_fails(&reduce(&case, still_fails, &options)?.case));
    let devices = [refkern::open_device("interpreter")?];
    let refusal = reduce_on(&case, &judge, &devices, &options).err().ok_or("it was reduced")?;
    assert!(refusal.to_string().contains("does not fail"));
    Ok(())
}

#[test]
fn math_and_its_audit() -> Result {
    use refkern::{
        audit::{Audit, Builtin, Coverage},
        ir::{Conversion, Op, Scalar},
        math::{convert, evaluate, ulp_error},
    };

    let [three, nine] = [3.0, 9.0].map(f64::to_bits);
    assert_eq!(evaluate(Op::Sqrt, Scalar::F64, &[nine]), Some(three));
    assert_eq!(ulp_error(Op::Sqrt, Scalar::F64, &[nine], three + 1), Some(1.0));
    let plain = Conversion { saturate: false, rounding: None };
    assert_eq!(convert(Scalar::F64, Scalar::I32, plain, nine), 9);

    let (device, mut coverage) = (refkern::open_device("interpreter")?, Coverage::default());
    coverage.samples = 4;
    let fabs = Builtin::named("fabs").ok_or("no fabs")?;
    let audit = Audit::new(&device, fabs, Scalar::F32, coverage).ok_or("no audit")?;
    assert_eq!(audit.run(&refkern::LaunchOptions::new(), |_| {})?.violations, 0);
    Ok(())
}
