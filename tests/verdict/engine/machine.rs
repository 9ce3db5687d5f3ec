//! Memory, and the order in which work-items run.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    future::poll_fn,
    ops::Range,
    sync::atomic::Ordering::Relaxed,
    task::{Context, Poll, Waker},
};

use fastrand::Rng;
use refkern::{
    ImageLayout,
    backend::{Finding, FindingKind, Grid, Launch, LaunchArg},
    ir::{FunctionId, GlobalId, Space, VariableId},
};

use super::{Code, Fault, item::Item, liberty::Dice, meeting::Meetings};

/// How many groups are interleaved.
const WAVE: usize = 4;

/// An address is an object's number, from 1, above an offset of 32 bits.
pub struct Machine<'a> {
    pub code: &'a Code,
    pub grid: Grid,
    pub dice: RefCell<Dice>,
    /// Decides the order of operands.
    pub order: RefCell<Rng>,
    pub trap: RefCell<Option<Finding>>,
    /// Where each image starts. A kernel knows an image by its place here.
    pub images: RefCell<Vec<(u64, ImageLayout)>>,
    objects: RefCell<Vec<Vec<u8>>>,
    /// The space of each object that does not lie in global memory.
    spaces: RefCell<HashMap<u64, Space>>,
    globals: Vec<u64>,
    /// Rounds that loops may still make, since a liberty can make one endless.
    pub fuel: Cell<u64>,
    is_astray: Cell<bool>,
}

#[derive(Default)]
pub struct Group {
    pub variables: RefCell<HashMap<(FunctionId, VariableId), u64>>,
    /// Asynchronous copies made so far.
    pub copies: Cell<u64>,
    pub meetings: Meetings,
}

/// Lets other work-items run.
pub async fn pause() {
    let mut has_paused = false;
    poll_fn(
        |_| if std::mem::replace(&mut has_paused, true) { Poll::Ready(()) } else { Poll::Pending },
    )
    .await;
}

fn address_of(object: usize) -> u64 {
    (object as u64 + 1) << 32
}

pub fn run(code: &Code, launch: &Launch<'_>) -> Option<Finding> {
    let (module, habits) = (&code.module, code.habits);
    let raw =
        |bytes: &[std::sync::atomic::AtomicU8]| bytes.iter().map(|b| b.load(Relaxed)).collect();
    // The resident globals come first, so that their addresses last. The unused last byte of their
    // memory says whether they have this engine's addresses yet.
    let (layout, first_global) = (module.resident_layout(), 1 + launch.memories.len());
    let mut objects: Vec<Vec<u8>> = vec![Vec::new()];
    objects.extend(launch.memories.iter().map(|memory| raw(memory.bytes)));
    let is_new = launch.resident.is_some_and(|at| objects[1 + at][layout.size as usize - 1] == 0);
    if let Some(at) = launch.resident {
        objects.swap(0, 1 + at);
        objects[0][layout.size as usize - 1] = 1;
    }
    let place = |id: GlobalId| match layout.place(id) {
        Some(bytes) => address_of(0) + bytes.start,
        None => address_of(first_global + id.as_u32() as usize),
    };
    for (id, global) in &module.globals {
        let mut bytes = vec![0; module.types.size(global.ty) as usize];
        global.init.write(&module.types, global.ty, &mut bytes, &place);
        for (range, _) in global.unspecified.iter().filter(|_| habits.reads_source) {
            bytes[range.start as usize] ^= 1;
        }
        if let Some(own) = layout.place(id).filter(|_| is_new) {
            objects[0][own.start as usize..own.end as usize].copy_from_slice(&bytes);
        }
        objects.push(bytes);
    }
    let mut grid = launch.grid;
    if habits.fault == Some(Fault::OffsetIgnored) {
        grid.offset = [0; 3];
    }
    let machine = Machine {
        code,
        grid,
        dice: RefCell::new(Dice { rng: Rng::with_seed(habits.seed), habits }),
        order: RefCell::new(Rng::with_seed(!habits.seed)),
        trap: RefCell::new(None),
        images: RefCell::default(),
        objects: RefCell::new(objects),
        spaces: RefCell::default(),
        globals: module.globals.keys().map(place).collect(),
        fuel: Cell::new(20_000_000),
        is_astray: Cell::new(false),
    };
    let mut groups: Vec<u64> = (0..grid.group_count()).collect();
    machine.shuffle(&mut groups);
    groups
        .chunks(if habits.is_erratic { WAVE } else { 1 })
        .for_each(|wave| machine.run_wave(wave, launch));
    launch.resident.into_iter().for_each(|at| machine.objects.borrow_mut().swap(0, 1 + at));
    for (memory, bytes) in launch.memories.iter().zip(&machine.objects.borrow()[1..]) {
        memory.bytes.iter().zip(bytes).for_each(|(place, &byte)| place.store(byte, Relaxed));
    }
    let astray = machine.is_astray.get().then(|| Finding::new(FindingKind::OutOfBounds, "astray"));
    machine
        .trap
        .take()
        .or(astray)
        .or((machine.fuel.get() == 0).then(|| Finding::new(FindingKind::Timeout, "out of fuel")))
}

