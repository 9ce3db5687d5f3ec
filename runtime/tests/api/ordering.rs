//! Queues, events, locks, failures and waits that could never end.

use std::{
    sync::{Arc, Barrier, Mutex, mpsc},
    thread,
};

use refkern_runtime::{
    Error, ErrorKind::*, MemoryKind::Shared, Queue, Report, Result, Status, UserEvent, args,
};

use crate::{assert_refused, backends::*};

#[test]
fn an_in_order_queue_keeps_its_order_with_nobody_waiting() -> Result<()> {
    let (queue, (sender, received)) = (idle().queue(), mpsc::channel());
    let mut events = Vec::new();
    for step in 0..100 {
        let sender = sender.clone();
        events.push(queue.host_task(move || Ok(sender.send(step)?))?);
    }
    assert!(received.iter().take(100).eq(0..100));
    queue.finish()?;
    let timings: Vec<_> = events.iter().map(|event| event.timing().unwrap()).collect();
    assert!(timings.iter().all(|t| t.queued <= t.started && t.started <= t.ended));
    assert!(timings.windows(2).all(|pair| pair[0].ended <= pair[1].started));
    Ok(())
}

#[test]
fn an_out_of_order_queue_passes_a_waiting_command() -> Result<()> {
    let ((device, kernel), gate) = (counter(1), UserEvent::new());
    let (queue, count) = (device.out_of_order_queue(), device.alloc::<u8>(Shared, 1)?);
    let held = queue.after([gate.event()]).launch(&kernel, 1, args![&count])?;
    queue.fill(&count, 10, 1)?.wait()?;
    assert_eq!((held.status(), held.timing()), (Status::Queued, None));
    gate.complete();
    assert_eq!((count.read()?[0], held.status()), (11, Status::Complete));
    Ok(())
}

#[test]
fn readers_and_host_tasks_run_side_by_side() -> Result<()> {
    let meeting = Arc::new(Barrier::new(23));
    let in_kernel = Arc::clone(&meeting);
    let device = scripted(move |_| {
        in_kernel.wait();
        Ok(Report::default())
    });
    let (queue, kernel) = (device.out_of_order_queue(), kernel_of_pointers(&device, 1));
    let buffer = device.alloc::<u8>(Shared, 1)?.read_only();
    let _guard = buffer.read()?;
    let launches = [(); 2].map(|()| queue.launch(&kernel, 1, args![&buffer]).unwrap());
    for _ in 0..20 {
        let meeting = Arc::clone(&meeting);
        queue.host_task(move || {
            meeting.wait();
            Ok(())
        })?;
    }
    meeting.wait();
    queue.finish()?;
    assert!(launches.iter().all(|launch| launch.status() == Status::Complete));
    Ok(())
}

#[test]
fn unordered_writers_never_lose_an_update() -> Result<()> {
    let (device, kernel) = counter(2);
    let counts = [(); 3].map(|()| device.alloc::<u8>(Shared, 1).unwrap());
    let work = |first: usize| -> Result<()> {
        let (queue, a, b) = (device.out_of_order_queue(), &counts[first], &counts[(first + 1) % 3]);
        for _ in 0..50 {
            queue.launch(&kernel, 1, args![a, b])?;
            let in_task = a.clone();
            queue.host_task(move || {
                in_task.write()?[0] += 1;
                Ok(())
            })?;
            let mut guard = b.write()?;
            let old = guard[0];
            thread::yield_now();
            guard[0] = old + 1;
        }
        queue.finish()
    };
    thread::scope(|scope| (0..3).for_each(|first| _ = scope.spawn(move || work(first).unwrap())));
    assert_eq!(counts.map(|count| count.read().unwrap()[0]), [200; 3]);
    Ok(())
}

#[test]
fn long_chains_and_crowds_need_no_stack() -> Result<()> {
    let device = idle();
    let (kernel, buffer) = (kernel_of_pointers(&device, 1), device.alloc::<u8>(Shared, 1)?);
    for queue in [device.queue(), device.out_of_order_queue()] {
        for fails in [false, true] {
            let gate = UserEvent::new();
            let gated = queue.after([gate.event()]);
            let launches = (0..50_000).map(|_| gated.launch(&kernel, 1, args![&buffer]));
            let last = launches.collect::<Result<Vec<_>>>()?.pop().unwrap();
            if fails {
                gate.fail("no")
            } else {
                gate.complete()
            }
            assert_eq!(queue.finish().is_err(), fails);
            assert_eq!(last.status(), if fails { Status::Failed } else { Status::Complete });
        }
    }
    Ok(())
}

