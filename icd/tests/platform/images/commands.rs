//! What the host's commands do to texels.

use super::*;

#[test]
fn each_kind_describes_itself() {
    isolated(&[], || {
        let host = Host::new();
        let names = [
            CL_IMAGE_WIDTH,
            CL_IMAGE_HEIGHT,
            CL_IMAGE_DEPTH,
            CL_IMAGE_ARRAY_SIZE,
            CL_IMAGE_ROW_PITCH,
            CL_IMAGE_SLICE_PITCH,
        ];
        let kinds = [
            (desc(CL_MEM_OBJECT_IMAGE1D, &[5]), [5, 0, 0, 0, 20, 0], 20),
            (desc(CL_MEM_OBJECT_IMAGE1D_ARRAY, &[5, 3]), [5, 0, 0, 3, 20, 20], 60),
            (
                pitched(desc(CL_MEM_OBJECT_IMAGE1D_ARRAY, &[5, 3]), 24, 48),
                [5, 0, 0, 3, 24, 48],
                144,
            ),
            (pitched(flat(5, 3), 32, 0), [5, 3, 0, 0, 32, 0], 96),
            (desc(CL_MEM_OBJECT_IMAGE2D_ARRAY, &[5, 3, 2]), [5, 3, 0, 2, 20, 60], 120),
            (pitched(desc(CL_MEM_OBJECT_IMAGE3D, &[5, 3, 2]), 24, 0), [5, 3, 2, 0, 24, 72], 144),
        ];
        for (desc, answers, bytes) in kinds {
            let image = host.numbered(0, desc);
            assert_eq!(names.map(|name| info!(usize, clGetImageInfo(image, name))[0]), answers);
            assert_eq!(info!(cl_uint, clGetImageInfo(image, CL_IMAGE_FORMAT)), INTS);
            assert_eq!(info!(cl_uint, clGetMemObjectInfo(image, CL_MEM_TYPE)), [desc.image_type]);
            assert_eq!(info!(usize, clGetMemObjectInfo(image, CL_MEM_SIZE)), [bytes]);
        }
    });
}

#[test]
fn pitches_lay_out_the_hosts_side() {
    isolated(&[], || {
        let host = Host::new();
        let solid = host.numbered(0, pitched(desc(CL_MEM_OBJECT_IMAGE3D, &[3, 2, 2]), 16, 48));
        let (corner, copy) = ([[1, 0, 0], [2, 2, 2]], host_memory(&[-1; 12]));
        assert_eq!(host.read_box(solid, corner, [12, 28], copy), CL_SUCCESS);
        assert_eq!(ints(copy, 12), [1, 2, -1, 5, 6, -1, -1, 13, 14, -1, 17, 18]);
        assert_eq!(host.write_box(solid, corner, [40, 400], counting(200)), CL_SUCCESS);
        let all = host.texels(solid, [[0; 3], [3, 2, 2]]);
        assert_eq!(all, [0, 0, 1, 4, 10, 11, 12, 100, 101, 16, 110, 111]);

        // The layers of a 1D array are slices.
        let lines = host.numbered(0, pitched(desc(CL_MEM_OBJECT_IMAGE1D_ARRAY, &[2, 3]), 8, 40));
        let copy = host_memory(&[-1; 6]);
        assert_eq!(host.read_box(lines, rectangle(0, 1, 2, 2), [12, 16], copy), CL_SUCCESS);
        assert_eq!(ints(copy, 6), [10, 11, -1, -1, 20, 21]);
        let (first, pitches) = host.map_box(lines, 1, CL_MAP_READ, rectangle(1, 1, 1, 2)).unwrap();
        assert_eq!((pitches, ints(first, 11)[0], ints(first, 11)[10]), ([8, 40], 11, 21));
        assert_eq!(records(), []);
    });
}

#[test]
fn boxes_are_copied_between_kinds_and_through_buffers() {
    isolated(&[], || {
        let host = Host::new();
        let (plane, buffer) = (host.numbered(0, flat(4, 3)), host.buffer(0, &[-1; 6]));
        let layers = host.image(0, desc(CL_MEM_OBJECT_IMAGE2D_ARRAY, &[2, 2, 2]));
        assert_eq!(host.copy_box(plane, rectangle(1, 1, 2, 2), layers, [0, 0, 1]), CL_SUCCESS);
        assert_eq!(host.pack(plane, rectangle(2, 0, 2, 2), buffer, 4), CL_SUCCESS);
        assert_eq!(host.read::<i32>(buffer, 6), [-1, 2, 3, 6, 7, -1]);
        assert_eq!(host.unpack(buffer, 8, layers, rectangle(0, 0, 2, 2)), CL_SUCCESS);
        assert_eq!(host.texels(layers, [[0; 3], [2; 3]]), [3, 6, 7, -1, 5, 6, 9, 10]);
        // The two halves' rows alternate in memory.
        assert_eq!(host.copy_box(plane, rectangle(0, 0, 2, 3), plane, [2, 0, 0]), CL_SUCCESS);
        assert_eq!(host.texels(plane, rectangle(0, 1, 4, 1)), [4, 5, 4, 5]);
        assert_eq!(records(), []);
    });
}

