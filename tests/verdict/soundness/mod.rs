//! Whatever a conforming device does, its results lie in the set.
//!
//! `REFKERN_TEST_ALL` asks for the long run, `REFKERN_TEST_SEEDS=7..8` for some seeds only, and
//! `REFKERN_TEST_OP=sin` for one op. `REFKERN_TEST_SHOW` prints each failing case whole.

mod groups;
mod images;
mod ops;
mod values;

use std::{env, fs, ops::Range};

use refkern::{
    Program,
    case::{Action, Case, Rows, Step},
    diff::{Conclusion, Counts, Outcome},
    fuzz::{Features, generate},
    ir::Accuracy,
    opencl::KernelCode,
};

use crate::{assert_explained, engine::Habits, judge};

fn seeds(quick: u64, long: u64) -> Range<u64> {
    match env::var("REFKERN_TEST_SEEDS") {
        Ok(range) => {
            range.split_once("..").map(|(a, b)| a.parse().unwrap()..b.parse().unwrap()).unwrap()
        }
        Err(_) => 0..if env::var_os("REFKERN_TEST_ALL").is_some() { long } else { quick },
    }
}

/// A device, and how it is asked to build.
#[derive(Clone, Copy, Debug)]
enum Setting {
    Plain,
    WithoutSubnormals,
    Options(&'static str),
    Pinned,
    NativeBound,
    Embedded,
}

impl Setting {
    const ALL: [Setting; 14] = [
        Setting::Plain,
        Setting::WithoutSubnormals,
        Setting::Pinned,
        Setting::Options("-cl-denorms-are-zero"),
        Setting::NativeBound,
        Setting::Options("-cl-fp32-correctly-rounded-divide-sqrt"),
        Setting::Plain,
        Setting::Options("-cl-no-signed-zeros"),
        Setting::WithoutSubnormals,
        Setting::Options("-cl-finite-math-only"),
        Setting::Options("-cl-mad-enable"),
        Setting::Options("-cl-fast-relaxed-math"),
        Setting::Embedded,
        Setting::Options("-cl-std=CL3.0 -cl-unsafe-math-optimizations"),
    ];

    fn of_seed(seed: u64) -> Setting {
        Setting::ALL[seed as usize % Setting::ALL.len()]
    }
}

/// What many runs came to.
#[derive(Default)]
struct Tally {
    elements: Counts,
    runs: u64,
    undefined: u64,
    false_alarms: Vec<String>,
}

impl Tally {
    fn try_case(
        &mut self,
        name: &str,
        case: &Case,
        program: &Program,
        setting: Setting,
        seed: u64,
    ) {
        let mut case = case.clone();
        if let Setting::Options(options) = setting {
            case.options = format!("{} {options}", case.options);
        }
        let mut habits =
            Habits::erratic(seed, !matches!(setting, Setting::WithoutSubnormals), &case.options);
        let judge = judge(|options| match setting {
            Setting::Pinned => {
                options.code = KernelCode::Pinned;
                habits = Habits {
                    fuses: false,
                    reads_source: false,
                    divides_exactly: true,
                    ..Habits::erratic(seed, true, "")
                };
            }
            Setting::NativeBound => {
                options.state_bound("native", Accuracy::Ulp(64.0)).unwrap();
                habits.native_ulps = Some(64.0);
            }
            Setting::Embedded => habits.is_embedded = true,
            _ => {}
        });
        let name = format!("{name}, seed {seed}, {setting:?}");
        let judgement = judge.program(&case, program, &habits.device()).expect(&name);
        assert_explained(&judgement);
        self.runs += 1;
        self.elements += judgement.elements();
        match judgement.outcome {
            Outcome::Undefined(_) => self.undefined += 1,
            Outcome::Judged(_) if judgement.conclusion() != Conclusion::Violates => {}
            // Its rounding has led the engine into a fault, as the oracle foresaw.
            Outcome::Excused(..) => self.undefined += 1,
            _ => {
                let shown = env::var_os("REFKERN_TEST_SHOW").map(|_| format!("\n{case}"));
                self.false_alarms.push(format!("{name}: {judgement}{}", shown.unwrap_or_default()));
            }
        }
    }

