//! The sub-group size and non-uniform groups: by a case's keys, by flags and from a profile.

use crate::{
    like::SMALL,
    support::{ENGINES, Scratch, refkern},
};

const PRINT_SIZE: &str = r#"kernel void k() {
    int count = sub_group_reduce_add(1);
    if (get_global_id(0) == 0) printf("size %d;", count);
}"#;

/// A profile with sub-groups of 32, or of 64 on request, and with only uniform groups.
fn wide(scratch: &Scratch) -> String {
    let keys = "sub_group_size = 32\nsub_group_sizes = [32, 64]\n\
                features = ['__opencl_c_subgroups']\nextensions = [";
    scratch
        .write("wide.toml", SMALL.replace("extensions = [", &format!("{keys}'cl_khr_subgroups', ")))
}

#[test]
fn the_attribute_comes_before_the_flag_then_the_key_and_then_the_device() {
    let scratch = Scratch::new();
    let case = |attribute: &str, key: &str| {
        let keys = format!("options = '-cl-std=CL3.0'; global = [64]; local = [64]; {key}");
        scratch.case("case.toml", &format!("{attribute} {PRINT_SIZE}"), &keys)
    };
    let (profile, required) = (wide(&scratch), "__attribute__((intel_reqd_sub_group_size(2)))");
    for engine in ENGINES {
        let run = |case: &str, flags: &[&str], size: u32| {
            refkern(&[&["run", case, "--device", engine], flags].concat())
                .exits(0)
                .prints(&format!("size {size};"))
        };
        run(&case("", ""), &[], 16);
        run(&case("", ""), &["--like", &profile], 32);
        run(&case("", ""), &["--like", &profile, "--sub-group-size", "64"], 64);
        run(&case("", "sub_group_size = 8"), &[], 8);
        run(&case("", "sub_group_size = 8"), &["--sub-group-size", "4"], 4);
        run(&case(required, "sub_group_size = 8"), &["--sub-group-size", "4"], 2);
    }
    refkern(&["run", &case("", "sub_group_size = 8"), "--like", &profile])
        .exits(2)
        .warns("has no sub-groups of 8; its sizes are [32, 64]");
    refkern(&["run", &case("", "sub_group_size = 12")])
        .exits(2)
        .warns("case.toml:4: `sub_group_size`");
    refkern(&["run", &case("", ""), "--sub-group-size", "128"]).exits(2).warns("32 or 64");
}

#[test]
fn a_sequence_has_non_uniform_groups_unless_the_profile_lacks_them() {
    let scratch = Scratch::new();
    let source = "kernel void k(global int *p) { p[get_global_id(0)] += get_local_size(0); }";
    let keys = "options = '-cl-std=CL3.0'; global = [5]; local = [3]; \
                [[arg]]; type = 'int'; len = 5; fill = 0; expect = [7, 7, 7, 6, 3]; \
                [[step]]; do = 'launch'; [[step]]; do = 'launch'; global = [5]; local = [4]";
    let case = scratch.case("case.toml", source, keys);
    for engine in ENGINES {
        refkern(&["run", &case, "--device", engine]).exits(0).prints("5 elements as expected");
    }
    refkern(&["run", &case, "--like", &wide(&scratch)]).exits(2).warns("has no non-uniform groups");
}