#[test]
fn a_failure_stops_its_dependents_and_its_queue_until_it_is_reported() -> Result<()> {
    let device = idle();
    let (queue, other) = (device.queue(), device.out_of_order_queue());
    let buffer = device.alloc::<u8>(Shared, 1)?;
    let failed = queue.host_task(|| Err("disk full".into()))?;
    while failed.status() != Status::Failed {
        thread::yield_now();
    }
    let skipped = [queue.fill(&buffer, 1, 1)?, other.after([&failed]).fill(&buffer, 2, 1)?];
    assert_refused(failed.wait(), Host, "a host task failed: disk full");
    for event in skipped {
        assert_refused(event.wait(), Dependency, "disk full");
    }
    assert_eq!(buffer.to_vec()?, [0]);
    queue.fill(&buffer, 3, 1)?.wait()?;
    assert_refused(queue.after([&failed]).fill(&buffer, 4, 1)?.wait(), Dependency, "disk full");
    assert_eq!(buffer.to_vec()?, [3]);
    queue.finish()
}

#[test]
fn a_failure_that_nobody_waited_for_is_not_lost() -> Result<()> {
    let device = scripted(|_| Err(Error::new(Device, "the driver gave up")));
    let (queue, kernel) = (device.out_of_order_queue(), kernel_of_pointers(&device, 1));
    let buffer = device.alloc::<u8>(Shared, 1)?;
    queue.launch(&kernel, 1, args![&buffer])?;
    assert_refused(buffer.to_vec(), Device, "the driver gave up");
    queue.launch(&kernel, 1, args![&buffer])?;
    assert_refused(queue.finish(), Device, "the driver gave up");
    queue.finish()
}

#[test]
fn panics_and_dropped_user_events_are_failures() -> Result<()> {
    let device = scripted(|_| panic!("a backend's bug"));
    let (queue, kernel) = (device.queue(), kernel_of_pointers(&device, 0));
    assert_refused(queue.launch(&kernel, 1, &[])?.wait(), Crash, "a backend's bug");
    assert_refused(queue.host_task(|| panic!("task {}", 1))?.wait(), Host, "panicked: task 1");
    let orphan = UserEvent::new().event();
    assert_refused(queue.after([orphan]).host_task(|| Ok(()))?.wait(), Dependency, "dropped");
    Ok(())
}

#[test]
fn conflicting_with_ones_own_guard_is_an_error() -> Result<()> {
    let (device, kernel) = counter(1);
    let (queue, buffer) = (device.queue(), device.alloc::<u8>(Shared, 2)?);
    let guard = buffer.read()?;
    assert_refused(queue.launch(&kernel, 1, args![&buffer]), Deadlock, "holds a guard");
    assert_refused(queue.copy(&guard[..1], &buffer.slice(1..)?, 1), Deadlock, "holds a guard");
    assert_refused(buffer.write(), Deadlock, "holds a guard");

    let elsewhere = || queue.launch(&kernel, 1, args![&buffer]);
    let launch = thread::scope(|scope| scope.spawn(elsewhere).join().unwrap())?;
    assert_refused(launch.wait(), Deadlock, "could never end");
    assert_refused(queue.finish(), Deadlock, "could never end");
    assert_refused(queue.fill(&mut [0u8], 1, 1), Deadlock, "could never end");
    assert_eq!(*buffer.read()?, [0, 0]);
    drop(guard);
    queue.finish()?;
    assert_eq!(*buffer.read()?, [1, 0]);
    Ok(())
}

#[test]
fn a_host_task_passes_the_commands_queued_behind_it() -> Result<()> {
    let ((device, kernel), gate) = (counter(1), UserEvent::new());
    let (queue, buffer) = (device.queue(), device.alloc::<u8>(Shared, 1)?);
    let in_task = buffer.clone();
    queue.after([gate.event()]).launch(&kernel, 1, args![&buffer])?;
    queue.host_task(move || {
        in_task.write()?[0] *= 10;
        Ok(())
    })?;
    queue.launch(&kernel, 1, args![&buffer])?;
    gate.complete();
    assert_eq!(buffer.to_vec()?, [11]);
    Ok(())
}

#[test]
fn circles_through_host_tasks_are_errors() -> Result<()> {
    let device = idle();
    let queue = device.queue();
    let own = Queue::clone(&queue);
    assert_refused(queue.host_task(move || Ok(own.finish()?))?.wait(), Host, "could never end");

    // Whichever of the two goes to wait last is told.
    let (buffer, refusal) = (device.alloc::<u8>(Shared, 1)?, Arc::new(Mutex::new(None)));
    let (guard, in_task) = (buffer.write()?, Arc::clone(&refusal));
    let task = queue.host_task(move || {
        *in_task.lock().unwrap() = buffer.read().err();
        Ok(())
    })?;
    let waited = task.wait();
    drop(guard);
    task.wait()?;
    let errors = [waited.err(), refusal.lock().unwrap().take()];
    assert_eq!(Vec::from_iter(errors.iter().flatten().map(Error::kind)), [Deadlock]);
    Ok(())
}
