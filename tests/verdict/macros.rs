//! The reference reads the program that the device reads, or says that it could not.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use refkern::{
    Device,
    backend::*,
    case::Case,
    diff::{Conclusion, Judgement},
    interpreter::Interpreter,
    ir::FunctionId,
};

use crate::{case, judge};

/// A driver that compiles the source itself, with macros of its own, and has no OpenCL C 3.0.
struct Driver {
    engine: Interpreter,
    macros: &'static str,
    builds: Arc<AtomicUsize>,
}

impl Backend for Driver {
    fn info(&self) -> &DeviceInfo {
        self.engine.info()
    }

    fn compile(&self, program: &Program, kernel: FunctionId) -> Result<Box<dyn Executable>> {
        self.builds.fetch_add(1, Relaxed);
        let source = program.source().unwrap();
        let options = format!("{} {}", self.macros, source.options);
        if options.contains("CL3.0") {
            return Err(Error::new(ErrorKind::Build, "no such version"));
        }
        let own = refkern::compile(&source.name, &source.text, &options)
            .map_err(|errors| Error::new(ErrorKind::Build, errors.to_string()))?;
        let kernel = own.module().kernel(&program.module().functions[kernel].name).unwrap();
        self.engine.compile(&own, kernel)
    }
}

/// The judgement on a driver with these macros, and how many builds it took.
fn on_driver(case: &Case, macros: &'static str) -> (Judgement, usize) {
    let builds = Arc::<AtomicUsize>::default();
    let device = Device::new(Driver { engine: Interpreter::new(), macros, builds: builds.clone() });
    (judge(|_| {}).device(case, &device).unwrap(), builds.load(Relaxed))
}

fn two_ints(body: &str) -> Case {
    let source = format!("kernel void k(global int *p) {{\n{body}\n}}");
    case(&source, "global = [1]; [[arg]]; type = 'int'; data = [0, 0]")
}

#[test]
fn the_device_is_asked_for_the_macros_that_the_source_tests() {
    for name in ["macro_clang", "macro_extension"] {
        let case = Case::read(format!("tests/cases/verdict/{name}.toml")).unwrap();
        let (judgement, _) = on_driver(&case, "-D __clang__ -D cl_khr_mipmap_image");
        assert_eq!(judgement.conclusion(), Conclusion::Agrees, "{judgement}");
    }
    let macros = "-D __A -D __B=7 -D ODD -D __OPENCL_VERSION__=120 -D CLK_LOCAL_MEM_FENCE=16";
    for (body, expected_builds) in [
        ("p[0] = 1; barrier(CLK_LOCAL_MEM_FENCE);", 1),
        ("#ifndef G1\n#endif\n#ifndef G2\n#endif\n#ifdef ODD\np[0] = 1;\n#endif", 2),
        ("p[0] = __OPENCL_VERSION__; p[1] = CLK_LOCAL_MEM_FENCE;", 2),
        ("#ifndef __A\n#error\n#elif __B > 5\np[0] = __B;\n#endif", 3),
    ] {
        let (judgement, builds) = on_driver(&two_ints(body), macros);
        assert_eq!(
            (judgement.conclusion(), builds),
            (Conclusion::Agrees, expected_builds),
            "{body}"
        );
    }
}

#[test]
fn a_device_that_gave_its_macros_can_still_violate() {
    let case = two_ints("#ifdef __A\np[0] = max(p[1], 3);\n#endif");
    assert_eq!(on_driver(&case, "-D __A -D max=min").0.conclusion(), Conclusion::Violates);
}

#[test]
fn a_device_is_not_blamed_for_a_branch_or_a_version_that_one_side_lacks() {
    let (judgement, _) = on_driver(&two_ints("#ifdef __A\np[0] = own;\n#endif"), "-D __A -D own=1");
    assert_eq!(judgement.conclusion(), Conclusion::Undecided);
    assert_eq!(judgement.doubts()[0].location.as_ref().unwrap().line, 3);

    let mut case = two_ints("p[0] = 1;");
    case.options = "-cl-std=CL3.0".into();
    let (judgement, _) = on_driver(&case, "");
    assert_eq!(judgement.conclusion(), Conclusion::Undecided);
    assert!(judgement.reason().contains("does not support -cl-std=CL3.0"), "{judgement}");
}

