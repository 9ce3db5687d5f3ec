//! The count of verdicts for each kernel, and for each function that copies or fills.

use std::collections::BTreeMap;

use refkern_icd::record::{JudgedLaunch, Verdict};

type Counts = BTreeMap<Verdict, u64>;

#[derive(Default)]
pub struct Verdicts {
    launches: BTreeMap<String, Counts>,
    transfers: BTreeMap<String, Counts>,
}

impl Verdicts {
    /// Counts a launch, and gives whether to show it: a kernel's first with each verdict that
    /// needs explaining, and any that was saved. An undefined launch has its finding.
    pub fn add(&mut self, launch: &JudgedLaunch, is_transfer: bool) -> bool {
        let all = if is_transfer { &mut self.transfers } else { &mut self.launches };
        let counts = all.entry(launch.kernel.clone()).or_default();
        let count = counts.entry(launch.verdict).or_default();
        *count += 1;
        match launch.verdict {
            Verdict::Agrees => false,
            Verdict::Undefined => *count == 1 && !launch.details.is_empty(),
            Verdict::Violates | Verdict::Undecided => *count == 1 || launch.case.is_some(),
        }
    }

    pub fn has_violation(&self) -> bool {
        self.launches
            .values()
            .chain(self.transfers.values())
            .any(|counts| counts.contains_key(&Verdict::Violates))
    }

    /// A line for each function and each kernel, the worst kernel last, and then one for all launches.
    pub fn summary(&self, device: &str) -> String {
        let mut kernels = Vec::from_iter(&self.launches);
        kernels.sort_by_key(|(_, counts)| std::cmp::Reverse(counts.keys().next().copied()));
        let (mut text, mut all) = (String::new(), Counts::new());
        for (call, counts) in &self.transfers {
            text += &format!("refkern: {call}: {}\n", listed(counts));
        }
        for (kernel, counts) in kernels {
            text += &format!("refkern: `{kernel}`: {}\n", listed(counts));
            counts.iter().for_each(|(&verdict, count)| *all.entry(verdict).or_default() += count);
        }
        let launches = match all.values().sum() {
            1 => "1 launch".to_owned(),
            count => format!("{count} launches"),
        };
        let counts = if all.is_empty() { String::new() } else { format!(": {}", listed(&all)) };
        format!("{text}refkern: {launches} judged on {device}{counts}")
    }
}

fn listed(counts: &Counts) -> String {
    let word = |verdict: Verdict, count: u64| match verdict {
        Verdict::Agrees if count > 1 => "agree".to_owned(),
        Verdict::Violates if count > 1 => "violate".to_owned(),
        _ => verdict.to_string(),
    };
    let parts = counts.iter().map(|(&verdict, &count)| format!("{count} {}", word(verdict, count)));
    Vec::from_iter(parts).join(", ")
}
