//! A C program that shows a failure with nothing but OpenCL.

use std::fmt::Write;

use refkern_case::{Action, Arg, Buffer, Case, Order, Rows, Sizes, Step};
use refkern_gpu_backend::{SpirvOptions, emit_spirv};
use refkern_interpreter::Interpreter;
use refkern_ir::{Addressing, ImageKind, ImageLayout, Sampler, Scalar};
use refkern_oracle::{Element, Verdict};
use refkern_runtime::{Device, DeviceInfo, backend::KernelCode};

use super::record::source_of;

const PRELUDE: &str = include_str!("standalone.c");
const NUMBERS_IN_A_LINE: usize = 8;

/// Without a verdict, the failure is that the program does not get to its end.
pub(super) fn c_program(
    case: &Case,
    verdict: Option<&Verdict>,
    on: &DeviceInfo,
    code: KernelCode,
) -> Option<String> {
    let program = case.compile_for(on).ok()?.0;
    let name = case.kernel_name(&program).ok()?;
    let loaded = case.load(&case.build(&program, &Device::new(Interpreter::new())).ok()?).ok()?;
    let mut main = Main::default();
    main.line(format!(
        "cl_device_id device = find_device(argc > 1 ? argv[1] : {});",
        string(&on.platform)
    ));
    main.line("cl_context context = MADE(clCreateContext(NULL, 1, &device, NULL, NULL, &error));");
    for (position, &order) in case.queues.iter().enumerate() {
        let flags =
            if order == Order::InOrder { "0" } else { "CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE" };
        main.line(format!("cl_command_queue queue{position} = MADE(clCreateCommandQueue(context, device, {flags}, &error));"));
    }
    let mut data = if code == KernelCode::Spirv {
        let mut options = SpirvOptions::default();
        options.device = Some(on.clone());
        main.line("cl_program program = MADE(clCreateProgramWithIL(context, module, sizeof module, &error));");
        array("module", Scalar::U32, &emit_spirv(program.module(), &options).ok()?)
    } else {
        main.line("cl_program program = MADE(clCreateProgramWithSource(context, 1, &source, NULL, &error));");
        let lines =
            source_of(case).split_inclusive('\n').map(|line| format!("\n    {}", string(line)));
        format!("static const char *source ={};\n", String::from_iter(lines))
    };
    main.line(format!(
        "cl_kernel kernel = build(program, device, {}, {});",
        string(&case.options),
        string(name)
    ));
    for (position, arg) in case.args.iter().enumerate() {
        let name = format!("data{position}");
        match arg {
            Arg::Buffer(buffer) => {
                data += &array(&name, buffer.scalar, &loaded.read(position).ok()?);
                main.buffer(position, buffer);
            }
            Arg::Value(scalar, bits) => {
                let bytes = bits
                    .iter()
                    .flat_map(|bits| bits.to_le_bytes().into_iter().take(scalar.size() as usize));
                data += &array(&name, *scalar, &Vec::from_iter(bytes));
            }
            &Arg::Sampler(sampler) => main.sampler(position, sampler),
            _ => {}
        }
    }
    main.run(case)?;
    main.line("int status = 0;");
    for buffer in verdict.iter().flat_map(|verdict| &verdict.buffers) {
        main.check(case, buffer.buffer, &buffer.violations);
    }
    main.line("return status;");
    Some(format!("{PRELUDE}\n{data}\nint main(int argc, char **argv) {{\n{}}}\n", main.0))
}

/// The statements of `main`.
#[derive(Default)]
struct Main(String);

impl Main {
    fn line(&mut self, line: impl AsRef<str>) {
        _ = writeln!(self.0, "    {}", line.as_ref());
    }

    fn buffer(&mut self, n: usize, buffer: &Buffer) {
        let flags = "CL_MEM_COPY_HOST_PTR";
        let plain =
            format!("MADE(clCreateBuffer(context, {flags}, sizeof data{n}, data{n}, &error))");
        let Some(ImageLayout { kind, format, size: [width, second, third], .. }) = buffer.image
        else {
            return self.line(format!("cl_mem arg{n} = {plain};"));
        };
        let more = match kind {
            ImageKind::OneD => String::new(),
            ImageKind::OneDBuffer => format!(", .buffer = texels{n}"),
            ImageKind::OneDArray => format!(", .image_array_size = {second}"),
            ImageKind::TwoD => format!(", {second}"),
            ImageKind::TwoDArray => format!(", {second}, .image_array_size = {third}"),
            ImageKind::ThreeD => format!(", {second}, {third}"),
        };
        let (order, ty, upper) =
            (format.order.name(), format.ty.name(), kind.name().to_ascii_uppercase());
        let (mut flags, mut host) = (flags, format!("data{n}"));
        if kind == ImageKind::OneDBuffer {
            self.line(format!("cl_mem texels{n} = {plain};"));
            (flags, host) = ("0", "NULL".to_owned());
        }
        self.line(format!("cl_image_format format{n} = {{CL_{order}, CL_{ty}}};"));
        self.line(format!("cl_image_desc shape{n} = {{CL_MEM_OBJECT_{upper}, {width}{more}}};"));
        self.line(format!("cl_mem arg{n} = MADE(clCreateImage(context, {flags}, &format{n}, &shape{n}, {host}, &error));"));
    }

