//! Where a compiler could not be asked, a violation stands only if no answer would affect it.

use std::collections::{BTreeMap, HashSet};

use crate::{BufferVerdict, Doubt, Verdict, sets::Dealing};
use refkern_case::{self as case, Case};
use refkern_frontend::{Question, Settings};
use refkern_runtime::{Program, Source};

use crate::diff::{Judge, Result, dealing::Maker, excuse::withdraw, grouping, judge::ReferenceRun};

/// The most sets of answers to try, and the most different programs to run.
const GUESSES: usize = 256;
const PROGRAMS: usize = 16;

impl Judge {
    /// Makes a violation undecided unless the reference gives that element the same bits, and
    /// finds it violating, under every answer to the source's open questions and choices.
    pub(super) fn weigh_other_readings(
        &self,
        run: &ReferenceRun<'_>,
        (source, known): (&Source, &Settings),
        actual: &[Option<&[u8]>],
        maker: Maker<'_>,
        verdict: &mut Verdict,
    ) {
        let (before, mut open) = (verdict.elements().violating, BTreeMap::new());
        let programs = other_programs(run.case, run.kernel.program(), source, known, &mut open);
        let is_weighed = programs.is_some_and(|programs| {
            let weigh = |program| self.weigh_reading(run, program, actual, maker, verdict);
            programs.iter().map(weigh).all(|weighed| matches!(weighed, Ok(true)))
        });
        if !is_weighed {
            verdict.buffers.iter_mut().for_each(|buffer| withdraw(buffer, |_| false));
        }
        if verdict.elements().violating < before {
            verdict.doubts.splice(..0, open.values().map(unanswered));
        }
    }

    /// Withdraws the violations that do not hold for `program`, and says whether it could be
    /// judged.
    fn weigh_reading(
        &self,
        run: &ReferenceRun<'_>,
        program: &Program,
        actual: &[Option<&[u8]>],
        maker: Maker<'_>,
        verdict: &mut Verdict,
    ) -> Result<bool> {
        let (case, kernel) = (run.case, run.case.build(program, &self.reference)?);
        if case.local.is_none() && grouping::may_vary(&kernel) {
            return Ok(false);
        }
        let Ok(other) = self.run_reference(case, &kernel)? else { return Ok(false) };
        let mut theirs =
            self.hold(&other, actual, self.profile_of(maker), (false, Dealing::ByLocalId))?;
        self.weigh_dealing(&other, actual, maker, &mut theirs)?;
        for (ours, theirs) in verdict.buffers.iter_mut().zip(&theirs.buffers) {
            let versions = [run.results.read(ours.buffer)?, other.results.read(ours.buffer)?];
            let size = versions[0].len() / length(ours).max(1);
            withdraw(ours, |index| {
                let bytes = index as usize * size..(index as usize + 1) * size;
                versions[0][bytes.clone()] == versions[1][bytes]
                    && theirs.marks.binary_search_by_key(&index, |mark| mark.index).is_ok()
            });
        }
        Ok(true)
    }
}

fn length(buffer: &BufferVerdict) -> usize {
    let counts = buffer.elements;
    (counts.exact + counts.allowed + counts.violating + counts.undecided) as usize
}

pub(super) fn unanswered(question: &Question) -> Doubt {
    let message = format!("the device's compiler may have its own answer for `{}`", question.text);
    Doubt::new(message, question.location.clone())
}

/// Every program but `ours` that a conforming compiler may make of the source, unless they cannot
/// all be had. Adds the questions that it meets to `open`.
fn other_programs(
    case: &Case,
    ours: &Program,
    source: &Source,
    known: &Settings,
    open: &mut BTreeMap<String, Question>,
) -> Option<Vec<Program>> {
    let (mut pending, mut programs) = (vec![known.clone()], Vec::new());
    let mut seen = HashSet::from([ours.module().to_string()]);
    for _ in 0..GUESSES {
        let Some(guess) = pending.pop() else { return Some(programs) };
        let mut asked = case.questions_of(source, &guess).ok()?;
        asked.retain(|question| question.is_open() && !known.answers.contains_key(&question.text));
        for question in &asked {
            open.entry(question.text.clone()).or_insert_with(|| question.clone());
        }
        if asked.iter().any(|question| question.possible.is_none()) {
            return None;
        }
        if let Some(next) = asked.iter().find(|one| !guess.answers.contains_key(&one.text)) {
            for answer in next.possible.iter().flatten() {
                let mut longer = guess.clone();
                longer.answers.insert(next.text.clone(), answer.clone());
                pending.push(longer);
            }
            continue;
        }
        match case.compile_source(source, &guess) {
            Ok(compiled) if compiled.ambiguous.is_empty() => {
                let mut conditions = compiled.choices.iter().map(|(choice, _)| choice.condition());
                if let Some(next) = conditions.find(|&text| !guess.answers.contains_key(text)) {
                    for answer in ["0", "1"] {
                        let mut longer = guess.clone();
                        longer.answers.insert(next.to_owned(), Some(answer.to_owned()));
                        pending.push(longer);
                    }
                    continue;
                }
                if seen.insert(compiled.module.to_string()) {
                    programs.push(Program::new(compiled.module));
                }
            }
            // A compiler with these answers would have given no results.
            Err(case::Error::Compile(errors))
                if errors.iter().any(|error| error.message.starts_with("#error")) => {}
            _ => return None,
        }
        if programs.len() > PROGRAMS {
            return None;
        }
    }
    None
}
