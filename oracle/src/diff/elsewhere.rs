//! Judging results that were made where refkern cannot reach.

use refkern_case::Case;

use crate::diff::{
    Error, Judge, Judgement, Result, dealing::Maker, grouping, inputs::own_buffers,
    judge::ReferenceRun,
};

impl Judge {
    /// Judges results made anywhere: each buffer's position among the arguments, and its bytes.
    ///
    /// Buffers that the kernel does not change may be left out. If the kernel can see its
    /// grouping, the case must state the local size that made the results.
    pub fn results(&self, case: &Case, results: &[(usize, &[u8])]) -> Result<Judgement> {
        let actual = arrange(case, results)?;
        let reading = self.read_for_results(case)?;
        let reference = case.build(&reading.program, &self.reference)?;
        if case.local.is_none() && grouping::may_vary(&reference) {
            let why = "the kernel's results may depend on its local size, so `local` must give \
                       the one that made them";
            return Err(Error::unsuited(case, why));
        }
        self.after_reference(case, &reference, |run| {
            check_absent(run, &actual)?;
            self.judge_results(run, &reading, &actual, Maker::Elsewhere)
        })
    }
}

/// An entry for each of [`own_buffers`].
fn arrange<'a>(case: &Case, results: &[(usize, &'a [u8])]) -> Result<Vec<Option<&'a [u8]>>> {
    let buffers: Vec<_> = own_buffers(case).collect();
    let mut actual = vec![None; buffers.len()];
    for &(position, bytes) in results {
        let refuse = |why: &str| Err(Error::unsuited(case, format!("argument {position} {why}")));
        let Ok(index) = buffers.binary_search_by_key(&position, |&(own, _)| own) else {
            return refuse("has results, but is no buffer of its own");
        };
        let buffer = buffers[index].1;
        let (size, given) = (buffer.len.saturating_mul(buffer.scalar.size().into()), bytes.len());
        if size != given as u64 {
            return refuse(&format!("has {size} bytes, but its results have {given}"));
        }
        if actual[index].replace(bytes).is_some() {
            return refuse("has results twice");
        }
    }
    if results.is_empty() {
        return Err(Error::unsuited(case, "the results have no array for any buffer"));
    }
    Ok(actual)
}

fn check_absent(run: &ReferenceRun<'_>, actual: &[Option<&[u8]>]) -> Result<()> {
    if actual.iter().all(Option::is_some) {
        return Ok(());
    }
    let initial = run.case.load(run.kernel)?;
    for ((position, _), _) in own_buffers(run.case).zip(actual).filter(|(_, given)| given.is_none())
    {
        if *initial.read(position)? != *run.results.read(position)? {
            let why = format!("the results have no array arg{position}, which the kernel changes");
            return Err(Error::unsuited(run.case, why));
        }
    }
    Ok(())
}