    fn sampler(&mut self, n: usize, Sampler { normalized, addressing, filter }: Sampler) {
        let [addressing, filter] =
            [Addressing::name(addressing), filter.name()].map(str::to_ascii_uppercase);
        self.line(format!(
            "cl_sampler arg{n} = MADE(clCreateSampler(context, {}, CL_ADDRESS_{addressing}, CL_FILTER_{filter}, &error));",
            u8::from(normalized)
        ));
    }

    fn run(&mut self, case: &Case) -> Option<()> {
        let only =
            [Step::new(Action::Launch { args: (0..case.args.len()).collect(), range: None })];
        let steps = if case.steps.is_empty() { &only } else { &case.steps[..] };
        self.line(format!("cl_event done[{}];", steps.len()));
        for (position, step) in steps.iter().enumerate() {
            let after = Vec::from_iter(step.after.iter().map(|earlier| format!("done[{earlier}]")));
            let after = match after.len() {
                0 => "0, NULL".to_owned(),
                count => format!("{count}, (cl_event[]){{{}}}", after.join(", ")),
            };
            self.step(
                case,
                &step.action,
                &format!("queue{}", step.queue),
                (&after, &format!("&done[{position}]")),
            )?;
        }
        self.line(format!("OK(clWaitForEvents({}, done));", steps.len()));
        Some(())
    }

    fn step(
        &mut self,
        case: &Case,
        action: &Action,
        queue: &str,
        (after, done): (&str, &str),
    ) -> Option<()> {
        let size = |rows: &Rows| Some(u64::from(scalar_of(case, rows.buffer)?.size()));
        match action {
            Action::Launch { args, range } => {
                for (param, &n) in args.iter().enumerate() {
                    let value = match &case.args[n] {
                        Arg::Local(bytes) => format!("{bytes}, NULL"),
                        Arg::Null => "sizeof(cl_mem), NULL".to_owned(),
                        Arg::Value(..) => format!("sizeof data{n}, data{n}"),
                        _ => format!("sizeof arg{n}, &arg{n}"),
                    };
                    self.line(format!("OK(clSetKernelArg(kernel, {param}, {value}));"));
                }
                let own = Sizes {
                    global: case.global.clone(),
                    local: case.local.clone(),
                    offset: case.offset.clone(),
                };
                let Sizes { global, local, offset } = range.clone().unwrap_or(own);
                let dims = global.len();
                let range = [offset, Some(global), local]
                    .map(|own| own.map_or("NULL".to_owned(), |own| sizes(&own)))
                    .join(", ");
                self.line(format!(
                    "OK(clEnqueueNDRangeKernel({queue}, kernel, {dims}, {range}, {after}, {done}));"
                ));
            }
            Action::Copy { from, to, width, height } => {
                let size = size(to)?;
                let places = [
                    [from.offset * size, 0, 0],
                    [to.offset * size, 0, 0],
                    [width * size, *height, 1],
                ];
                let (places, pitches) = (
                    places.map(|own| sizes(&own)).join(", "),
                    [from, to].map(|rows| rows.pitch.max(*width) * size),
                );
                self.line(format!(
                    "OK(clEnqueueCopyBufferRect({queue}, arg{}, arg{}, {places}, {}, 0, {}, 0, {after}, {done}));",
                    from.buffer, to.buffer, pitches[0], pitches[1]
                ));
            }
            Action::Fill { to, bits, width, height } => {
                let (size, mut after) = (size(to)?, after.to_owned());
                for row in 0..*height {
                    let (start, len) = ((to.offset + row * to.pitch) * size, width * size);
                    self.line(format!("OK(clEnqueueFillBuffer({queue}, arg{}, &(cl_ulong){{{bits}u}}, {size}, {start}, {len}, {after}, {done}));", to.buffer));
                    after = format!("1, (cl_event[]){{*{done}}}");
                }
            }
            _ => return None,
        }
        Some(())
    }

