//! Copies and fills.

use refkern_runtime::{Buffer, ErrorKind::*, MemoryKind::Shared, Result, Status, UserEvent};

use crate::{assert_refused, backends::*};

#[test]
fn rows_move_between_every_sort_of_memory_and_padding_stays() -> Result<()> {
    for device in [idle(), remote()] {
        let (queue, on_device) = (device.queue(), device.alloc_from(Shared, &[9u16; 7])?);
        let (plain, other) = (Buffer::plain(vec![8u16; 6]), Buffer::plain(vec![0u16; 4]));
        let mut back = [7u16; 5];
        queue.copy2d(&[1u16, 2, 3, 4], 2, &plain, 3, 2, 2)?;
        queue.copy2d(&plain, 3, &on_device.slice(1..)?, 4, 2, 2)?;
        queue.memcpy2d(&other, 4, &on_device.slice(1..)?, 8, 4, 2)?;
        queue.copy2d(&other, 2, &mut back, 3, 2, 2)?;
        assert_eq!(plain.to_vec()?, [1, 2, 8, 3, 4, 8]);
        assert_eq!(on_device.to_vec()?, [9, 1, 2, 9, 9, 3, 4]);
        assert_eq!(back, [1, 2, 7, 3, 4]);
    }
    Ok(())
}

#[test]
fn wide_rows_are_copied_exactly_at_any_alignment_and_size() -> Result<()> {
    let queue = idle().queue();
    let source = Vec::from_iter((0..=250).map(|byte: u8| byte + 1)).repeat(36_000);
    // The last two are large enough to bypass the cache.
    let small = (255..=321).chain([1024, 5000]).map(|width| (width, 65));
    for (width, height) in small.chain([(1000, 8400), (70_001, 120)]) {
        // An odd pitch gives the rows every alignment.
        let (to_pitch, from_pitch) = ((width + 1) | 1, width + 6);
        let mut actual = vec![0u8; to_pitch * height];
        let mut expected = actual.clone();
        for (to, from) in expected.chunks_mut(to_pitch).zip(source.chunks(from_pitch)) {
            to[..width].copy_from_slice(&from[..width]);
        }
        queue.memcpy2d(&mut actual, to_pitch, &source, from_pitch, width, height)?;
        assert!(actual == expected, "{height} rows of {width} bytes");
    }
    Ok(())
}

#[test]
fn fills_repeat_patterns_of_any_size() -> Result<()> {
    for device in [idle(), remote()] {
        let (queue, width) = (device.queue(), 20_001);
        let row = vec![[1u8, 2, 3]; width];
        let expected = [&row[..], &[[0; 3]], &row[..], &[[0; 3]]].concat();
        let mut borrowed = vec![[0u8; 3]; expected.len()];
        for buffer in [device.alloc(Shared, expected.len())?, Buffer::plain(borrowed.clone())] {
            queue.fill2d(&buffer, width + 1, [1, 2, 3], width, 2)?;
            assert!(buffer.to_vec()? == expected);
            queue.memset2d(&buffer, 3, 7, 1, 2)?;
            assert_eq!(buffer.read()?[..3], [[7, 2, 3], [7, 2, 3], [1, 2, 3]]);
        }
        queue.fill2d(&mut borrowed, width + 1, [1, 2, 3], width, 2)?;
        assert!(borrowed == expected);
    }
    Ok(())
}

#[test]
fn interleaved_rows_of_one_allocation_do_not_overlap() -> Result<()> {
    let device = idle();
    let (queue, buffer) = (device.queue(), device.alloc_from(Shared, &[1u8, 2, 3, 4, 5, 6, 7, 8])?);
    queue.copy2d(&buffer, 4, &buffer.slice(2..)?, 4, 2, 2)?;
    assert_eq!(buffer.to_vec()?, [1, 2, 1, 2, 5, 6, 5, 6]);
    assert_refused(queue.copy2d(&buffer, 4, &buffer.slice(2..)?, 3, 2, 2), Overlap, "at byte 5");
    Ok(())
}

#[test]
fn a_refused_transfer_says_why_and_changes_nothing() -> Result<()> {
    let device = idle();
    let (queue, buffer) = (device.queue(), device.alloc::<u32>(Shared, 8)?);
    let (ones, foreign) = ([1u32; 8], idle().alloc::<u32>(Shared, 8)?);
    assert_refused(
        queue.copy2d(&ones, 2, &buffer, 4, 3, 2),
        Pitch,
        "3 is above the source's pitch of 2",
    );
    assert_refused(queue.fill2d(&buffer, 0, 1, 1, 0), Pitch, "destination's pitch of 0");
    assert_refused(queue.fill2d(&buffer, 6, 1, 3, 2), Overrun, "span 36 bytes, and it has 32");
    assert_refused(
        queue.memset(&buffer.slice(..2)?, 1, 9),
        Overrun,
        "9 bytes overrun the destination",
    );
    assert_refused(queue.copy(&ones[1..], &buffer, 8), Overrun, "overrun the source");
    assert_refused(
        queue.fill2d(&buffer, usize::MAX, 1, usize::MAX, usize::MAX),
        Overrun,
        "overrun",
    );
    assert_refused(queue.copy(&buffer, &buffer, 1), Overlap, "overlap");
    assert_refused(queue.fill(&buffer.read_only(), 1, 1), Access, "read-only");
    assert_refused(queue.copy(&foreign, &buffer, 1), Argument, "another device");
    queue.fill2d(&buffer, 100, 1, 100, 0)?;
    queue.fill2d(&buffer.slice(7..)?, usize::MAX, 5, 1, 1)?;
    assert_eq!(buffer.to_vec()?, [0, 0, 0, 0, 0, 0, 0, 5]);
    Ok(())
}

#[test]
fn owned_and_empty_transfers_do_not_block_but_keep_their_order() -> Result<()> {
    let (device, gate) = (idle(), UserEvent::new());
    let (queue, buffer) =
        (device.out_of_order_queue().after([gate.event()]), device.alloc(Shared, 1)?);
    let events = [queue.copy(&Buffer::plain(vec![3u8]), &buffer, 1)?, queue.memset(&buffer, 1, 0)?];
    assert!(events.iter().all(|event| event.status() == Status::Queued));
    std::thread::spawn(|| gate.complete());
    let mut back = [0u8];
    queue.after(&events).copy(&buffer, &mut back, 1)?;
    assert_eq!(back, [3]);
    Ok(())
}
