//! What a kernel says of its sub-groups.

use super::{kernel::entry_for, language::has_sub_groups, prelude::*};
use crate::core::kernel::Kernel;

pub unsafe extern "C" fn get_info(
    kernel: cl_kernel,
    device: cl_device_id,
    name: cl_kernel_sub_group_info,
    input_size: usize,
    input: *const c_void,
    room: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    const WORD: usize = size_of::<usize>();
    // SAFETY: `value` is null or has `room` bytes, and `size` is null or writable.
    let reply = unsafe { Query::new(room, value, size) };
    query("clGetKernelSubGroupInfo", reply, || {
        let kernel = Kernel::lookup(kernel)?;
        let (platform, entry) = (kernel.program.context.platform, entry_for(&kernel, device)?);
        let info = platform.device.info();
        ensure!(has_sub_groups(info), CL_INVALID_OPERATION, "the device has no sub-groups");
        // The product of the input's numbers, of which there may be `most`.
        let given = |most: usize| -> Result<usize> {
            ensure!(
                input_size.is_multiple_of(WORD) && input_size <= most * WORD,
                CL_INVALID_VALUE,
                "input_value_size is {input_size}, not that of 1 to {most} size_t"
            );
            // SAFETY: `input` is null or has `input_size` bytes.
            let numbers = unsafe { list("input_value", input.cast::<usize>(), input_size / WORD) }?;
            Ok(numbers.iter().fold(1, |all, &number| number.saturating_mul(all)))
        };
        let (width, largest) =
            (entry.sub_group_size(platform) as usize, info.max_group_size as usize);
        let required_items = entry.required_local_size.map(|sizes| sizes.iter().product::<usize>());
        Ok(match name {
            CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => given(3).map(|_| Answer::size(width))?,
            CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => Answer::size(given(3)?.div_ceil(width)),
            CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
                let (count, dims) = (given(1)?, if value.is_null() { 3 } else { room / WORD });
                ensure!(
                    room.is_multiple_of(WORD) && (1..=3).contains(&dims),
                    CL_INVALID_VALUE,
                    "param_value_size is {room}, not that of 1 to 3 size_t"
                );
                let local =
                    entry.required_local_size.unwrap_or([count.saturating_mul(width), 1, 1]);
                let items: usize = local[..dims].iter().product();
                let fits = (1..=largest).contains(&items)
                    && local[0] as u64 <= info.max_local_size[0]
                    && local[dims..].iter().all(|&size| size == 1)
                    && items.div_ceil(width) == count;
                Answer::list(&if fits { local } else { [0; 3] }[..dims])
            }
            CL_KERNEL_MAX_NUM_SUB_GROUPS => {
                Answer::size(required_items.unwrap_or(largest).div_ceil(width))
            }
            CL_KERNEL_COMPILE_NUM_SUB_GROUPS => Answer::size(0),
            CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL => {
                Answer::size(entry.required_sub_group_size.unwrap_or(0) as usize)
            }
            _ => return Err(unknown(name)),
        })
    })
}
