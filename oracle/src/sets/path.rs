//! The ways that one work-item may go, and how they come together again.
//!
//! At a branch that its sets do not decide, a path forks. The one at the lowest step always runs
//! next, and two that reach the same step are joined, so they meet as early as they can.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    rc::Rc,
};

use refkern_ir::Scalar;

use super::{
    code::{Branch, Code, Reg, Site, Step},
    memory::Region,
    retries::{Facts, Update},
    value::{ObjectId, Set},
};

/// A loop is followed exactly for this many iterations that it may or may not run,
const DOUBTFUL_ITERATIONS: u32 = 64;
/// or this many within another such loop, since the counts multiply,
const NESTED_ITERATIONS: u32 = 3;
/// and for this many in all while another path waits, since this one might never end.
const FORKED_ITERATIONS: u32 = 1 << 16;

/// A work-item's own state.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Path {
    /// The next step.
    pub site: Site,
    pub registers: Vec<Set>,
    pub private: Vec<Rc<Region>>,
    /// Its stores to shared memory since it forked. They wait here, so that a store which every
    /// path makes replaces the old value.
    pub stores: Vec<Store>,
    pub updates: Vec<Update>,
    pub facts: Facts,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Store {
    pub object: ObjectId,
    pub offset: u64,
    pub size: u8,
    pub scalar: Option<Scalar>,
    pub set: Set,
    pub site: Site,
    /// Whether the old value may remain.
    pub is_weak: bool,
}

impl Store {
    pub fn is_at(&self, object: ObjectId, offset: u64, size: u8) -> bool {
        (self.object, self.offset, self.size) == (object, offset, size)
    }

    pub fn overlaps(&self, object: ObjectId, offset: u64, size: u8) -> bool {
        self.object == object
            && self.offset < offset + u64::from(size)
            && offset < self.offset + u64::from(self.size)
    }
}

impl Path {
    pub fn new(code: &Code) -> Path {
        let private = vec![Rc::default(); code.private_count];
        Path { registers: code.registers.clone(), private, ..Path::default() }
    }

    #[inline]
    pub fn get(&self, reg: Reg) -> Set {
        self.registers[reg as usize]
    }

    /// Makes two paths that wait at one step equal, if they are in all that they still need.
    pub fn forget_dead_registers(&mut self, code: &Code) {
        let site = self.site as usize - 1;
        self.registers[code.heights[site] as usize..].fill(Set::Unwritten);
        if let Step::Atomic { to: Some(to), .. } | Step::AtomicLoad { to, .. } = code.steps[site] {
            self.registers[to as usize] = Set::Unwritten;
        }
    }

    /// Adds the step that starts one side of a branch to the trail in this register, a hash of all
    /// such steps.
    pub fn turn(&mut self, trail: Reg, site: Site) {
        let mixed = |bits: u64| {
            let mut hasher = DefaultHasher::new();
            (bits, site).hash(&mut hasher);
            Set::exactly(Scalar::U64, hasher.finish())
        };
        self.registers[trail as usize] = self.get(trail).exact().map_or(Set::Any, mixed);
    }

    /// Where the branch at this step leads, if that is decided.
    #[inline]
    pub fn target(&self, site: Site, branch: Branch) -> Option<Site> {
        let holds = self.registers[branch.condition as usize].exact()? != 0;
        Some(if holds == branch.expected { site + 1 } else { branch.otherwise })
    }

    /// Takes the branches ahead that it decides. Joined before them, the two sides of `&&` would
    /// lose what each knows.
    fn run_ahead(&mut self, code: &Code) {
        loop {
            self.site = match code.steps[self.site as usize] {
                Step::Copy { to, from } => {
                    self.registers[to as usize] = self.registers[from as usize];
                    self.site + 1
                }
                Step::Turn { trail } => {
                    self.turn(trail, self.site);
                    self.site + 1
                }
                Step::Jump(target) => target,
                Step::Branch(branch) if let Some(target) = self.target(self.site, branch) => target,
                _ => return,
            };
        }
    }

    /// Makes it hold what another path at the same step does, and says whether it grew.
    fn absorb(&mut self, other: &Path, code: &Code, widens: bool) -> bool {
        let merged = |own: Set, theirs: Set, scalar| {
            let joined = own.join(theirs, scalar);
            if widens { own.widen(joined) } else { joined }
        };
        let mut grew = false;
        let live = code.constant_count..code.heights[self.site as usize] as usize;
        for (own, &theirs) in self.registers[live.clone()].iter_mut().zip(&other.registers[live]) {
            if *own != theirs {
                let set = merged(*own, theirs, None);
                grew |= std::mem::replace(own, set) != set;
            }
        }
        for (own, theirs) in self.private.iter_mut().zip(&other.private) {
            if !Rc::ptr_eq(own, theirs) {
                grew |= Rc::make_mut(own).absorb(theirs, widens);
            }
        }
        let facts = self.facts.common(other.facts);
        grew |= std::mem::replace(&mut self.facts, facts) != facts;
        grew |= self.absorb_updates(&other.updates, widens);
        let before = self.stores.clone();
        let same = |one: &Store, other: &Store| one.is_at(other.object, other.offset, other.size);
        for own in &mut self.stores {
            own.is_weak |= !other.stores.iter().any(|theirs| same(own, theirs));
        }
        for theirs in &other.stores {
            match self.stores.iter_mut().find(|own| same(own, theirs)) {
                Some(own) => {
                    own.set = merged(own.set, theirs.set, own.scalar);
                    own.is_weak |= theirs.is_weak;
                }
                None => self.stores.push(Store { is_weak: true, ..*theirs }),
            }
        }
        grew || self.stores != before
    }
}

