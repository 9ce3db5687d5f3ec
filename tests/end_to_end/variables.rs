//! Program-scope variables, in the library and in cases.

use refkern::{MemoryKind, args};

use crate::support::{ENGINES, Scratch, refkern};

const COUNTER: &str = "global int count = 5;
kernel void k(global int *p) { p[0] = ++count; }
kernel void twice() { count *= 2; }";
const LAUNCH: &str =
    "options = '-cl-std=CL3.0'; kernel = 'k'; global = [1]; [[arg]]; type = 'int'; len = 1";

#[test]
fn an_instance_keeps_its_variables_from_one_kernel_to_the_next() -> anyhow::Result<()> {
    let program = refkern::compile("counter.cl", COUNTER, "-cl-std=CL3.0")?;
    for engine in ENGINES {
        let device = refkern::open_device(engine)?;
        let (queue, out) = (device.queue(), device.alloc::<i32>(MemoryKind::Shared, 1)?);
        queue.launch(&device.kernel(&program, "twice")?, 1, &[])?;
        let kernel = device.kernel(&program, "k")?;
        let next = |kernel| {
            assert!(queue.launch(kernel, 1, args![&out])?.wait()?.findings.is_empty());
            anyhow::Ok(out.read()?[0])
        };
        let fresh = kernel.fresh();
        assert_eq!([next(&kernel)?, next(&fresh)?, next(&kernel)?], [11, 6, 12]);
        let count = device.instance(&program).variable("count")?.cast::<i32>()?;
        count.write()?[0] += 100;
        assert_eq!(next(&kernel)?, 113);
        assert!(kernel.instance().variable("total").unwrap_err().message().ends_with("`count`"));
    }
    Ok(())
}

#[test]
fn a_variable_is_aligned_as_it_asks() -> anyhow::Result<()> {
    let source =
        "global char c, page __attribute__((aligned(4096))); kernel void k() { page = c; }";
    let program = refkern::compile("page.cl", source, "-cl-std=CL3.0")?;
    let instance = refkern::open_device("cpu")?.instance(&program);
    for fresh in [(); 4].map(|()| instance.fresh()) {
        assert_eq!(fresh.variable("page")?.address().map(|address| address % 4096), Some(0));
    }
    Ok(())
}

#[test]
fn a_case_sets_and_expects_variables_which_its_steps_share() {
    let scratch = Scratch::new();
    let case = |variable: &str| {
        let steps = "[[step]]; do = 'launch'; [[step]]; do = 'launch'";
        let keys =
            format!("{LAUNCH}; expect = [42]; [[variable]]; type = 'int'; {variable}; {steps}");
        scratch.case("case.toml", COUNTER, &keys)
    };
    for engine in ENGINES {
        let case = case("name = 'count'; data = [40]; expect = [42]");
        refkern(&["run", &case, "--device", engine, "--repeat", "2"])
            .exits(0)
            .prints("2 elements as");
        refkern(&["diff", &case, "--device", engine]).exits(0);
    }
    refkern(&["run", &case("name = 'count'; expect = [8]")]).exits(1).warns("count[0] is 7, not 8");
    refkern(&["run", &case("name = 'count'; data = [1, 2]")]).exits(2).warns("has 4 bytes, not 8");
    refkern(&["run", &case("name = 'cuont'; data = [1]")]).exits(2).warns("it has `count`");
}

#[test]
fn a_case_sets_the_numbers_in_a_struct_and_leaves_its_pointer() {
    let source = "global int target = 1000;
global struct { global int *p; union { char c; int i; } u; int n; } s = {&target};
kernel void k(global int *out) { *out = *s.p + s.u.i + s.n; }";
    let keys = format!(
        "{LAUNCH}; expect = [1303]; [[variable]]; name = 's'; type = 'int'; data = [9, 9, 300, 3]"
    );
    let scratch = Scratch::new();
    refkern(&["run", &scratch.case("case.toml", source, &keys)]).exits(0).prints("as expected");
}

#[test]
fn launches_that_write_variables_must_be_ordered() {
    let keys = "options = '-cl-std=CL3.0'; kernel = 'twice'; global = [1]; queues = ['out-of-order']; \
                [[arg]]; null = true; [[step]]; do = 'launch'; args = []; [[step]]; do = 'launch'; args = []";
    let scratch = Scratch::new();
    refkern(&["run", &scratch.case("case.toml", COUNTER, keys)])
        .exits(2)
        .warns("it and step 0 both use program-scope memory");
}
