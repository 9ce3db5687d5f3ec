//! Building, linking, binaries, and what a kernel says of itself.

use crate::host::*;

fn binary_of(program: cl_program) -> Vec<u8> {
    let mut binary = vec![0u8; info!(usize, clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES))[0]];
    let mut place = binary.as_mut_ptr();
    ok!(clGetProgramInfo(program, CL_PROGRAM_BINARIES, 8, (&raw mut place).cast(), null_mut()));
    binary
}

fn load(host: &Host, binary: &[u8]) -> Result<cl_program, cl_int> {
    let (mut bytes, mut own) = (binary.as_ptr(), 1);
    let loaded = make!(clCreateProgramWithBinary(
        host.context,
        1,
        &host.device,
        &binary.len(),
        &raw mut bytes,
        &raw mut own
    ));
    assert_eq!(own, loaded.err().unwrap_or(CL_SUCCESS));
    loaded
}

#[test]
fn a_clean_build_has_no_log_and_a_failed_one_says_why() {
    isolated(&[], || {
        let host = Host::new();
        let program = host.program("kernel void k(global int *p) {\n*p = VALUE; }");
        assert_eq!(build(program, c"-no-such-option"), CL_INVALID_BUILD_OPTIONS);
        assert_eq!(build(program, c""), CL_BUILD_PROGRAM_FAILURE);
        assert!(host.log(program).contains("<source>:2:6"), "{}", host.log(program));
        assert_eq!(
            make!(clCreateKernel(program, c"k".as_ptr())),
            Err(CL_INVALID_PROGRAM_EXECUTABLE)
        );
        assert_eq!((build(program, c"-D VALUE=1"), host.log(program)), (CL_SUCCESS, String::new()));
        assert_eq!(make!(clCreateKernel(program, c"j".as_ptr())), Err(CL_INVALID_KERNEL_NAME));
        let kernel = kernel_of(program, &[]);
        assert_eq!(build(program, c"-D VALUE=2"), CL_INVALID_OPERATION);
        ok!(clReleaseKernel(kernel));
        assert_eq!(build(program, c"-D VALUE=2"), CL_SUCCESS);
    });
}

#[test]
fn a_binary_stands_alone_and_any_damage_is_refused() {
    isolated(&[], || {
        let host = Host::new();
        std::fs::write("value.h", "#define VALUE (BASE + 2)").unwrap();
        let program =
            host.program("#include \"value.h\"\nkernel void k(global int *p) { *p = VALUE; }");
        assert_eq!(build(program, c"-I . -D BASE=40"), CL_SUCCESS);
        let binary = binary_of(program);
        std::fs::remove_file("value.h").unwrap();
        let (loaded, mem) = (load(&host, &binary).unwrap(), host.empty(0, 4));
        assert_eq!(build(loaded, c""), CL_SUCCESS);
        host.launch(kernel_of(loaded, &[mem]), 1);
        assert_eq!(host.read::<i32>(mem, 1), [42]);
        for at in 1..binary.len() {
            let mut damaged = binary.clone();
            damaged[at] ^= 1;
            assert_eq!(
                [load(&host, &damaged), load(&host, &binary[..at])],
                [Err(CL_INVALID_BINARY); 2]
            );
        }
    });
}

#[test]
fn objects_link_through_a_library_and_its_binary() {
    isolated(&[], || {
        let host = Host::new();
        let compile = |source| {
            let (program, header) = (host.program(source), host.program("int seven(void);"));
            let mut name = c"seven.h".as_ptr();
            ok!(clCompileProgram(
                program,
                0,
                null(),
                null(),
                1,
                &header,
                &raw mut name,
                None,
                null_mut()
            ));
            program
        };
        let link = |options: &std::ffi::CStr, inputs: &[cl_program]| {
            let (count, mut code) = (inputs.len() as u32, 1);
            let linked = cl!(clLinkProgram(
                host.context,
                0,
                null(),
                options.as_ptr(),
                count,
                inputs.as_ptr(),
                None,
                null_mut(),
                &raw mut code
            ));
            (linked, code)
        };
        let user = compile("#include <seven.h>\nkernel void k(global int *p) { *p = seven(); }");
        let (failed, code) = link(c"", &[user]);
        assert!(code == CL_LINK_PROGRAM_FAILURE && host.log(failed).contains("'seven'"));
        assert_eq!(link(c"-wrong", &[user]), (null_mut(), CL_INVALID_LINKER_OPTIONS));
        let (library, _) = link(c"-create-library", &[compile("int seven(void) { return 7; }")]);
        let library = load(&host, &binary_of(library)).unwrap();
        let kind = info!(u32, clGetProgramBuildInfo(library, host.device, CL_PROGRAM_BINARY_TYPE));
        assert_eq!(kind, [CL_PROGRAM_BINARY_TYPE_LIBRARY]);
        let mem = host.empty(0, 4);
        host.launch(kernel_of(link(c"", &[user, library]).0, &[mem]), 1);
        assert_eq!(host.read::<i32>(mem, 1), [7]);
    });
}