#[test]
fn a_fill_converts_its_colour_and_keeps_to_its_box() {
    isolated(&[], || {
        let host = Host::new();
        let filled = |format, colour: &dyn Fn(cl_mem, Area) -> cl_int| {
            let image =
                host.try_image(CL_MEM_COPY_HOST_PTR, format, flat(2, 2), counting(4)).unwrap();
            assert_eq!(colour(image, rectangle(1, 0, 1, 2)), CL_SUCCESS);
            let texels = host.texels(image, rectangle(0, 0, 2, 2));
            assert_eq!([texels[0], texels[2], texels[3]], [0, 2, texels[1]]);
            texels[1].to_le_bytes()
        };
        let floats = |image, area| host.fill_box(image, area, &[0.2f32, 1.5, -1.0, 0.2]);
        assert_eq!(filled([CL_BGRA, CL_UNORM_INT8], &floats), [0, 255, 51, 51]);
        // 1.055 * 0.2^(1 / 2.4) - 0.055 is 123.55 / 255, and alpha is linear.
        assert_eq!(filled([CL_sRGBA, CL_UNORM_INT8], &floats), [124, 255, 0, 51]);
        let whole = |image, area| host.fill_box(image, area, &[300, -300, -5, 5]);
        assert_eq!(filled([CL_RGBA, CL_SIGNED_INT8], &whole), [127, 128, 251, 5]);
        let depth = |image, area| host.fill_box(image, area, &0.75f32);
        assert_eq!(filled([CL_DEPTH, CL_FLOAT], &depth), 0.75f32.to_le_bytes());
    });
}

#[test]
fn a_host_pointer_is_the_images_memory() {
    isolated(&[], || {
        let (host, own) = (Host::new(), counting(7));
        let image =
            host.try_image(CL_MEM_USE_HOST_PTR, INTS, pitched(flat(2, 2), 20, 0), own).unwrap();
        assert_eq!(info!(usize, clGetMemObjectInfo(image, CL_MEM_HOST_PTR)), [own.addr()]);
        host.fill_box(image, rectangle(1, 0, 1, 2), &[9; 4]);
        let second_row = own.wrapping_byte_add(20);
        let mapped = host.map_box(image, 1, CL_MAP_READ, rectangle(0, 1, 2, 1));
        assert_eq!(mapped, Ok((second_row, [20, 0])));
        assert_eq!(ints(own, 7), [0, 9, 2, 3, 4, 5, 9]);
        assert_eq!(host.unmap(image, second_row), CL_SUCCESS);
        // The specification lets a part be read into, and written from, its own place.
        assert_eq!(host.read_box(image, rectangle(0, 1, 2, 1), [20, 0], second_row), CL_SUCCESS);
        assert_eq!(host.write_box(image, rectangle(0, 1, 2, 1), [20, 0], second_row), CL_SUCCESS);
        assert_eq!(records(), []);
    });
}

#[test]
fn an_image_shares_the_bytes_and_the_flags_of_what_it_is_made_from() {
    isolated(&[], || {
        let host = Host::new();
        let whole = host.buffer(CL_MEM_READ_ONLY, &Vec::from_iter(0..40));
        let part = sub_buffer(whole, 0, 128, 32).unwrap();
        let line = host.image(0, over(part, desc(CL_MEM_OBJECT_IMAGE1D_BUFFER, &[6])));
        let plane = host.image(0, over(part, pitched(flat(3, 2), 16, 0)));
        host.fill_box(line, rectangle(2, 0, 3, 1), &[-1; 4]);
        assert_eq!(host.texels(plane, rectangle(0, 0, 3, 2)), [32, 33, -1, -1, 37, 38]);
        assert_eq!(host.read::<i32>(part, 6), [32, 33, -1, -1, -1, 37]);
        let flags = info!(cl_mem_flags, clGetMemObjectInfo(plane, CL_MEM_FLAGS));
        assert_eq!(flags, [CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR]);
        assert_eq!(info!(usize, clGetImageInfo(line, CL_IMAGE_BUFFER)), [part.addr()]);

        let linear = host.try_image(0, BYTES, flat(1, 1), null_mut()).unwrap();
        let format = [CL_sRGBA, CL_UNORM_INT8];
        let curved = host.try_image(0, format, over(linear, flat(1, 1)), null_mut()).unwrap();
        host.fill_box(curved, rectangle(0, 0, 1, 1), &[0.2f32; 4]);
        assert_eq!(
            host.texels(linear, rectangle(0, 0, 1, 1))[0].to_le_bytes(),
            [124, 124, 124, 51]
        );
        ok!(clReleaseMemObject(linear));
        let parent = info!(usize, clGetMemObjectInfo(curved, CL_MEM_ASSOCIATED_MEMOBJECT));
        assert_eq!(parent, [linear.addr()]);
        assert_eq!(records(), []);
    });
}

#[test]
fn a_map_that_does_not_block_hides_its_own_texels_until_the_host_waits() {
    isolated(&[], || {
        let host = Host::new();
        let image = host.numbered(0, flat(4, 2));
        let (left, _) = host.map_box(image, 1, CL_MAP_READ, rectangle(0, 0, 2, 2)).unwrap();
        host.map_box(image, 0, CL_MAP_WRITE, rectangle(2, 0, 2, 2)).unwrap();
        assert_eq!(ints(left, 8), [0, 1, 0, 0, 4, 5, 0, 0]);
        host.finish();
        assert_eq!(ints(left, 8), [0, 1, 2, 3, 4, 5, 6, 7]);
        assert_eq!(info!(cl_uint, clGetMemObjectInfo(image, CL_MEM_MAP_COUNT)), [2]);
        assert_eq!(records(), []);
    });
}
