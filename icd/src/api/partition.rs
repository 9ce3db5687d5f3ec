//! Making and describing sub-devices.

use super::prelude::*;

type Property = cl_device_partition_property;

pub fn answer(platform: &Platform, device: &Device, name: cl_device_info) -> Option<Answer> {
    let (units, sub) = (device.compute_units(platform), device.as_sub());
    Some(match name {
        CL_DEVICE_MAX_COMPUTE_UNITS => Answer::uint(units),
        CL_DEVICE_REFERENCE_COUNT => Answer::uint(sub.map_or(1, Object::references)),
        CL_DEVICE_PARENT_DEVICE => {
            Answer::pointer(sub.map_or(ptr::null_mut(), |sub| sub.parent.raw()))
        }
        CL_DEVICE_PARTITION_TYPE => {
            sub.map_or_else(Answer::nothing, |sub| Answer::list(&sub.partition))
        }
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES => Answer::uint(if units > 1 { units } else { 0 }),
        CL_DEVICE_PARTITION_PROPERTIES if units > 1 => {
            Answer::list(&[CL_DEVICE_PARTITION_EQUALLY, CL_DEVICE_PARTITION_BY_COUNTS])
        }
        CL_DEVICE_PARTITION_PROPERTIES => Answer::of::<Property>(0),
        _ => return None,
    })
}

/// The compute units of each part, for properties without their zeros.
fn counts(properties: &[Property], units: u32) -> Result<Vec<u32>> {
    ensure!(units > 1, CL_INVALID_VALUE, "a device of one compute unit cannot be partitioned");
    let fitting = |&count: &Property| u32::try_from(count).ok().filter(|&count| count <= units);
    match properties {
        [CL_DEVICE_PARTITION_EQUALLY, each] => match fitting(each) {
            Some(each) if each < units => Ok(vec![each; (units / each) as usize]),
            Some(_) => refuse!(CL_DEVICE_PARTITION_FAILED, "one part would be the whole device"),
            None => {
                refuse!(CL_INVALID_DEVICE_PARTITION_COUNT, "the device has {units} compute units")
            }
        },
        [CL_DEVICE_PARTITION_BY_COUNTS, counts @ ..] if !counts.is_empty() => {
            let parts = counts.iter().map(fitting).collect::<Option<Vec<u32>>>();
            let sum = |parts: &[u32]| parts.iter().copied().fold(0, u32::saturating_add);
            parts.filter(|parts| sum(parts) <= units).ok_or_else(|| {
                error!(
                    CL_INVALID_DEVICE_PARTITION_COUNT,
                    "{counts:?} do not fit in {units} compute units"
                )
            })
        }
        _ => refuse!(CL_INVALID_VALUE, "the device is partitioned equally or by counts, none zero"),
    }
}

pub unsafe extern "C" fn create_sub_devices(
    device: cl_device_id,
    given: *const Property,
    room: cl_uint,
    devices: *mut cl_device_id,
    count: *mut cl_uint,
) -> cl_int {
    status("clCreateSubDevices", || {
        let parent = Device::lookup(device)?;
        // SAFETY: `given` is null or ends with zero, and nothing past that is read.
        let words =
            (0..).map_while(|index| unsafe { element(given, index) }.filter(|&word| word != 0));
        let mut properties = Vec::from_iter(words);
        let parts = counts(&properties, parent.compute_units(Platform::get()?))?;
        if properties[0] == CL_DEVICE_PARTITION_BY_COUNTS {
            properties.push(CL_DEVICE_PARTITION_BY_COUNTS_LIST_END);
        }
        properties.push(0);
        let needed = parts.len() as cl_uint;
        if !devices.is_null() {
            ensure!(
                room >= needed,
                CL_INVALID_VALUE,
                "num_devices is {room}, and there are {needed}"
            );
            for (index, &units) in parts.iter().enumerate() {
                // SAFETY: `devices` has `room` elements, which are enough.
                unsafe { Out::new(devices.add(index)) }
                    .set(parent.part(units, &properties).publish());
            }
        }
        // SAFETY: `count` is null or writable.
        unsafe { Out::new(count) }.set(needed);
        Ok(())
    })
}