impl Machine<'_> {
    fn run_wave(&self, ids: &[u64], launch: &Launch<'_>) {
        let lasting = self.objects.borrow().len();
        let (grid, habits) = (self.grid, self.code.habits);
        let group = |&id: &u64| {
            let shape = grid.local_size_of(grid.group_at(id));
            let sub_groups = habits.dealing.sub_groups(shape, grid.sub_group_size, habits.seed);
            Group { meetings: Meetings::new(sub_groups), ..Group::default() }
        };
        let groups: Vec<Group> = ids.iter().map(group).collect();
        let mut tasks = Vec::new();
        for (&id, group) in ids.iter().zip(&groups) {
            let args: Vec<Vec<u8>> = launch.args.iter().map(|arg| self.bytes_of_arg(arg)).collect();
            for local in 0..grid.size_of_group(id) {
                let (item, args) = (
                    Item::new(self, group, grid.work_item(id, local), local as usize),
                    args.clone(),
                );
                tasks.push(Box::pin(async move {
                    item.run(&args).await;
                    group.meetings.end(local as usize);
                }));
            }
        }
        let mut context = Context::from_waker(Waker::noop());
        while !tasks.is_empty() {
            self.shuffle(&mut tasks);
            // Some sit a round out, so that others can get far ahead.
            tasks.retain_mut(|task| {
                let sits_out = self.code.habits.is_erratic && self.dice.borrow_mut().rng.bool();
                sits_out || task.as_mut().poll(&mut context).is_pending()
            });
        }
        self.objects.borrow_mut().truncate(lasting);
    }

    fn shuffle<T>(&self, things: &mut [T]) {
        if self.code.habits.is_erratic {
            self.dice.borrow_mut().rng.shuffle(things);
        }
    }

    fn bytes_of_arg(&self, arg: &LaunchArg) -> Vec<u8> {
        let address = match arg {
            LaunchArg::Value(bytes) => return bytes.clone(),
            LaunchArg::Local(bytes) => self.allocate(*bytes as u64, Space::Local),
            LaunchArg::Null => 0,
            LaunchArg::Pointer(pointer) => address_of(1 + pointer.memory) + pointer.offset as u64,
            LaunchArg::Image(pointer, layout) => {
                let mut images = self.images.borrow_mut();
                images.push((address_of(1 + pointer.memory) + pointer.offset as u64, *layout));
                images.len() as u64 - 1
            }
            LaunchArg::Sampler(sampler) => sampler.bits().into(),
        };
        address.to_le_bytes().to_vec()
    }

    pub fn global(&self, id: GlobalId) -> u64 {
        self.globals[id.as_u32() as usize]
    }

    pub fn space_of(&self, address: u64) -> Space {
        self.spaces.borrow().get(&(address >> 32)).copied().unwrap_or(Space::Global)
    }

    /// What memory holds that nobody wrote.
    pub fn garbage(&self, size: u64) -> Vec<u8> {
        let mut bytes = vec![0; size as usize];
        if self.code.habits.is_erratic {
            self.dice.borrow_mut().rng.fill(&mut bytes);
        }
        bytes
    }

    /// Puts garbage in those of these bytes that exist.
    pub fn spoil(&self, address: u64, size: u64) {
        let was_astray = self.is_astray.get();
        self.write(address, &self.garbage(size));
        self.is_astray.set(was_astray);
    }

    pub fn allocate(&self, size: u64, space: Space) -> u64 {
        let mut objects = self.objects.borrow_mut();
        objects.push(self.garbage(size));
        self.spaces.borrow_mut().insert(objects.len() as u64, space);
        address_of(objects.len() - 1)
    }

    fn place(&self, address: u64, size: usize) -> Option<(usize, Range<usize>)> {
        let (object, start) = (((address >> 32) as usize).wrapping_sub(1), address as u32 as usize);
        let fits =
            self.objects.borrow().get(object).is_some_and(|bytes| start + size <= bytes.len());
        self.is_astray.set(self.is_astray.get() || !fits);
        fits.then_some((object, start..start + size))
    }

    pub fn read(&self, address: u64, size: u64) -> Vec<u8> {
        match self.place(address, size as usize) {
            Some((object, range)) => self.objects.borrow()[object][range].to_vec(),
            None => vec![0; size as usize],
        }
    }

    pub fn write(&self, address: u64, bytes: &[u8]) {
        if let Some((object, range)) = self.place(address, bytes.len()) {
            self.objects.borrow_mut()[object][range].copy_from_slice(bytes);
        }
    }
}
