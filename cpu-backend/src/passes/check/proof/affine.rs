//! Linear forms over variables that have bounds.

use smallvec::SmallVec;

/// An index into the evaluator's ranges.
pub type Variable = usize;

/// The least value and the greatest.
pub type Range = (i64, i64);

/// `constant + Σ factor · variable`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Affine {
    pub constant: i64,
    /// Each variable comes once, and no factor is 0.
    pub terms: SmallVec<[(Variable, i64); 4]>,
}

impl Affine {
    pub fn number(constant: i64) -> Affine {
        Affine { constant, terms: SmallVec::new() }
    }

    pub fn variable(variable: Variable) -> Affine {
        Affine { constant: 0, terms: [(variable, 1)][..].into() }
    }

    pub fn as_number(&self) -> Option<i64> {
        if self.terms.is_empty() { Some(self.constant) } else { None }
    }

    pub fn factor(&self, variable: Variable) -> i64 {
        self.terms.iter().find(|term| term.0 == variable).map_or(0, |term| term.1)
    }

    /// `self + other * factor`.
    pub fn plus(mut self, other: &Affine, factor: i64) -> Option<Affine> {
        self.constant = self.constant.checked_add(other.constant.checked_mul(factor)?)?;
        for &(variable, own) in &other.terms {
            let added = own.checked_mul(factor)?;
            match self.terms.iter_mut().find(|term| term.0 == variable) {
                Some(term) => term.1 = term.1.checked_add(added)?,
                None => self.terms.push((variable, added)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        Some(self)
    }

    /// The constant, and the terms that `keep` chooses.
    pub fn only(&self, keep: impl Fn(Variable, i64) -> bool) -> Affine {
        let terms = self.terms.iter().copied().filter(|&(variable, factor)| keep(variable, factor));
        Affine { constant: self.constant, terms: terms.collect() }
    }

    pub fn bounds(&self, range_of: impl Fn(Variable) -> Range) -> Option<Range> {
        let (mut least, mut most) = (self.constant, self.constant);
        for &(variable, factor) in &self.terms {
            let (first, last) = range_of(variable);
            let (a, b) = (factor.checked_mul(first)?, factor.checked_mul(last)?);
            (least, most) = (least.checked_add(a.min(b))?, most.checked_add(a.max(b))?);
        }
        Some((least, most))
    }
}
