//! Holding each element of a buffer against the sets that were stored there.

use std::{collections::BTreeSet, ops::Range as Bytes};

use refkern_ir::{ChannelType, Scalar, Sources, Span};
use refkern_runtime::{Result, backend::Grid};
use smallvec::SmallVec;

use super::{BufferVerdict, Element, JudgedBuffer, Mark, Permitted};
use crate::{
    compare::distance,
    little_endian,
    sets::{Buffer, Format, Initial, Page, Range, Set, Slot, out_of_memory},
};

const LISTED_VIOLATIONS: usize = 8;
/// A float is decided if its range is narrower than this share of the buffer's largest magnitude.
const DECIDING_SHARE: f64 = 0.01;

/// The worse orders last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Exact,
    Allowed,
    Undecided,
    Violating,
}

/// One buffer's judgement, under way.
pub(super) struct Judging<'j, 'a> {
    pub sources: &'j Sources,
    /// The work-items that the stores name, if all launches have the same.
    pub grid: Option<Grid>,
    /// Whether a sampler may pick among texels, which makes a usual set wide and still telling.
    pub is_sampled: bool,
    pub versions: &'j JudgedBuffer<'a>,
    pub actual: &'a [u8],
    pub sets: &'j Buffer<'a>,
    /// The usual sets, if they were computed. They can allow an element, and never blame one.
    pub usual: Option<&'j Buffer<'a>>,
    pub spans: &'j [Span],
    /// The size of the type that the kernel takes the buffer to hold, and that type's padding.
    pub layout: Option<(usize, Vec<Bytes<u32>>)>,
    /// Present if the buffer is an image.
    pub channel: Option<ChannelType>,
    pub ignores_zero_signs: bool,
}

/// Why elements of one buffer are undecided, beside the doubts that the sets come with.
#[derive(Default)]
pub(super) struct Reasons {
    /// The steps that stored them.
    pub too_wide: BTreeSet<u32>,
    /// Present if the reference itself lies outside a set, with the step that stored it if one did.
    pub contradiction: Option<Option<u32>>,
}

/// A slot, with its place and what was found there.
struct Stored {
    slot: Slot,
    /// The type to show it as.
    scalar: Scalar,
    /// Present if the kernel stored a float. All else is compared by its bits.
    format: Option<Format>,
    /// Present if it is a channel of an image.
    channel: Option<ChannelType>,
    start: usize,
    actual: u64,
    reference: u64,
}