#[test]
fn a_kernel_describes_itself() {
    isolated(&[], || {
        let host = Host::new();
        let source = "kernel __attribute__((reqd_work_group_size(4, 2, 1)))
            void k(global const uint *restrict in, local int *more) { local int own[5]; own[0] = 1; }";
        let unasked = cl!(clGetKernelArgInfo(
            host.kernel(source, &[]),
            0,
            CL_KERNEL_ARG_NAME,
            0,
            null_mut(),
            null_mut()
        ));
        assert_eq!(unasked, CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
        let program = host.program(source);
        build(program, c"-cl-kernel-arg-info");
        let kernel = kernel_of(program, &[]);
        assert_eq!(
            string(info!(u8, clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_TYPE_NAME))),
            "uint*"
        );
        let qualifiers = u64::from(CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_RESTRICT);
        assert_eq!(
            info!(u64, clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_TYPE_QUALIFIER)),
            [qualifiers]
        );
        let ask = |name| info!(usize, clGetKernelWorkGroupInfo(kernel, null_mut(), name));
        assert_eq!(ask(CL_KERNEL_COMPILE_WORK_GROUP_SIZE), [4, 2, 1]);
        ok!(clSetKernelArg(kernel, 1, 100, null()));
        assert_eq!(ask(CL_KERNEL_LOCAL_MEM_SIZE), [120]);
    });
}

#[test]
fn printf_goes_to_standard_output() {
    let printed = isolated(&[], || {
        let host = Host::new();
        host.launch(
            host.kernel(r#"kernel void k() { printf("item %d\n", (int)get_global_id(0)); }"#, &[]),
            2,
        );
    });
    assert!(printed.is_none_or(|text| text.contains("item 0\nitem 1\n")));
}

#[test]
fn bytes_that_are_not_utf8_reach_a_string_from_the_source_and_the_options() {
    isolated(&[], || {
        let host = Host::new();
        let source = c"constant uchar own[] = \"\xe9\", given[] = GIVEN;
            kernel void k(global int *p) { p[0] = own[0]; p[1] = given[0]; p[2] = sizeof own; }";
        let mut text = source.as_ptr();
        let program = make!(clCreateProgramWithSource(host.context, 1, &raw mut text, null()));
        let (program, options) = (program.unwrap(), c"-DGIVEN=NAME(\xfc) -DNAME(x)=#x");
        assert_eq!(
            info!(u8, clGetProgramInfo(program, CL_PROGRAM_SOURCE)),
            source.to_bytes_with_nul()
        );
        assert_eq!(build(program, options), CL_SUCCESS, "{}", host.log(program));
        let kept = info!(u8, clGetProgramBuildInfo(program, host.device, CL_PROGRAM_BUILD_OPTIONS));
        assert_eq!(kept, options.to_bytes_with_nul());
        let mem = host.empty(0, 12);
        host.launch(kernel_of(program, &[mem]), 1);
        assert_eq!(host.read::<i32>(mem, 3), [0xe9, 0xfc, 2]);
    });
}

#[test]
fn what_is_not_portable_is_named_in_the_log_of_a_build_and_of_a_link() {
    isolated(&[], || {
        let (host, source) = (Host::new(), "kernel void k(size_t n) {}");
        let [built, compiled] = [(); 2].map(|()| host.program(source));
        assert_eq!(build(built, c""), CL_SUCCESS);
        ok!(clCompileProgram(compiled, 0, null(), null(), 0, null(), null_mut(), None, null_mut()));
        let linked =
            make!(clLinkProgram(host.context, 0, null(), null(), 1, &compiled, None, null_mut()));
        for log in [built, compiled, linked.unwrap()].map(|program| host.log(program)) {
            assert!(log.contains("not portable"), "{log}");
        }
    });
}
