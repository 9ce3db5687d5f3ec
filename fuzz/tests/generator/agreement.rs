//! Generated cases have no faults and one answer.

use std::collections::BTreeSet;

use arbitrary::{Arbitrary, Unstructured};
use proptest::test_runner::{Config, RngSeed, TestError, TestRunner};
use refkern_case::{Case, Source};
use refkern_fuzz::{Features, Recipe, SelfCheck, cases, generate, variants};

use crate::{results, source};

#[test]
fn engines_agree_on_generated_kernels() {
    let (engines, features) = (SelfCheck::new().unwrap(), Features::default());
    for seed in 0..192 {
        let case = generate(seed, &features);
        engines.check(&case, seed).unwrap_or_else(|why| panic!("seed {seed}: {why}\n{case}"));
    }
}

#[test]
fn the_self_check_objects_to_a_fault_and_to_a_result_that_varies() {
    let check = |body: &str| {
        let source = format!("kernel void k(global ulong *out) {{ {body} }}");
        let text =
            format!("source = {source:?}\nglobal = [2]\n[[arg]]\ntype = 'ulong'\ndata = [0]");
        SelfCheck::new().unwrap().check(&Case::parse("k.toml", &text).unwrap(), 0).unwrap_err()
    };
    assert_eq!(check("out[0] = get_global_id(0);").engine, "the interpreter");
    let address = check("int own[9]; if (get_global_id(0)) out[0] = (ulong)own;");
    assert!(address.cause.starts_with("element 0 of argument 0"), "{address}");
}

#[test]
fn a_case_survives_its_file_and_the_company_of_others() {
    let cases = Vec::from_iter((0..20).map(|seed| generate(seed, &Features::default())));
    let joined = String::from_iter(cases.iter().map(source));
    let program = refkern_case::compile("joined.cl", &joined, "-cl-std=CL3.0").unwrap();
    assert_eq!(program.kernel_names().count(), cases.len());
    for (seed, case) in (0..).zip(&cases) {
        let read = Case::parse("case.toml", &generate(seed, &Features::default()).to_string());
        let read = read.unwrap();
        assert_eq!((&read.source, &read.args), (&case.source, &case.args));
    }
}

#[test]
fn variants_give_the_same_results() {
    let (features, mut kinds) = (Features::default(), BTreeSet::new());
    for seed in 0..40 {
        let original = generate(seed, &features);
        let expected = results(&original);
        for variant in variants(seed, &features) {
            assert!(results(&variant) == expected, "{original}\n{variant}");
            kinds.insert([
                variant.source != original.source,
                variant.options != original.options,
                variant.local != original.local,
            ]);
        }
    }
    let one_change_each = [[false, false, true], [false, true, false], [true, false, false]];
    assert_eq!(Vec::from_iter(kinds), one_change_each);
}

#[test]
fn any_bytes_make_a_valid_case() {
    let features = Features::default().without("fmax").unwrap();
    for byte in [0, 1, 2, 3, 7, 50, 99, 128, 199, 255] {
        for len in [0, 90, 5000] {
            let recipe = Recipe::arbitrary_take_rest(Unstructured::new(&vec![byte; len])).unwrap();
            results(&recipe.case(&features));
        }
    }
}

#[test]
fn the_strategy_shrinks_a_failing_case() {
    let config =
        Config { failure_persistence: None, rng_seed: RngSeed::Fixed(1), ..Config::default() };
    let first_failure = std::cell::OnceCell::new();
    let outcome = TestRunner::new(config).run(&cases(Features::default()), |case| {
        let fails = source(&case).contains("switch");
        if fails {
            first_failure.get_or_init(|| source(&case).len());
        }
        proptest::prop_assert!(!fails);
        Ok(())
    });
    let Err(TestError::Fail(_, least)) = outcome else { panic!("no case had a switch") };
    assert!(
        matches!(&least.source, Source::Inline(text) if Some(&text.len()) < first_failure.get())
    );
    results(&least);
}
