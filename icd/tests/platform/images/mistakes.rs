//! The host's mistakes with images, each beside its innocent twin.

use super::*;

/// It branches on the first texels of a row, one for each work-item.
const BRANCH: &str = "kernel void k(read_only image2d_t image, global int *out, int y) {
    if (read_imagei(image, (int2)(get_global_id(0), y)).x) out[get_global_id(0)] = 1;
}";

fn branch(host: &Host, image: cl_mem, y: i32, items: usize) {
    let kernel = host.kernel(BRANCH, &[image, host.empty(0, 4 * items)]);
    set_arg(kernel, 2, y);
    host.launch(kernel, items);
}

#[test]
fn a_command_initialises_its_box_and_no_more() {
    let writers: [fn(&Host, cl_mem, Area); 4] = [
        |host, image, area| _ = host.fill_box(image, area, &[1; 4]),
        |host, image, area| _ = host.write_box(image, area, [0, 0], counting(4)),
        |host, image, area| _ = host.unpack(host.buffer(0, &[1; 4]), 0, image, area),
        |host, image, area| {
            _ = host.unmap(image, host.map_box(image, 1, CL_MAP_WRITE, area).unwrap().0)
        },
    ];
    isolated(&[], || {
        let host = Host::new();
        for (lines, write) in writers.into_iter().enumerate() {
            let (image, copy) = (host.image(0, flat(4, 2)), host.image(0, flat(4, 2)));
            write(&host, image, rectangle(0, 0, 2, 2));
            host.copy_box(image, rectangle(0, 0, 4, 2), copy, [0; 3]);
            // A fault is told once for each line.
            let kernel = host.kernel(&("\n".repeat(lines) + BRANCH), &[copy, host.empty(0, 12)]);
            set_arg(kernel, 2, 0);
            host.launch(kernel, 2);
            assert_findings(&[]);
            host.launch(kernel, 3);
            assert_findings(&["uninitialized"]);
        }
    });
}

#[test]
fn a_migration_gives_up_the_texels_and_not_the_gaps_between_rows() {
    isolated(&[], || {
        let host = Host::new();
        let buffer = host.buffer(0, &[1; 8]);
        let image = host.image(0, over(buffer, pitched(flat(2, 2), 16, 0)));
        let flags = CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
        ok!(clEnqueueMigrateMemObjects(host.queue, 1, &image, flags, 0, null(), null_mut()));
        let pairs = host.image(0, over(buffer, flat(2, 4)));
        branch(&host, pairs, 1, 2);
        assert_findings(&[]);
        branch(&host, pairs, 2, 2);
        assert_findings(&["uninitialized"]);
    });
}

#[test]
fn a_mapped_box_keeps_commands_from_its_own_texels() {
    isolated(&[], || {
        let host = Host::new();
        let image = host.numbered(0, flat(4, 2));
        host.map_box(image, 1, CL_MAP_WRITE, rectangle(2, 0, 2, 2)).unwrap();
        branch(&host, image, 1, 2);
        host.fill_box(image, rectangle(0, 0, 2, 2), &[1; 4]);
        assert_findings(&[]);
        branch(&host, image, 1, 3);
        host.fill_box(image, rectangle(3, 1, 1, 1), &[1; 4]);
        assert_findings(&[
            "`k` reads memory that is mapped for writing (bytes 24..28 of",
            "clEnqueueFillImage writes memory that is mapped for writing (bytes 28..32 of",
        ]);
    });
}

