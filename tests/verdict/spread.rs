//! How violations are spread, and their map.

#[path = "../../src/bin/refkern/diff/plot.rs"]
mod plot;

use refkern::diff::{Judgement, Spread};

use self::plot::plot;
use crate::{case, judge};

/// Judges results in which the `lanes` ints of each work-item are 1, but 2 where `is_wrong` says.
fn judged(sizes: &str, lanes: usize, is_wrong: impl Fn(usize) -> bool) -> Judgement {
    let source = format!(
        "kernel void k(global int *p) {{
           size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
           for (int lane = 0; lane < {lanes}; lane++) p[i * {lanes} + lane] = 1;
         }}"
    );
    let len = 256 * lanes + 8;
    let case = case(&source, &format!("{sizes}; [[arg]]; type = 'int'; len = {len}; fill = 1"));
    let results: Vec<i32> = (0..len).map(|index| 1 + i32::from(is_wrong(index))).collect();
    judge(|_| {}).results(&case, &[(0, bytemuck::cast_slice(&results))]).unwrap()
}

fn spread(sizes: &str, lanes: usize, is_wrong: fn(usize) -> bool) -> Vec<Spread> {
    let judgement = judged(sizes, lanes, |index| index < 256 * lanes && is_wrong(index));
    judgement.spread(&judgement.verdict().unwrap().buffers[0])
}

const ROW: &str = "global = [256]; local = [32]";
const SQUARE: &str = "global = [16, 16]";

#[test]
fn each_pattern_is_named() {
    use Spread::*;
    assert_eq!(spread(ROW, 1, |_| false), []);
    assert_eq!(spread(ROW, 1, |_| true), [Everywhere]);
    assert_eq!(spread(ROW, 4, |i| i / 4 == 77), [WorkItem(vec![77])]);
    assert_eq!(spread(ROW, 4, |i| i % 4 == 2), [VectorComponent { component: 2, width: 4 }]);
    assert_eq!(spread(ROW, 4, |i| i / 4 % 8 == 7), [SimdLane { lane: 7, width: 8 }]);
    assert_eq!(spread(ROW, 1, |i| i / 32 == 3), [Group(vec![3])]);
    assert_eq!(
        spread(ROW, 1, |i| i % 32 == 0),
        [SimdLane { lane: 0, width: 32 }, LocalId(vec![0])]
    );
    assert_eq!(
        spread("global = [256]", 1, |i| i >= 251),
        [Edge { dimension: 0, is_last: true, depth: 5 }]
    );
    assert_eq!(spread(SQUARE, 1, |i| i < 16), [Edge { dimension: 1, is_last: false, depth: 1 }]);
    assert_eq!(spread(SQUARE, 1, |i| i < 16 || i % 16 == 15), [Border]);
    assert_eq!(spread(ROW, 1, |i| i % 3 == 0), [Scattered { work_items: 86 }]);
    let beyond = judged(ROW, 1, |i| i > 258);
    assert_eq!(beyond.spread(&beyond.verdict().unwrap().buffers[0]), [Untouched]);
}

#[test]
fn two_violations_make_no_lane() {
    assert_eq!(spread(ROW, 1, |i| i == 40 || i == 104), [Spread::Scattered { work_items: 2 }]);
}

#[test]
fn the_map_has_a_cell_for_each_violation_and_keeps_its_title_as_text() {
    let svg = plot(&[("<a> & b", &judged(ROW, 1, |i| i / 32 == 3))]);
    assert!(svg.contains("&lt;a&gt; &amp; b, arg0: 32 violating"), "{svg}");
    assert_eq!(svg.matches("#D55E00").count(), 2 * 32);
    assert!(plot(&[("clean", &judged(ROW, 1, |_| false))]).contains("No element violates"));
}