    fn check(&mut self, case: &Case, n: usize, violations: &[Element]) {
        let (Some(Arg::Buffer(buffer)), false) = (case.args.get(n), violations.is_empty()) else {
            return;
        };
        self.line(match buffer.image {
            Some(image) => format!(
                "OK(clEnqueueReadImage(queue0, arg{n}, CL_TRUE, {}, {}, 0, 0, data{n}, 0, NULL, NULL));",
                sizes(&[0; 3]),
                sizes(&image.size.map(u64::from))
            ),
            None => format!("OK(clEnqueueReadBuffer(queue0, arg{n}, CL_TRUE, 0, sizeof data{n}, data{n}, 0, NULL, NULL));"),
        });
        for &Element { index, scalar, permitted, .. } in violations {
            // Bits, so that the sign of a zero counts and a half needs no type.
            let (size, sign) = (scalar.size(), 1u64 << (scalar.bits() - 1));
            let within = |(low, high): (u64, u64)| match scalar.is_float() {
                true if (low ^ high) & sign != 0 => {
                    format!("got <= {high:#x}u || (got >= {sign:#x}u && got <= {low:#x}u)")
                }
                true => format!("got >= {:#x}u && got <= {:#x}u", low.min(high), low.max(high)),
                false if low == high => format!("got == {low:#x}u"),
                false => format!(
                    "((got - {low:#x}u) & {:#x}u) <= {:#x}u",
                    scalar.mask(),
                    permitted.steps
                ),
            };
            let is_nan =
                || format!("(got & {:#x}u) > {:#x}u", sign - 1, scalar.float_bits(f64::INFINITY));
            let tests = permitted.range.map(within).into_iter().chain(permitted.nan.then(is_nan));
            let tests = Vec::from_iter(tests.map(|test| format!("({test})"))).join(" || ");
            self.line("{");
            self.line("    unsigned long long got = 0;");
            self.line(format!("    memcpy(&got, data{n} + {index}, {size});"));
            self.line(format!("    if (!({tests}))"));
            self.line(format!("        status = 1, printf(\"arg{n}[{index}] has the bits %#llx, but must be {permitted}\\n\", got);"));
            self.line("}");
        }
    }
}

fn scalar_of(case: &Case, position: usize) -> Option<Scalar> {
    case.buffers().find(|own| own.0 == position).map(|own| own.1.scalar)
}

fn sizes(sizes: &[u64]) -> String {
    format!("(size_t[]){{{}}}", Vec::from_iter(sizes.iter().map(u64::to_string)).join(", "))
}

fn array(name: &str, scalar: Scalar, bytes: &[u8]) -> String {
    let bits = bytes
        .chunks(scalar.size() as usize)
        .map(|own| own.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)));
    let numbers = Vec::from_iter(bits.map(|bits| number(scalar, bits)));
    let lines = Vec::from_iter(numbers.chunks(NUMBERS_IN_A_LINE).map(|line| line.join(", ")));
    format!("static cl_{} {name}[] = {{{}}};\n", scalar.opencl_name(), lines.join(",\n    "))
}

fn number(scalar: Scalar, bits: u64) -> String {
    let float = |value: f64, finite: String| match value {
        f64::INFINITY => "INFINITY".to_owned(),
        f64::NEG_INFINITY => "-INFINITY".to_owned(),
        _ if value.is_nan() => "NAN".to_owned(),
        _ => finite,
    };
    let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
    match scalar {
        Scalar::F32 => float(single.into(), format!("{single:?}f")),
        Scalar::F64 => float(double, format!("{double:?}")),
        _ if bits < 10_000 && !(scalar.is_signed() && scalar.sign_extend(bits) < 0) => {
            bits.to_string()
        }
        _ if scalar.is_signed() && scalar.sign_extend(bits) != i64::MIN => {
            scalar.sign_extend(bits).to_string()
        }
        _ => format!("{bits:#x}"),
    }
}

/// A string literal. Two question marks could start a trigraph.
fn string(text: &str) -> String {
    let escaped =
        text.bytes().zip(text.bytes().skip(1).chain([0])).map(|(byte, next)| match byte {
            b'\n' => "\\n".to_owned(),
            b'"' | b'\\' => format!("\\{}", char::from(byte)),
            b'?' if next == b'?' => "\\077".to_owned(),
            b' '..=b'~' => char::from(byte).to_string(),
            _ => format!("\\{byte:03o}"),
        });
    format!("\"{}\"", String::from_iter(escaped))
}
