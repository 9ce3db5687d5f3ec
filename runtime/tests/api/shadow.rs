//! What engines are told of unwritten bits and freed memory.

use std::{
    ptr::NonNull,
    sync::{Arc, Mutex, atomic::Ordering::Relaxed},
};

use refkern_runtime::{
    Buffer, Device, Kernel, LaunchOptions, MemoryKind, Report, Result, args, backend::Launch,
};

use crate::backends::{kernel_of_pointers, scripted};

type Step = Box<dyn FnOnce(&Launch<'_>) -> Result<Vec<u8>> + Send>;

/// A device on which each launch does what its caller says.
struct Probe {
    device: Device,
    kernel: Kernel,
    next: Arc<Mutex<Option<Step>>>,
}

impl Probe {
    fn new() -> Probe {
        let next = Arc::new(Mutex::new(None::<Step>));
        let step = Arc::clone(&next);
        let device = scripted(move |launch| {
            let step = step.lock().unwrap().take().unwrap();
            Ok(Report::new(Vec::new(), step(launch)?))
        });
        Probe { kernel: kernel_of_pointers(&device, 1), device, next }
    }

    fn alloc(&self, len: usize) -> Buffer<u8> {
        self.device.alloc(MemoryKind::Shared, len).unwrap()
    }

    fn launch(
        &self,
        buffer: &Buffer<u8>,
        checked: bool,
        step: impl FnOnce(&Launch<'_>) -> Result<Vec<u8>> + Send + 'static,
    ) -> Vec<u8> {
        *self.next.lock().unwrap() = Some(Box::new(step));
        let options = LaunchOptions::new().checked(checked);
        let event = self.device.queue().launch_with(&self.kernel, 1, args![buffer], &options);
        event.unwrap().wait().unwrap().output
    }

    fn is_clean(&self, buffer: &Buffer<u8>) -> bool {
        self.launch(buffer, true, |it| Ok(vec![it.memories[0].shadow.is_clean().into()])) == [1]
    }

    fn shadow(&self, buffer: &Buffer<u8>) -> Vec<u8> {
        self.launch(buffer, true, |launch| {
            Ok(launch.memories[0].shadow.bytes()?.iter().map(|byte| byte.load(Relaxed)).collect())
        })
    }

    fn set_shadow(&self, buffer: &Buffer<u8>, at: usize, bits: u8) {
        self.launch(buffer, true, move |launch| {
            let shadow = launch.memories[0].shadow;
            shadow.bytes()?[at].store(bits, Relaxed);
            assert!(!shadow.is_clean());
            Ok(Vec::new())
        });
    }

    fn was_freed(&self, buffer: &Buffer<u8>, address: u64) -> bool {
        self.launch(buffer, true, move |launch| Ok(vec![launch.was_freed(address).into()])) == [1]
    }
}

#[test]
fn only_what_the_host_wrote_is_defined() -> Result<()> {
    let probe = Probe::new();
    let buffer = probe.alloc(4);
    drop(buffer.read()?);
    assert!(!probe.is_clean(&buffer));
    drop(buffer.slice(1..3)?.write()?);
    drop(buffer.slice(0..0)?.write()?);
    assert_eq!(probe.shadow(&buffer), [255, 0, 0, 255]);
    drop(buffer.write()?);
    assert!(probe.is_clean(&buffer));
    assert!(probe.is_clean(&probe.device.alloc_from(MemoryKind::Device, &[1, 2])?));
    assert!(probe.is_clean(&probe.alloc(0)));
    Ok(())
}

#[test]
fn the_callers_own_memory_stays_clean() -> Result<()> {
    let (probe, mut own) = (Probe::new(), [0u8; 4]);
    // SAFETY: `own` outlives the buffer, and nothing else touches it.
    let wrapped = unsafe { probe.device.wrap(NonNull::from(&mut own).cast::<u8>(), 4)? };
    assert!(probe.is_clean(&wrapped));
    probe.device.queue().copy(&probe.alloc(4), &wrapped, 4)?.wait()?;
    assert!(probe.is_clean(&wrapped));
    probe.set_shadow(&wrapped, 0, 1);
    assert!(probe.is_clean(&wrapped));
    Ok(())
}

#[test]
fn an_unchecked_launch_defines_all_that_it_could_write() {
    let probe = Probe::new();
    let buffer = probe.alloc(2);
    probe.launch(&buffer.read_only(), false, |_| Ok(Vec::new()));
    assert_eq!(probe.shadow(&buffer), [255, 255]);
    probe.launch(&buffer, false, |_| Ok(Vec::new()));
    assert!(probe.is_clean(&buffer));
}

#[test]
fn a_shadow_is_clean_exactly_while_no_bit_is_set() -> Result<()> {
    let probe = Probe::new();
    let buffer = probe.device.alloc_from(MemoryKind::Device, &[0u8; 10_000])?;
    assert_eq!(probe.shadow(&buffer.read_only()), [0; 10_000]);
    assert!(probe.is_clean(&buffer));
    for (at, bits) in [(9_999, 0x80), (5, 1), (9_999, 0), (4_096, 2), (5, 0)] {
        probe.set_shadow(&buffer, at, bits);
        assert!(!probe.is_clean(&buffer));
        assert_eq!(probe.shadow(&buffer)[at], bits);
    }
    probe.set_shadow(&buffer, 4_096, 0);
    assert!(probe.is_clean(&buffer));
    Ok(())
}

#[test]
fn transfers_move_the_shadow_as_they_move_the_bytes() -> Result<()> {
    const LEN: usize = 48;
    let probe = Probe::new();
    let queue = probe.device.queue();
    let mut state = 1u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % bound
    };
    for round in 0..3000 {
        let (buffers, mut model) = ([probe.alloc(LEN), probe.alloc(LEN)], [[255u8; LEN]; 2]);
        for _ in 0..1 + below(8) {
            let height = [1, 1, 2, 4][below(4)];
            let width = 1 + below(LEN / height);
            let [(to, to_at, to_pitch), (from, from_at, from_pitch)] = [(); 2].map(|()| {
                let pitch = width + below(LEN / height - width + 1);
                (below(2), below(LEN - (height - 1) * pitch - width + 1), pitch)
            });
            let (target, source) = (buffers[to].slice(to_at..)?, buffers[from].slice(from_at..)?);
            let (event, moved) = match below(10) {
                0 => {
                    model[to][to_at] = below(256) as u8;
                    probe.set_shadow(&target, to_at, model[to][to_at]);
                    continue;
                }
                1..4 => (queue.fill2d(&target, to_pitch, 7, width, height), [0; LEN]),
                4 => (queue.copy2d(&[7; LEN], width, &target, to_pitch, width, height), [0; LEN]),
                _ => {
                    let copy = queue.copy2d(&source, from_pitch, &target, to_pitch, width, height);
                    (copy, model[from])
                }
            };
            // A copy that overlaps itself is refused, and changes nothing.
            let Ok(event) = event else { continue };
            event.wait()?;
            for row in 0..height {
                model[to][to_at + row * to_pitch..][..width]
                    .copy_from_slice(&moved[from_at + row * from_pitch..][..width]);
            }
        }
        assert_eq!(buffers.each_ref().map(|buffer| probe.shadow(buffer)), model, "round {round}");
    }
    Ok(())
}

#[test]
fn the_last_frees_are_remembered() {
    let probe = Probe::new();
    let (live, freed) = (probe.alloc(8), probe.alloc(8));
    let later: Vec<_> = (0..1024).map(|_| probe.alloc(8)).collect();
    let address = freed.address().unwrap();
    assert!(!probe.was_freed(&live, address));
    drop(freed);
    let answers =
        [address - 1, address, address + 7, address + 8].map(|a| probe.was_freed(&live, a));
    assert_eq!(answers, [false, true, true, false]);
    drop(later);
    assert!(!probe.was_freed(&live, address));
}

#[test]
fn an_address_that_is_in_use_again_is_not_freed() -> Result<()> {
    let (probe, mut own) = (Probe::new(), [0u8; 4]);
    let (live, start) = (probe.alloc(1), NonNull::from(&mut own).cast::<u8>());
    // SAFETY: `own` outlives both buffers, of which the first is gone before the second is made.
    let wrap = || unsafe { probe.device.wrap(start, 4) };
    let address = wrap()?.address().unwrap();
    assert!(probe.was_freed(&live, address));
    let _again = wrap()?;
    assert!(!probe.was_freed(&live, address));
    Ok(())
}

#[test]
fn contents_that_are_given_up_keep_their_values_and_count_as_unwritten() -> Result<()> {
    let buffer = Probe::new().device.alloc_from(MemoryKind::Shared, &[1u16, 2, 3, 4, 5, 6])?;
    assert_eq!(buffer.unwritten_bytes()?, []);
    for elements in [0..1, 3..4, 4..5] {
        buffer.slice(elements)?.mark_unwritten()?;
    }
    assert_eq!(buffer.unwritten_bytes()?, [0..2, 6..10]);
    buffer.slice(4..)?.write()?[0] = 9;
    buffer.slice(1..2)?.mark_unwritten()?;
    assert_eq!(buffer.slice(1..)?.unwritten_bytes()?, [0..2, 4..6]);
    assert_eq!(buffer.to_vec()?, [1, 2, 3, 4, 9, 6]);
    Ok(())
}