    /// Asserts that there was no false alarm, and that the test could have raised one: this share
    /// of the elements with other bits than the reference's was decided, and there were many.
    #[track_caller]
    fn is_sound(&self, least_allowed: u64, least_share: f64) {
        let Tally { elements, runs, undefined, false_alarms } = self;
        println!("{runs} runs, {undefined} undefined: {elements:?}");
        assert!(
            false_alarms.is_empty(),
            "{}\n{} false alarms",
            false_alarms.join("\n"),
            false_alarms.len()
        );
        if env::var_os("REFKERN_TEST_SEEDS").is_none() {
            let differing = (elements.allowed + elements.undecided).max(1);
            let share = elements.allowed as f64 / differing as f64;
            assert!(elements.allowed >= least_allowed && share >= least_share, "{elements:?}");
            assert!(undefined * 5 <= *runs, "{undefined} of {runs} were undefined");
        }
    }
}

fn corpus() -> Vec<Case> {
    let folders = ["tests/cases/valid", "tests/cases/clean", "tests/cases/language"];
    let entries = folders.into_iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension() == Some("toml".as_ref()));
    paths.sort();
    paths.iter().map(|path| Case::read(path).unwrap()).collect()
}

#[test]
fn with_no_liberties_the_engine_is_the_reference() {
    let device = Habits::default().device();
    for case in corpus() {
        let judgement = judge(|_| {}).device(&case, &device).unwrap();
        let Counts { exact, allowed, .. } = judgement.elements();
        let is_exact = judgement.conclusion() == Conclusion::Agrees && exact > 0 && allowed == 0;
        assert!(is_exact, "{}: {judgement}", case.path.display());
    }
}

#[test]
fn the_corpus_stays_in_its_sets() {
    let mut tally = Tally::default();
    for case in corpus().iter().chain(&crate::sharpness::suite()) {
        let program = case.compile().unwrap();
        for seed in seeds(2, 24) {
            tally.try_case(
                &case.path.to_string_lossy(),
                case,
                &program,
                Setting::of_seed(seed),
                seed,
            );
        }
    }
    tally.is_sound(1000, 0.7);
}

#[test]
fn generated_kernels_stay_in_their_sets() {
    let mut tally = Tally::default();
    for seed in seeds(8, 1000) {
        let case = generate(seed, &Features::default());
        let program = case.compile().unwrap();
        tally.try_case("a generated kernel", &case, &program, Setting::of_seed(seed), seed);
    }
    // They are made to have one right answer, so few elements differ.
    tally.is_sound(0, 0.0);
}

#[test]
fn kernels_with_many_answers_stay_in_their_sets() {
    let mut tally = Tally::default();
    let inexact = Features::default().with("inexact-flow").unwrap();
    let with_atomics = inexact.clone().with("ordered-atomics").unwrap();
    for seed in seeds(120, 20_000) {
        let case = generate(seed, if seed % 3 == 0 { &with_atomics } else { &inexact });
        let program = case.compile().unwrap_or_else(|why| panic!("{why}"));
        tally.try_case("a generated kernel", &case, &program, Setting::of_seed(seed), seed);
    }
    tally.is_sound(500, 0.25);
}

#[test]
fn sequences_of_inexact_launches_stay_in_their_sets() {
    let mut tally = Tally::default();
    let mut case = Case::read("tests/cases/verdict/jacobi_twenty_launches.toml").unwrap();
    let rows = |buffer, offset| Rows { buffer, offset, pitch: 100 };
    case.steps.truncate(4);
    case.steps.insert(
        1,
        Step::new(Action::Copy { from: rows(0, 3), to: rows(1, 50), width: 40, height: 5 }),
    );
    case.steps.insert(
        3,
        Step::new(Action::Fill {
            to: rows(1, 7),
            bits: 0.1f32.to_bits().into(),
            width: 9,
            height: 3,
        }),
    );
    let program = case.compile().unwrap();
    for seed in seeds(3, 140) {
        tally.try_case("a sequence", &case, &program, Setting::of_seed(seed), seed);
    }
    tally.is_sound(500, 0.7);
}
