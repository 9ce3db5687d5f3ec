//! Tasks: commands that run on the thread that makes them ready.

use std::{
    iter,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
        mpsc,
    },
    thread,
    time::Instant,
};

use refkern_runtime::{
    Error, ErrorKind, Event, LaunchOptions,
    MemoryKind::Shared,
    Report, Result, Status, UserEvent, args,
    task::{self, Role, Stage, TaskQueue},
};

use crate::backends::*;

type Log = Arc<Mutex<Vec<&'static str>>>;

fn note(log: &Log, word: &'static str) -> impl FnOnce() + Send + 'static {
    let log = Arc::clone(log);
    move || log.lock().unwrap().push(word)
}

fn add(
    queue: &TaskQueue,
    after: &[Event],
    role: Role,
    work: impl FnOnce() + Send + 'static,
) -> Event {
    let task = queue.reserve(after.iter(), role);
    let event = task.event();
    task.start(|_| {
        work();
        Ok(())
    });
    event
}

#[test]
fn hooks_come_before_the_tasks_that_an_end_frees() {
    let (queue, gate, log) = (TaskQueue::new(true), UserEvent::new(), Log::default());
    let first = add(&queue, &[gate.event()], Role::Ordinary, note(&log, "first"));
    add(&queue, &[], Role::Ordinary, note(&log, "second"));
    task::when(&first, Stage::Ended, Box::new(note(&log, "ended")));
    task::when(&first, Stage::Started, Box::new(note(&log, "started")));
    assert!(log.lock().unwrap().is_empty());
    gate.complete();
    task::when(&first, Stage::Started, Box::new(note(&log, "late")));
    assert_eq!(*log.lock().unwrap(), ["started", "first", "ended", "second", "late"]);
}

#[test]
fn a_marker_follows_all_and_only_a_barrier_holds_back() {
    let (queue, gate) = (TaskQueue::new(false), UserEvent::new());
    let held = add(&queue, &[gate.event()], Role::Ordinary, || ());
    let roles = [Role::Marker, Role::Ordinary, Role::Barrier, Role::Ordinary];
    let events = roles.map(|role| add(&queue, &[], role, || ()));
    let statuses = || events.each_ref().map(Event::status);
    assert_eq!(statuses(), [Status::Queued, Status::Complete, Status::Queued, Status::Queued]);
    gate.complete();
    assert_eq!((held.status(), statuses()), (Status::Complete, [Status::Complete; 4]));
}

#[test]
fn a_failure_reaches_only_the_tasks_that_were_already_behind_it() -> Result<()> {
    let (queue, gate) = (TaskQueue::new(true), UserEvent::new());
    let failing = queue.reserve(iter::once(&gate.event()), Role::Ordinary);
    assert!(!failing.start(|_| Err(Error::new(ErrorKind::Host, "no"))));
    let behind = add(&queue, &[], Role::Ordinary, || ());
    gate.complete();
    assert_eq!(behind.status(), Status::Failed);
    assert_eq!(add(&queue, &[], Role::Ordinary, || ()).status(), Status::Complete);
    assert_eq!(add(&queue, &[behind], Role::Ordinary, || ()).status(), Status::Failed);
    queue.finish()
}

#[test]
fn a_task_behind_a_host_task_runs_with_nobody_waiting() -> Result<()> {
    let (gate, (sender, received)) = (UserEvent::new(), mpsc::channel());
    let earlier = idle().queue().after([gate.event()]).host_task(|| Ok(()))?;
    let tell = move || sender.send(thread::current().id()).unwrap();
    add(&TaskQueue::new(true), &[earlier], Role::Ordinary, tell);
    gate.complete();
    assert_ne!(received.recv().unwrap(), thread::current().id());
    Ok(())
}

#[test]
fn launches_of_tasks_take_turns_at_a_buffer() -> Result<()> {
    static IS_RUNNING: AtomicBool = AtomicBool::new(false);
    let device = scripted(|_| {
        assert!(!IS_RUNNING.swap(true, SeqCst));
        thread::yield_now();
        IS_RUNNING.store(false, SeqCst);
        Ok(Report::default())
    });
    let (kernel, buffer) = (kernel_of_pointers(&device, 1), device.alloc::<u8>(Shared, 1)?);
    let (range, options) = (1.into(), LaunchOptions::new());
    let launch = || task::launch(&kernel, &range, args![&buffer], &options, &mut Instant::now());
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| (0..30).for_each(|_| drop(launch().unwrap())));
        }
    });
    Ok(())
}
