//! Faults that take more than one launch to make: what the host and earlier kernels left behind.

use std::collections::BTreeSet;

use anyhow::Result;
use refkern::{Arg, Buffer, Device, FindingKind, LaunchOptions, MemoryKind, NdRange, args};

use crate::engines::{self, Sites, checked, sites};

const SOURCE: &str = "\
kernel void probe(global int *out, global const int *in, int at) { *out = in[at]; }
kernel void evens(global int *out) { out[2 * get_global_id(0)] = 1; }
kernel void halves(global int2 *out) { int2 v; v.y = 1; out[get_global_id(0)] = v; }
kernel void follow(global int *out, global const ulong *in) { *out = ((global int *)*in)[1]; }
typedef struct { global int *target; } Link;
kernel void store(global Link *link) { link->target[1] = 7; }
kernel void mirror(global int *out) { out[get_global_size(0) - 1 - get_global_id(0)] = 2; }
kernel void reach(global int *out, global int *other) { out[other - out] = 1; }
";

struct Host<'a>(&'a Device);

impl Host<'_> {
    fn run(&self, name: &str, items: usize, args: &[Arg], with: LaunchOptions) -> Result<Sites> {
        let kernel = self.0.kernel(&refkern::compile("library.cl", SOURCE, "")?, name)?;
        let event = self.0.queue().launch_with(&kernel, NdRange::new([items]), args, &with)?;
        Ok(sites(&event.wait()?.findings))
    }

    fn fresh(&self, len: usize) -> Result<Buffer<i32>> {
        Ok(self.0.alloc(MemoryKind::Shared, len)?)
    }

    /// The elements that a kernel may use with no finding.
    fn written(&self, buffer: &Buffer<i32>) -> Result<Vec<i32>> {
        let kernel = self.0.kernel(&refkern::compile("library.cl", SOURCE, "")?, "probe")?;
        let (out, queue, mut written) = (self.fresh(1)?, self.0.queue(), Vec::new());
        for at in 0..buffer.len() as i32 {
            let event = queue.launch_with(&kernel, [1], args![&out, buffer, at], &checked())?;
            match sites(&event.wait()?.findings) {
                found if found.is_empty() => written.push(at),
                found => assert_eq!(found, only(FindingKind::Uninitialized, 1)),
            }
        }
        Ok(written)
    }
}

fn only(kind: FindingKind, line: u32) -> Sites {
    BTreeSet::from([(kind, vec![line])])
}

fn on_each_engine(test: impl Fn(Host) -> Result<()>) {
    for engine in engines::all() {
        println!("on {}", engine.name);
        test(Host(&engine.device)).unwrap();
    }
}

#[test]
fn a_2d_fill_writes_only_its_rectangle() {
    on_each_engine(|host| {
        let buffer = host.fresh(12)?;
        assert_eq!(host.written(&buffer)?, [0; 0]);
        host.0.queue().fill2d(&buffer.slice(1..)?, 4, 9, 2, 3)?.wait()?;
        assert_eq!(host.written(&buffer)?, [1, 2, 5, 6, 9, 10]);
        Ok(())
    });
}

#[test]
fn a_2d_copy_carries_what_nobody_wrote() {
    on_each_engine(|host| {
        let (from, queue) = (host.fresh(6)?, host.0.queue());
        let to = host.0.alloc_from(MemoryKind::Shared, &[0; 8])?;
        queue.fill2d(&from, 3, 9, 1, 2)?;
        // Of the two columns that are copied, only the first was written.
        queue.copy2d(&from, 3, &to.slice(2..)?, 4, 2, 2)?.wait()?;
        assert_eq!(host.written(&to)?, [0, 1, 2, 4, 5, 6]);
        Ok(())
    });
}

#[test]
fn a_launch_writes_only_what_it_stores() {
    on_each_engine(|host| {
        let buffer = host.fresh(6)?;
        assert_eq!(host.run("evens", 3, args![&buffer], checked())?, Sites::new());
        assert_eq!(host.written(&buffer)?, [0, 2, 4]);
        Ok(())
    });
}

