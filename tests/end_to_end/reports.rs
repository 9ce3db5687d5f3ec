//! How findings are shown, and `--allow`.

use serde_json::json;

use crate::support::{ENGINES, Scratch, refkern};

const RACE_IN_A_CALL: &str = "\
void put(global int *p, int i) { p[0] = i; }
void both(global int *p, int i) {
  put(p, i);
}
kernel void k(global int *p) {
  both(p, get_global_id(0));
}";

const HAND_OFF: &str = "\
kernel void k(global int *data, global int *flag, global int *out) {
  data[get_global_id(0)] = 1;
  mem_fence(CLK_GLOBAL_MEM_FENCE);
  if (atomic_inc(flag) == 1) out[0] = data[1 - get_global_id(0)];
}";

fn ints(buffers: usize) -> String {
    "global = [2]; local = [1]; ".to_owned()
        + &"[[arg]]; type = 'int'; len = 2; fill = 0; ".repeat(buffers)
}

#[test]
fn a_race_names_both_work_items_and_the_calls_but_its_lines_are_the_accesses() {
    let scratch = Scratch::new();
    let case = scratch.case("race.toml", RACE_IN_A_CALL, &ints(1));
    for device in ENGINES {
        let [line] = refkern(&["run", &case, "--device", device, "--json"]).exits(1).json();
        let [race] = &line["findings"].as_array().unwrap()[..] else { panic!("{line}") };
        assert_eq!([&race["kind"], &race["lines"]], [&json!("data-race"), &json!([1])]);
        let mut ids = ["work_item", "other_work_item"].map(|key| race[key]["group"][0].as_u64());
        ids.sort();
        assert_eq!((ids, &race["hand_off"]), ([Some(0), Some(1)], &json!(false)), "{device}");

        let ran = refkern(&["run", &case, "--device", device]).exits(1);
        ran.warns("^ both accesses").warns("= the other access: work-item [");
    }
    let [line] = refkern(&["run", &case, "--json"]).json();
    let calls = &line["findings"][0]["calls"];
    assert_eq!([&calls[0]["line"], &calls[1]["line"]], [3, 6]);
    let ran = refkern(&["run", &case]).warns("- inside this call (1 of 2, outwards)");
    ran.warns("6 |   both(p, get_global_id(0));");
}

#[test]
fn a_hand_off_can_be_allowed_alone() {
    let scratch = Scratch::new();
    let race = scratch.case("race.toml", RACE_IN_A_CALL, &ints(1));
    let hand_off = scratch.case("hand_off.toml", HAND_OFF, &ints(3));
    for device in ENGINES {
        let run =
            |case, flags: &[&str]| refkern(&[&["run", case, "--device", device], flags].concat());
        run(&hand_off, &[]).exits(1).warns("`--allow hand-off`").warns("- the other access");
        run(&hand_off, &["--allow", "hand-off"]).exits(0).prints("no findings");
        run(&race, &["--allow", "hand-off"]).exits(1);
        run(&race, &["--allow", "misaligned", "--allow", "data-race"]).exits(0);
    }
}

#[test]
fn a_buffer_with_no_contents_is_unwritten() {
    let scratch = Scratch::new();
    let source = "kernel void k(global int *p) { p[0] = p[1]; }";
    let case = |contents| {
        let keys = format!("global = [1]; [[arg]]; type = 'int'; len = 2; {contents}");
        scratch.case("case.toml", source, &keys)
    };
    for device in ENGINES {
        refkern(&["run", &case(""), "--device", device]).exits(1).warns("[uninitialized]");
        refkern(&["run", &case(""), "--device", device, "--no-check"]).exits(0);
        refkern(&["run", &case("fill = 0"), "--device", device]).exits(0);
    }
}

#[test]
fn only_faults_can_be_allowed() {
    let allow = |kind| refkern(&["run", "examples/off_by_one.toml", "--allow", kind]);
    allow("out-of-bounds").exits(0);
    allow("bounds").exits(2).warns("out-of-bounds").warns("hand-off");
    allow("timeout").exits(2).warns("time limit");
}