/// The paths of a work-item that wait while another runs.
#[derive(Default)]
pub(super) struct Forks {
    /// From the highest step down.
    waiting: Vec<Path>,
    failure: Option<Box<Failure>>,
    loops: Vec<Loop>,
    /// How often a store or an atomic has changed shared memory while paths waited.
    pub changes: u64,
}

/// The path on which a compare-exchange has failed. It waits until the other has left their loop,
/// since joined they would not know who must try again.
struct Failure {
    path: Path,
    /// The loop's last step.
    last: Site,
    /// Whether the other has gone back to the loop's start, where the test may be.
    is_passed: bool,
}

/// A loop that runs while another path waits.
struct Loop {
    first: Site,
    last: Site,
    /// Whether a path has left it in this iteration.
    is_left: bool,
    doubtful: u32,
    most_doubtful: u32,
    iterations: u32,
    /// The path at the start of this iteration, and [`Forks::changes`] then.
    start: Option<(Path, u64)>,
}

impl Loop {
    fn widens(&self) -> bool {
        self.doubtful > self.most_doubtful || self.iterations > FORKED_ITERATIONS
    }
}

impl Forks {
    #[inline]
    pub fn any(&self) -> bool {
        !self.waiting.is_empty() || self.failure.is_some()
    }

    /// The step at which the running path must let another catch up, or join it.
    #[inline]
    pub fn next_site(&self) -> Site {
        let waiting = self.waiting.last().map_or(Site::MAX, |path| path.site);
        self.failure.as_ref().map_or(waiting, |failure| waiting.min(failure.last + 1))
    }

    /// Whether the running path is alone in the loop that ends at `last`.
    pub fn can_put_off(&self, last: Site) -> bool {
        self.failure.is_none() && self.next_site() > last
    }

    pub fn put_off(&mut self, path: Path, last: Site) {
        self.failure = Some(Box::new(Failure { path, last, is_passed: false }));
    }

    /// Whether whatever still changes must now stop changing.
    pub fn widens(&self) -> bool {
        self.loops.iter().any(Loop::widens)
    }

    pub fn park(&mut self, mut path: Path, code: &Code) {
        path.run_ahead(code);
        self.loops.iter_mut().for_each(|each| each.is_left |= path.site > each.last);
        match self.waiting.binary_search_by(|other| path.site.cmp(&other.site)) {
            Ok(address) => drop(self.waiting[address].absorb(&path, code, false)),
            Err(address) => self.waiting.insert(address, path),
        }
    }

    /// The path at the lowest step. There must be one.
    pub fn resume(&mut self) -> Path {
        let lowest = self.waiting.last().map_or(Site::MAX, |path| path.site);
        let failure = self.failure.take_if(|failure| failure.last < lowest);
        let path =
            failure.map(|own| own.path).or_else(|| self.waiting.pop()).expect("a path waits");
        let are_others = self.any();
        self.loops.retain(|each| path.site <= each.last && are_others);
        path
    }

    pub fn enter_loop(&mut self, first: Site) {
        self.loops.retain(|each| each.first < first && first <= each.last);
    }

    /// Notes that `path` is back at the start of the loop that ends at `last`, and says whether
    /// another iteration could show anything new.
    pub fn repeat(&mut self, path: &mut Path, last: Site, code: &Code) -> bool {
        let first = path.site;
        if let Some(failure) = self.failure.as_mut().filter(|failure| failure.last == last) {
            if !std::mem::replace(&mut failure.is_passed, true) {
                return true;
            }
            // It is no retry loop, since it goes on after a success.
            let failure = self.failure.take();
            failure.into_iter().for_each(|failure| self.park(failure.path, code));
        }
        self.loops.retain(|each| each.first <= first && last <= each.last);
        if self.loops.last().is_none_or(|each| each.last != last) {
            let is_nested = self.loops.iter().any(|each| each.doubtful > 1);
            self.loops.push(Loop {
                first,
                last,
                most_doubtful: if is_nested { NESTED_ITERATIONS } else { DOUBTFUL_ITERATIONS },
                is_left: true,
                doubtful: 0,
                iterations: 0,
                start: None,
            });
        }
        let this = self.loops.last_mut().expect("it was just added");
        let is_doubtful = std::mem::take(&mut this.is_left);
        this.doubtful = this.doubtful.saturating_add(is_doubtful.into());
        this.iterations = this.iterations.saturating_add(1);
        if let Some((mut start, changes)) = this.start.take() {
            let grew = start.absorb(path, code, this.widens());
            if !grew && changes == self.changes {
                return false;
            }
            if this.widens() {
                *path = start;
            }
        }
        // A loop whose state does not change, as one that retries an atomic, shows that at once.
        if this.widens() || (is_doubtful && this.doubtful <= 3) {
            this.start = Some((path.clone(), self.changes));
        }
        true
    }
}