#[test]
fn a_stored_vector_leaves_its_unwritten_components_for_later_launches() {
    on_each_engine(|host| {
        let (buffer, copy) = (host.0.alloc_from(MemoryKind::Shared, &[0; 6])?, host.fresh(6)?);
        assert_eq!(host.run("halves", 2, args![&buffer], checked())?, Sites::new());
        host.0.queue().copy2d(&buffer, 6, &copy, 6, 6, 1)?.wait()?;
        assert_eq!(host.written(&buffer)?, [1, 3, 4, 5]);
        assert_eq!(host.written(&copy)?, [1, 3, 4, 5]);
        Ok(())
    });
}

#[test]
fn an_unchecked_launch_causes_no_false_alarm_later() {
    on_each_engine(|host| {
        let buffer = host.fresh(4)?;
        host.run("mirror", 4, args![&buffer], checked().checked(false))?;
        assert_eq!(host.written(&buffer)?, [0, 1, 2, 3]);
        Ok(())
    });
}

#[test]
fn launches_do_not_race_with_earlier_ones() {
    on_each_engine(|host| {
        let buffer = host.fresh(128)?;
        for (name, items) in [("evens", 64), ("mirror", 128), ("evens", 64), ("mirror", 100)] {
            assert_eq!(host.run(name, items, args![&buffer], checked())?, Sites::new());
        }
        Ok(())
    });
}

#[test]
fn an_index_that_lands_in_another_argument_is_out_of_bounds() {
    on_each_engine(|host| {
        let (out, other) = (host.fresh(1)?, host.0.alloc_from(MemoryKind::Shared, &[5])?);
        let found = host.run("reach", 1, args![&out, &other], checked())?;
        assert_eq!(found, only(FindingKind::OutOfBounds, 8));
        assert_eq!(other.to_vec()?, [5]);
        Ok(())
    });
}

#[test]
fn a_stored_pointer_dangles_once_its_allocation_is_freed() {
    on_each_engine(|host| {
        let (out, target) = (host.fresh(1)?, host.fresh(2)?);
        let link = host.0.alloc_from(MemoryKind::Shared, &[target.address().unwrap()])?;
        let store = |options| host.run("store", 1, args![&link], options);
        let follow = |options| host.run("follow", 1, args![&out, &link], options);

        assert_eq!(follow(checked().reach(&target))?, only(FindingKind::Uninitialized, 4));
        assert_eq!(store(checked().reach(&target))?, Sites::new());
        assert_eq!(follow(checked().reach(&target))?, Sites::new());
        assert_eq!(out.to_vec()?, [7]);
        // It lives, but this launch was not told of it.
        assert_eq!(follow(checked())?, only(FindingKind::OutOfBounds, 4));

        drop(target);
        assert_eq!(store(checked())?, only(FindingKind::UseAfterFree, 6));
        assert_eq!(follow(checked())?, only(FindingKind::UseAfterFree, 4));
        assert_eq!(out.to_vec()?, [0]);
        Ok(())
    });
}

#[test]
fn a_replay_leaves_nothing_of_the_first_run() {
    // The copy brings a replay about, in which another work-item may come first.
    let source = "kernel void k(global int *count, global int *won, global const int *in) {
        local int t[4];
        event_t copy = async_work_group_copy(t, in, 4, 0);
        wait_group_events(1, &copy);
        int x = t[0];
        for (int i = 0; i < (get_group_id(0) ? 0 : 300000); i++) x = x * x & 1;
        if (atomic_inc(count) == x) won[get_global_id(0)] = 1;
    }";
    let program = refkern::compile("k.cl", source, "").unwrap();
    for engine in &*crate::engines::JITS {
        let device = &engine.device;
        let [count, won, input] =
            [(); 3].map(|()| device.alloc_from(MemoryKind::Shared, &[0i32; 256]).unwrap());
        let (kernel, range) =
            (device.kernel(&program, "k").unwrap(), refkern::NdRange::new([256]).local([4]));
        let launch =
            device.queue().launch_with(&kernel, range, args![&count, &won, &input], &checked());
        assert!(launch.unwrap().wait().unwrap().findings.is_empty());
        assert_eq!(won.to_vec().unwrap().iter().sum::<i32>(), 1, "{}", engine.name);
    }
}