impl Judging<'_, '_> {
    pub fn run(&self, verdict: &mut BufferVerdict) -> Result<Reasons> {
        let (size, largest) = (self.versions.scalar.size() as usize, self.largest_magnitude());
        let (mut decided, mut written, mut reasons) = (0, 0, Reasons::default());
        let (mut lacks_memory, mut usual_page) = (false, Page::default());
        let (mut furthest, mut widest) = (None::<Element>, (0.0, None));
        self.each_page(|first, page, initial| {
            let len = Page::BYTES.min(self.actual.len() - first);
            self.usual.iter().for_each(|all| all.copy_page(first / Page::BYTES, &mut usual_page));
            for offset in (0..len).step_by(size) {
                let bytes = first + offset..first + offset + size;
                let is_equal = self.actual[bytes.clone()] == self.versions.reference[bytes];
                let (mut fate, mut culprit) = (Fate::Exact, None);
                let mut too_wide = SmallVec::<[u32; 2]>::new();
                let (mut is_written, mut is_decided) = (self.sets.is_lost(), !self.sets.is_lost());
                for slot in page.covering(offset as u8, size as u8, initial) {
                    let stored = self.stored(first, slot);
                    let is_narrow = stored.is_narrow(largest);
                    is_written |= slot.store.is_some() || slot.set == Set::Any;
                    is_decided &= is_narrow;
                    let own = match () {
                        _ if is_equal || stored.is_exact() => Fate::Exact,
                        _ if self.sets.is_lost() => Fate::Undecided,
                        _ if slot.set == Set::Unwritten
                            || self.differs_only_in_padding(&stored) =>
                        {
                            Fate::Allowed
                        }
                        _ if self.permits(&stored, stored.actual) && is_narrow => Fate::Allowed,
                        _ if self.permits(&stored, stored.actual) => Fate::Undecided,
                        _ if self.permits(&stored, stored.reference) => Fate::Violating,
                        _ => Fate::Undecided,
                    };
                    let site = slot.store.map(|(site, _)| site);
                    if !self.sets.is_lost() && !self.permits(&stored, stored.reference) {
                        reasons.contradiction.get_or_insert(site);
                    } else if own == Fate::Undecided && !self.sets.is_lost() {
                        too_wide.extend(site);
                    }
                    if own == Fate::Allowed
                        && slot.set != Set::Unwritten
                        && stored.width() > widest.0
                    {
                        widest = (stored.width(), Some(self.stored(first, slot)));
                    }
                    if own > fate {
                        (fate, culprit) = (own, Some(stored));
                    }
                }
                let usual = (fate == Fate::Undecided)
                    .then(|| self.usual_fate((first, offset), [page, &usual_page], largest))
                    .flatten();
                match usual {
                    Some((Fate::Allowed, stored)) => {
                        (fate, verdict.usual) = (Fate::Allowed, verdict.usual + 1);
                        if stored.width() > widest.0 {
                            widest = (stored.width(), Some(stored));
                        }
                    }
                    Some((Fate::Violating, stored)) => {
                        verdict.unusual += 1;
                        self.keep_furthest(&stored, &mut verdict.most_unusual);
                    }
                    _ => reasons.too_wide.extend(too_wide),
                }
                written += u64::from(is_written);
                decided += u64::from(is_written && is_decided);
                let counts = &mut verdict.elements;
                *match fate {
                    Fate::Exact => &mut counts.exact,
                    Fate::Allowed => &mut counts.allowed,
                    Fate::Undecided => &mut counts.undecided,
                    Fate::Violating => &mut counts.violating,
                } += 1;
                if let Some(stored) = culprit.filter(|_| fate == Fate::Violating) {
                    lacks_memory = lacks_memory || verdict.marks.try_reserve(1).is_err();
                    if lacks_memory {
                        return;
                    }
                    self.add_violation(
                        ((first + offset) / size) as u64,
                        &stored,
                        verdict,
                        &mut furthest,
                    );
                }
            }
        });
        if lacks_memory {
            return Err(out_of_memory());
        }
        let is_listed =
            |one: &Element| verdict.violations.iter().any(|listed| listed.index == one.index);
        verdict.violations.extend(furthest.filter(|furthest| !is_listed(furthest)));
        verdict.widest = widest.1.map(|stored| self.element(&stored));
        verdict.decided = Some((decided, written));
        Ok(reasons)
    }

    /// How the element at an offset into a page would fare if the usual sets were a proof, and the
    /// part of it that fares worst. The pages have its permitted and its usual sets.
    fn usual_fate(
        &self,
        (first, offset): (usize, usize),
        [page, own_page]: [&Page; 2],
        largest: f64,
    ) -> Option<(Fate, Stored)> {
        let usual = self.usual.filter(|usual| usual.is_written() && !usual.is_lost())?;
        let (offset, size) = (offset as u8, self.versions.scalar.size() as u8);
        let [initial, own_initial] = [self.sets, usual].map(|all| all.initial(first / Page::BYTES));
        let fates = own_page.covering(offset, size, own_initial).map(|slot| {
            let stored = self.stored(first, slot);
            let is_narrower =
                self.sets.is_lost() || page.read(slot.offset, slot.size, initial) != slot.set;
            let fate = match self.permits(&stored, stored.actual) {
                _ if stored.is_exact() => Fate::Exact,
                true if stored.is_narrow(largest) => Fate::Allowed,
                true if self.is_sampled && is_narrower && stored.is_bounded() => Fate::Allowed,
                false if self.permits(&stored, stored.reference) => Fate::Violating,
                _ => Fate::Undecided,
            };
            (fate, stored)
        });
        fates.max_by_key(|&(fate, _)| fate)
    }