#[test]
fn results_made_elsewhere_are_decided_where_no_macro_matters() {
    let counts = |condition: &str, like: bool| {
        let case =
            two_ints(&format!("p[0] = 1;\n#if {condition}\np[1] = 1;\n#else\np[1] = 2;\n#endif"));
        let profile = DeviceInfo::new("profile", DeviceKind::Other);
        let judge = judge(|options| options.like = like.then_some(profile));
        let judgement = judge.results(&case, &[(0, bytemuck::cast_slice(&[9, 9]))]).unwrap();
        let counts = judgement.elements();
        assert_eq!(judgement.doubts().is_empty(), counts.undecided == 0, "{judgement}");
        (counts.violating, counts.undecided)
    };
    assert_eq!(counts("defined TILE || defined __TILE_H__", false), (2, 0));
    assert_eq!(counts("defined cl_khr_fp64", true), (2, 0));
    assert_eq!(counts("__OPENCL_VERSION__ > 0", false), (2, 0));
    for condition in ["defined cl_khr_fp64", "__OPENCL_VERSION__ >= 200", "__clang__ && !__APPLE__"]
    {
        assert_eq!(counts(condition, false), (1, 1), "{condition}");
    }
    assert_eq!(counts("__clang_major__ > 10", false), (0, 2));
}

#[test]
fn results_made_elsewhere_are_decided_where_no_choice_of_the_compiler_matters() {
    let judged = |statement: &str| {
        let case = two_ints(&format!("p[0] = 1;\n{statement}"));
        judge(|_| {}).results(&case, &[(0, bytemuck::cast_slice(&[9, 9]))]).unwrap()
    };
    for statement in [
        "p[1] = as_short2(p[1]).x;",
        "p[1] = as_float2((short4)p[1]).x == 0;",
        "enum E { A } e = p[1]; p[1] = e - 1 < 0;",
        "p[1] = sizeof(bool);",
        "p[1] = sizeof(size_t);",
        "p[1] = sizeof p;",
        "p[1] = sizeof(struct { char c __attribute__((aligned)); });",
        "#ifndef __ENDIAN_LITTLE__\np[1] = 1;\n#endif",
    ] {
        let judgement = judged(statement);
        let counts = judgement.elements();
        assert_eq!((counts.violating, counts.undecided), (1, 1), "{statement}\n{judgement}");
        assert_eq!(judgement.doubts()[0].location.as_ref().unwrap().line, 3);
    }
    for statement in [
        "size_t i = get_global_id(0); p[i + 1] = sizeof(long);",
        "enum E { A, B } e = p[0]; p[1] = e == B;",
        "p[1] = as_int3((uint4)p[0]).x;",
        "#pragma unroll\nfor (int i = 0; i < 2; i++) p[1]++;",
    ] {
        assert_eq!(judged(statement).elements().violating, 2, "{statement}");
    }
}

#[test]
fn a_device_that_chooses_as_refkern_does_is_held_to_its_choices() {
    let case = two_ints("enum E { A } e = 3; p[0] = max(as_short2(e).x + sizeof(bool), sizeof p);");
    assert_eq!(on_driver(&case, "-D max=min").0.conclusion(), Conclusion::Violates);
    let case =
        two_ints("struct { char c __attribute__((aligned)); } s; p[0] = max(sizeof s, 1UL);");
    assert_eq!(on_driver(&case, "-D max=min").0.conclusion(), Conclusion::Violates);
    let (judgement, _) = on_driver(&two_ints("p[0] = sizeof(bool);"), "-D bool=int");
    assert_eq!(judgement.conclusion(), Conclusion::Undecided, "{judgement}");
}
