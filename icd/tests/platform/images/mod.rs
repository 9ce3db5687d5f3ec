//! Images and samplers.

mod codes;
mod commands;
mod kernels;
mod mistakes;

use std::{ffi::c_void, ptr::from_ref};

use crate::host::*;

/// A channel order and a channel type.
type Format = [cl_uint; 2];

/// One `int` in a texel.
const INTS: Format = [CL_R, CL_SIGNED_INT32];
const BYTES: Format = [CL_RGBA, CL_UNORM_INT8];

const COPY_TEXELS: &str = "kernel void k(write_only image2d_t to, read_only image2d_t from) {
    int2 at = (int2)(get_global_id(0) % 4, get_global_id(0) / 4);
    write_imagei(to, at, read_imagei(from, at));
}";

/// `size` ends with an array's layers.
fn desc(image_type: cl_mem_object_type, size: &[usize]) -> cl_image_desc {
    let along = |axis: usize| size.get(axis).copied().unwrap_or(0);
    cl_image_desc {
        image_type,
        image_width: size[0],
        image_height: along(1),
        image_depth: along(2),
        image_array_size: size[size.len() - 1],
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: null_mut(),
    }
}

fn flat(width: usize, height: usize) -> cl_image_desc {
    desc(CL_MEM_OBJECT_IMAGE2D, &[width, height])
}

fn pitched(desc: cl_image_desc, row: usize, slice: usize) -> cl_image_desc {
    cl_image_desc { image_row_pitch: row, image_slice_pitch: slice, ..desc }
}

fn over(buffer: cl_mem, desc: cl_image_desc) -> cl_image_desc {
    cl_image_desc { buffer, ..desc }
}

fn counting(len: i32) -> *mut c_void {
    host_memory(&Vec::from_iter(0..len))
}

/// An origin and a region.
type Area = [[usize; 3]; 2];

fn rectangle(x: usize, y: usize, width: usize, height: usize) -> Area {
    [[x, y, 0], [width, height, 1]]
}

impl Host {
    fn try_image(
        &self,
        flags: cl_mem_flags,
        [image_channel_order, image_channel_data_type]: Format,
        desc: cl_image_desc,
        host: *mut c_void,
    ) -> Result<cl_mem, cl_int> {
        let format = cl_image_format { image_channel_order, image_channel_data_type };
        make!(clCreateImage(self.context, flags, &format, &desc, host))
    }

    /// An image of `INTS` that nobody has written, unless it is made from a buffer.
    fn image(&self, flags: cl_mem_flags, desc: cl_image_desc) -> cl_mem {
        self.try_image(flags, INTS, desc, null_mut()).unwrap()
    }

    /// An image of `INTS`, each of which holds its distance from the first.
    fn numbered(&self, flags: cl_mem_flags, desc: cl_image_desc) -> cl_mem {
        self.try_image(flags | CL_MEM_COPY_HOST_PTR, INTS, desc, counting(1 << 16)).unwrap()
    }

    fn sampler(&self, addressing: cl_addressing_mode) -> cl_sampler {
        make!(clCreateSampler(self.context, CL_FALSE, addressing, CL_FILTER_NEAREST)).unwrap()
    }

    fn read_box(&self, image: cl_mem, area: Area, pitches: [usize; 2], to: *mut c_void) -> cl_int {
        let ([origin, region], [row, slice]) = (area.each_ref().map(|all| all.as_ptr()), pitches);
        let Host { queue, .. } = *self;
        cl!(clEnqueueReadImage(
            queue,
            image,
            1,
            origin,
            region,
            row,
            slice,
            to,
            0,
            null(),
            null_mut()
        ))
    }

    fn write_box(
        &self,
        image: cl_mem,
        area: Area,
        pitches: [usize; 2],
        from: *mut c_void,
    ) -> cl_int {
        let ([origin, region], [row, slice]) = (area.each_ref().map(|all| all.as_ptr()), pitches);
        let Host { queue, .. } = *self;
        cl!(clEnqueueWriteImage(
            queue,
            image,
            1,
            origin,
            region,
            row,
            slice,
            from,
            0,
            null(),
            null_mut()
        ))
    }

    /// Texels of four bytes.
    fn texels(&self, image: cl_mem, area: Area) -> Vec<i32> {
        let mut texels = vec![-1; area[1].iter().product()];
        assert_eq!(self.read_box(image, area, [0, 0], texels.as_mut_ptr().cast()), CL_SUCCESS);
        texels
    }

    fn fill_box<T>(&self, image: cl_mem, [origin, region]: Area, colour: &T) -> cl_int {
        let (origin, region, colour) = (origin.as_ptr(), region.as_ptr(), from_ref(colour).cast());
        cl!(clEnqueueFillImage(self.queue, image, colour, origin, region, 0, null(), null_mut()))
    }

    fn copy_box(&self, from: cl_mem, [origin, region]: Area, to: cl_mem, at: [usize; 3]) -> cl_int {
        let (origin, at, region) = (origin.as_ptr(), at.as_ptr(), region.as_ptr());
        cl!(clEnqueueCopyImage(self.queue, from, to, origin, at, region, 0, null(), null_mut()))
    }

    fn pack(&self, image: cl_mem, [origin, region]: Area, to: cl_mem, offset: usize) -> cl_int {
        let (queue, origin, region) = (self.queue, origin.as_ptr(), region.as_ptr());
        cl!(clEnqueueCopyImageToBuffer(
            queue,
            image,
            to,
            origin,
            region,
            offset,
            0,
            null(),
            null_mut()
        ))
    }

    fn unpack(&self, from: cl_mem, offset: usize, image: cl_mem, [origin, region]: Area) -> cl_int {
        let (queue, origin, region) = (self.queue, origin.as_ptr(), region.as_ptr());
        cl!(clEnqueueCopyBufferToImage(
            queue,
            from,
            image,
            offset,
            origin,
            region,
            0,
            null(),
            null_mut()
        ))
    }

    /// Gives the pointer and the two pitches.
    fn map_box(
        &self,
        image: cl_mem,
        blocking: cl_bool,
        flags: cl_map_flags,
        [origin, region]: Area,
    ) -> Result<(*mut c_void, [usize; 2]), cl_int> {
        let (origin, region, [mut row, mut slice]) = (origin.as_ptr(), region.as_ptr(), [1, 1]);
        let pointer = make!(clEnqueueMapImage(
            self.queue,
            image,
            blocking,
            flags,
            origin,
            region,
            &raw mut row,
            &raw mut slice,
            0,
            null(),
            null_mut()
        ));
        pointer.map(|pointer| (pointer, [row, slice]))
    }
}