    fn add_violation(
        &self,
        index: u64,
        stored: &Stored,
        verdict: &mut BufferVerdict,
        furthest: &mut Option<Element>,
    ) {
        verdict
            .marks
            .push(Mark { index, work_item: stored.slot.store.map(|(_, item)| item.into()) });
        // A value that is wider than the buffer's elements is listed once.
        let starts_in = (stored.start / self.versions.scalar.size() as usize) as u64;
        let is_new = verdict.violations.last().is_none_or(|last| last.index != starts_in);
        if is_new && verdict.violations.len() < LISTED_VIOLATIONS {
            verdict.violations.push(self.element(stored));
        }
        self.keep_furthest(stored, furthest);
    }

    fn keep_furthest(&self, stored: &Stored, furthest: &mut Option<Element>) {
        let severity = |distance: Option<u64>| (distance.is_none(), distance);
        let own = severity(distance(stored.scalar, stored.reference, stored.actual));
        if furthest.as_ref().is_none_or(|furthest| own > severity(furthest.distance)) {
            *furthest = Some(self.element(stored));
        }
    }

    /// Calls `each` with every page's first byte.
    fn each_page(&self, mut each: impl FnMut(usize, &Page, Initial<'_>)) {
        let mut page = Page::default();
        for index in 0..self.actual.len().div_ceil(Page::BYTES) {
            self.sets.copy_page(index, &mut page);
            each(index * Page::BYTES, &page, self.sets.initial(index));
        }
    }

    fn stored(&self, page_start: usize, slot: Slot) -> Stored {
        let start = page_start + usize::from(slot.offset);
        let bits = |raw: &[u8]| little_endian(&raw[start..][..slot.size.into()]);
        let own = self.versions.scalar;
        let is_element = own.size() == slot.size.into() && start.is_multiple_of(slot.size.into());
        let scalar = match slot.set {
            Set::Floats { size, .. } => Format::of_size(size).scalar(),
            _ => (slot.scalar.or(is_element.then_some(own)))
                .or(Scalar::int(slot.size.into(), false))
                .unwrap_or(Scalar::U64),
        };
        let is_typed = slot.scalar.is_some() || matches!(slot.set, Set::Floats { .. });
        Stored {
            slot,
            scalar,
            format: Format::of(scalar).filter(|_| is_typed),
            channel: self.channel.filter(|ty| slot.scalar == Some(ty.scalar())),
            start,
            actual: bits(self.actual),
            reference: bits(self.versions.reference),
        }
    }

    /// Of the reference's finite floats, each read as the type that it was stored as.
    fn largest_magnitude(&self) -> f64 {
        let (size, mut largest) = (self.versions.scalar.size() as usize, 0f64);
        self.each_page(|first, page, initial| {
            for offset in (0..Page::BYTES.min(self.actual.len() - first)).step_by(size) {
                for slot in page.covering(offset as u8, size as u8, initial) {
                    let stored = self.stored(first, slot);
                    let value = Format::of(stored.scalar)
                        .map(|format| format.decode(stored.reference).abs());
                    largest = largest.max(value.filter(|value| value.is_finite()).unwrap_or(0.0));
                }
            }
        });
        largest
    }

    fn permits(&self, stored: &Stored, bits: u64) -> bool {
        match stored.format {
            Some(format) => {
                let (range, value) = (stored.slot.set.rounded(format), format.decode(bits));
                range.contains(value)
                    || (self.ignores_zero_signs && value == 0.0 && range.has_zero())
            }
            None => stored.slot.set.bits(stored.slot.size).contains(bits),
        }
    }

    /// A store to a member may change the padding around it.
    fn differs_only_in_padding(&self, stored: &Stored) -> bool {
        let Some((size, padding)) = &self.layout else { return false };
        let is_padding = |at: usize| padding.iter().any(|gap| gap.contains(&((at % size) as u32)));
        let mut bytes = stored.start..stored.start + usize::from(stored.slot.size);
        self.sets.is_written()
            && (stored.slot.store.is_none() || stored.slot.set == Set::Any)
            && bytes.all(|at| self.actual[at] == self.versions.reference[at] || is_padding(at))
    }

    fn element(&self, stored: &Stored) -> Element {
        let Stored { slot, scalar, start, actual, reference, .. } = *stored;
        let (site, item) = slot.store.unzip();
        Element {
            index: (start / self.versions.scalar.size() as usize) as u64,
            scalar,
            actual,
            reference,
            permitted: stored.permitted(),
            distance: distance(scalar, reference, actual),
            work_item: item.zip(self.grid).map(|(item, grid)| grid.work_item_at(item.into())),
            location: site.and_then(|site| self.sources.locate(self.spans[site as usize])),
        }
    }
}

impl Stored {
    fn range(&self) -> Option<Range> {
        Format::of(self.scalar).map(|format| self.slot.set.rounded(format))
    }

