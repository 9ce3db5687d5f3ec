//! Programs in SPIR-V. Each module's text is beside it.

use std::ffi::{CStr, c_char, c_void};

use crate::host::*;

const TALLY: &[u8] = include_bytes!("modules/tally.spv");
const CALLER: &[u8] = include_bytes!("modules/caller.spv");

fn from_il(host: &Host, bytes: &[u8]) -> Result<cl_program, cl_int> {
    make!(clCreateProgramWithIL(host.context, bytes.as_ptr().cast(), bytes.len()))
}

fn specialise<T>(program: cl_program, id: u32, value: T) -> cl_int {
    cl!(clSetProgramSpecializationConstant(program, id, size_of::<T>(), (&raw const value).cast()))
}

/// Its kernel adds `step` to a variable that starts at 100, and stores the sum.
pub fn tally(host: &Host, step: Option<u32>) -> cl_program {
    let program = from_il(host, TALLY).unwrap();
    step.inspect(|&step| assert_eq!(specialise(program, 7, step), CL_SUCCESS));
    assert_eq!(build(program, c""), CL_SUCCESS, "{}", host.log(program));
    program
}

fn result(host: &Host, program: cl_program) -> u32 {
    let out = host.buffer(0, &[14]);
    let kernel = kernel_of(program, &[out]);
    host.launch(kernel, 1);
    ok!(clReleaseKernel(kernel));
    host.read(out, 1)[0]
}

fn through_its_binary(host: &Host, program: cl_program) -> cl_program {
    let len = info!(usize, clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES))[0];
    let mut binary = vec![0u8; len];
    let mut place = binary.as_mut_ptr();
    ok!(clGetProgramInfo(program, CL_PROGRAM_BINARIES, 8, (&raw mut place).cast(), null_mut()));
    let binaries = (&raw mut place).cast();
    make!(clCreateProgramWithBinary(host.context, 1, &host.device, &len, binaries, null_mut()))
        .unwrap()
}

#[test]
fn a_module_runs_with_its_constants_and_so_does_its_binary() {
    isolated(&[], || {
        let host = Host::new();
        let versions = string(info!(u8, clGetDeviceInfo(host.device, CL_DEVICE_IL_VERSION)));
        assert!(versions.split(' ').any(|version| version == "SPIR-V_1.2"));
        let program = tally(&host, None);
        assert_eq!(info!(u8, clGetProgramInfo(program, CL_PROGRAM_IL)), TALLY);
        assert_eq!([(); 2].map(|()| result(&host, program)), [101, 102]);

        assert_eq!(specialise(program, 7, 20u32), CL_SUCCESS);
        assert_eq!(result(&host, program), 103, "a constant waits for the next build");
        assert_eq!(build(program, c""), CL_SUCCESS);
        assert_eq!(result(&host, program), 120);

        let copy = through_its_binary(&host, program);
        assert_eq!(build(copy, c""), CL_SUCCESS);
        assert_eq!(result(&host, copy), 120);
        assert_findings(&[]);
    });
}

#[test]
fn wrong_modules_and_constants_get_their_codes() {
    isolated(&[], || {
        let host = Host::new();
        for bytes in [&TALLY[..0], &TALLY[..22], b"kernel void k() {}  "] {
            assert_eq!(from_il(&host, bytes), Err(CL_INVALID_VALUE));
        }
        let program = from_il(&host, TALLY).unwrap();
        assert_eq!(specialise(program, 8, 1u32), CL_INVALID_SPEC_ID);
        assert_eq!(specialise(program, 7, 1u64), CL_INVALID_VALUE);
        assert_eq!(specialise(host.program(ONES), 7, 1u32), CL_INVALID_PROGRAM);
        let open = from_il(&host, CALLER).unwrap();
        assert_eq!(build(open, c""), CL_BUILD_PROGRAM_FAILURE);
        assert!(host.log(open).contains("triple"));
    });
}

#[test]
fn a_module_is_compiled_and_linked_with_opencl_c() {
    isolated(&[], || {
        let host = Host::new();
        let parts = [
            from_il(&host, CALLER).unwrap(),
            host.program("uint triple(uint x) { return 3 * x; }"),
        ];
        let objects = parts.map(|part| {
            ok!(clCompileProgram(part, 0, null(), null(), 0, null(), null_mut(), None, null_mut()));
            through_its_binary(&host, part)
        });
        let inputs = objects.as_ptr();
        let linked =
            make!(clLinkProgram(host.context, 0, null(), null(), 2, inputs, None, null_mut()));
        assert_eq!(result(&host, linked.unwrap()), 42);
    });
}

type Access = Option<
    unsafe extern "C" fn(
        cl_command_queue,
        cl_program,
        *const c_char,
        cl_bool,
        usize,
        usize,
        *mut c_void,
        cl_uint,
        *const cl_event,
        *mut cl_event,
    ) -> cl_int,
>;

#[test]
fn the_host_reads_and_writes_a_variable_by_its_name() {
    isolated(&[], || {
        let host = Host::new();
        let (program, value) = (tally(&host, None), host_memory(&[0]));
        let read = extension!(c"clEnqueueReadGlobalVariableINTEL", Access);
        let write = extension!(c"clEnqueueWriteGlobalVariableINTEL", Access);
        let access = |function: Access, name: &CStr, offset| {
            let (function, name) = (function.unwrap(), name.as_ptr());
            call!(function(
                host.queue,
                program,
                name,
                CL_TRUE,
                4,
                offset,
                value,
                0,
                null(),
                null_mut()
            ))
        };
        assert_eq!((access(Some(read), c"the_total", 0), ints(value, 1)[0]), (CL_SUCCESS, 100));
        ints(value, 1)[0] = 7;
        assert_eq!(access(Some(write), c"the_total", 0), CL_SUCCESS);
        assert_eq!(result(&host, program), 8);
        assert_eq!(access(Some(read), c"the_total", 1), CL_INVALID_VALUE);
        assert_eq!(access(Some(read), c"another", 0), CL_INVALID_ARG_VALUE);
    });
}
