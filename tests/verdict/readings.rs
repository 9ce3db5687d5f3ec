//! Kernels that C leaves open, on an engine that reads them otherwise than the reference does.

use refkern::diff::{Counts, Outcome};

use crate::{assert_explained, case, engine::Habits, judge};

const PRELUDE: &str = "
int next(int *s) { return ++*s; }
int take(global int *s) { return ++*s; }
int pair(int a, int b) { return 10 * a + b; }
int mark(global int *to, int *s) { if (*s) *to = 7; return 0; }
int wait(void) { barrier(CLK_LOCAL_MEM_FENCE); return 0; }
constant float fused = 0.1f * 10.0f - 1.0f;
typedef union { char c; int n; } U;
typedef struct { char c; int n; } S;";

/// How the elements fare, over several seeds.
fn counts(body: &str) -> Counts {
    let source = format!(
        "{PRELUDE}\nkernel void k(global int *o) {{\n\
         local int t[4]; int l = get_local_id(0), s = 0, z = 0; o += 4 * l;\n{body}\n}}"
    );
    let case =
        case(&source, "global = [4]; local = [4]; [[arg]]; type = 'int'; len = 16; fill = 0");
    let mut counts = Counts::default();
    for seed in 0..6 {
        let device = Habits::erratic(seed, true, "").device();
        let judgement = judge(|_| {}).device(&case, &device).unwrap();
        assert_explained(&judgement);
        assert!(matches!(judgement.outcome, Outcome::Judged(_)), "{body}: {judgement}");
        counts += judgement.elements();
    }
    counts
}

#[test]
fn another_reading_is_never_blamed() {
    let bodies = [
        "o[0] = pair(next(&s), next(&s));",
        "o[0] = pair(take(o + 1), o[1]);",
        "pair(mark(o, &s), next(&s));",
        "o[0] = pair(atomic_inc(o + 1), atomic_inc(o + 1));",
        "int a[2] = { s++, s++ }; o[0] = a[0];",
        "o[next(&s)] = next(&s);",
        "s += next(&s); o[0] = s;",
        "t[l] = 0; wait(); t[l] = 1; o[0] = pair(wait(), t[l ^ 1]);",
        "o[0] = as_int(fused);",
        "((global U *)o)->c = 1;",
        "U u; u.n = 0; u.c = 1; o[0] = u.n;",
        "((global int3 *)o)->x = 1;",
        "((global S *)o)->c = 1;",
    ];
    for body in bodies {
        let Counts { allowed, undecided, violating, .. } = counts(body);
        assert_eq!(violating, 0, "{body}");
        assert!(allowed + undecided > 0, "the engine took no liberty with {body}");
    }
}

#[test]
fn where_the_reading_does_not_matter_all_agree() {
    for body in ["o[0] = pair(next(&s), next(&z));", "U u; u.c = 1; u.n = 2; o[0] = u.c;"] {
        assert_eq!(counts(body).exact, 6 * 16, "{body}");
    }
}