#[test]
fn two_queues_conflict_on_the_texels_that_both_touch() {
    isolated(&[], || {
        // A large image takes the path that asks the JIT what a launch may reach.
        for (side, name) in [(4, "clEnqueueFillImage"), (256, "clEnqueueWriteImage")] {
            let (host, whole) = (Host::new(), flat(side, side));
            let other = host.with_queue(0);
            let write = |image, area| match side {
                4 => other.fill_box(image, area, &[1; 4]),
                _ => other.write_box(image, area, [0, 0], counting(4)),
            };
            let (to, from) = (host.numbered(0, whole), host.numbered(0, whole));
            host.launch(host.kernel(COPY_TEXELS, &[to, from]), 6);
            write(to, rectangle(2, 1, 2, 2));
            write(from, rectangle(2, 1, 2, 2));
            assert_eq!(records(), []);
            write(to, rectangle(1, 1, 1, 1));
            write(from, rectangle(3, 0, 1, 1));
            let told = ["writes", "reads"]
                .map(|verb| format!("{name} writes memory that a launch of `k` {verb}"));
            assert_findings(&[&told[0], &told[1]]);
        }
    });
}

#[test]
fn a_replay_has_the_texels_that_steered_the_launch() {
    isolated(&[], || {
        let host = Host::new();
        let (image, out) = (host.numbered(0, flat(4, 2)), host.buffer(0, &[0; 8]));
        let source = "kernel void k(read_only image2d_t image, global int *out) {
            out[read_imagei(image, (int2)(1, 1)).x] = 1; }";
        host.launch(host.kernel(source, &[image, out]), 1);
        host.fill_box(image, rectangle(0, 0, 4, 2), &[0; 4]);
        let other = host.with_queue(0);
        other.fill(out, 0..5, 0, &[]);
        assert_eq!(records(), []);
        other.fill(out, 5..6, 0, &[]);
        assert_findings(&["writes memory that a launch of `k` writes"]);
    });
}

#[test]
fn a_read_write_parameter_ignores_the_images_flags() {
    isolated(&[], || {
        let host = Host::new();
        let source = "kernel void k(read_write image2d_t to, read_write image2d_t from) {
            write_imagei(to, (int2)(0, 0), read_imagei(from, (int2)(1, 0))); }";
        let [input, output] =
            [CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY].map(|flags| host.numbered(flags, flat(2, 1)));
        host.launch(host.kernel_3(source, &[output, input]), 1);
        assert_findings(&[]);
        host.launch(host.kernel_3(source, &[input, output]), 1);
        assert_findings(&["const-write", "the kernel reads `from`"]);
        assert_eq!(host.texels(input, rectangle(0, 0, 2, 1)), [1, 1]);
    });
}

#[test]
fn one_image_with_two_access_qualifiers() {
    isolated(&[], || {
        let host = Host::new();
        let [image, other] = [(); 2].map(|()| host.numbered(0, flat(4, 1)));
        host.launch(host.kernel(COPY_TEXELS, &[other, image]), 4);
        assert_findings(&[]);
        host.launch(host.kernel(COPY_TEXELS, &[image, image]), 4);
        assert_findings(&["one image is both the write_only `to` and the read_only `from`"]);
    });
}

#[test]
fn an_image_or_a_sampler_released_before_its_launch() {
    isolated(&[], || {
        let host = Host::new();
        let source = "kernel void k(global int *out, read_only image2d_t image, sampler_t s) {
            *out = read_imagei(image, s, (int2)(1, 0)).x ? 7 : 8; }";
        let (out, image) = (host.empty(0, 4), host.numbered(0, flat(2, 1)));
        let sampler = host.sampler(CL_ADDRESS_NONE);
        let (kernel, gate) = (host.kernel(source, &[out, image, sampler]), host.user_event());
        host.try_launch(kernel, 1, &[gate]).unwrap();
        ok!(clReleaseMemObject(image));
        ok!(clReleaseSampler(sampler));
        ok!(clSetUserEventStatus(gate, CL_COMPLETE));
        assert_eq!(host.read::<i32>(out, 1), [7]);
        assert_findings(&[]);
        host.launch(kernel, 1);
        assert_eq!(host.read::<i32>(out, 1), [8]);
        assert_findings(&["the memory of argument 1", "the sampler of argument 2"]);
    });
}