    /// Among floats, every NaN equals every NaN.
    fn is_exact(&self) -> bool {
        let is_nan = |bits| self.format.is_some_and(|format| format.decode(bits).is_nan());
        self.actual == self.reference || (is_nan(self.actual) && is_nan(self.reference))
    }

    /// If it is a normalised channel, the code that stands for 1.
    fn unit(&self) -> Option<u32> {
        self.channel.and_then(ChannelType::unit)
    }

    fn width(&self) -> f64 {
        match self.unit() {
            Some(unit) => self.slot.set.bits(self.slot.size).span as f64 / f64::from(unit),
            None => {
                self.range().filter(|all| all.is_finite()).map_or(0.0, |all| all.high - all.low)
            }
        }
    }

    /// Whether its set comes of any bound at all.
    fn is_bounded(&self) -> bool {
        match self.range() {
            Some(range) => range.is_finite(),
            None if self.unit().is_some() => self.slot.set != Set::Any,
            None => self.slot.set.bits(self.slot.size).span < self.scalar.mask() >> 1,
        }
    }

    fn is_narrow(&self, largest: f64) -> bool {
        match self.range() {
            _ if self.slot.set == Set::Unwritten => true,
            Some(range) if range.is_point() || range == Range::ZEROS => true,
            // The two ways to round a half, of which one may overflow.
            Some(range)
                if self.channel == Some(ChannelType::HalfFloat)
                    && !range.nan
                    && self.permitted().steps == 1 =>
            {
                true
            }
            Some(range) => range.is_finite() && self.width() < DECIDING_SHARE * largest,
            None if let Some(unit) = self.unit() => {
                let codes = self.slot.set.bits(self.slot.size).span;
                codes as f64 <= (DECIDING_SHARE * f64::from(unit)).ceil()
            }
            None => self.slot.set.exact().is_some(),
        }
    }

    fn permitted(&self) -> Permitted {
        let scalar = self.scalar;
        let Some((format, range)) = Format::of(scalar).zip(self.range()) else {
            let bits = self.slot.set.bits(self.slot.size);
            let last = bits.start.wrapping_add(bits.span) & scalar.mask();
            return Permitted {
                scalar,
                range: Some((bits.start, last)),
                nan: false,
                steps: bits.span,
            };
        };
        let ends =
            range.has_numbers().then(|| (format.encode(range.low), format.encode(range.high)));
        let steps = ends.and_then(|(low, high)| distance(scalar, low, high)).unwrap_or(0);
        Permitted { scalar, range: ends, nan: range.nan, steps }
    }
}
