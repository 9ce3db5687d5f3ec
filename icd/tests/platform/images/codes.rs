//! The specification's code for each wrong call.

use refkern_runtime::{DeviceInfo, DeviceKind, profile};

use super::*;

fn formats(host: &Host, flags: cl_mem_flags, kind: cl_mem_object_type) -> Vec<Format> {
    let (mut all, mut count) = (vec![[0; 2]; 256], 0);
    let list = all.as_mut_ptr().cast();
    ok!(clGetSupportedImageFormats(host.context, flags, kind, 256, list, &raw mut count));
    all[..count as usize].to_vec()
}

#[test]
fn making_an_image() {
    isolated(&[], || {
        let (host, data) = (Host::new(), counting(64));
        let bare = |format, desc| host.try_image(0, format, desc, null_mut()).err();
        let copied = |desc| host.try_image(CL_MEM_COPY_HOST_PTR, INTS, desc, data).err();
        let solid = desc(CL_MEM_OBJECT_IMAGE3D, &[2, 2, 2]);
        for format in [[0, CL_FLOAT], [CL_R, 0], [CL_RGB, CL_FLOAT], [CL_R, CL_UNORM_SHORT_565]] {
            assert_eq!(bare(format, flat(1, 1)), Some(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR));
        }
        for format in [[CL_RGB, CL_UNORM_SHORT_565], [CL_DEPTH, CL_FLOAT]] {
            assert_eq!(bare(format, solid), Some(CL_IMAGE_FORMAT_NOT_SUPPORTED));
        }
        let widest = info!(usize, clGetDeviceInfo(host.device, CL_DEVICE_IMAGE2D_MAX_WIDTH))[0];
        assert_eq!(bare(INTS, flat(widest, 1)), None);
        for desc in [flat(0, 1), flat(widest + 1, 1), flat(1, 1 << 32 | 1)] {
            assert_eq!(bare(INTS, desc), Some(CL_INVALID_IMAGE_SIZE));
        }
        assert_eq!(copied(pitched(solid, 1 << 63, 0)), Some(CL_INVALID_IMAGE_SIZE));
        let wrong = [
            bare(INTS, desc(CL_MEM_OBJECT_BUFFER, &[1])),
            bare(INTS, desc(CL_MEM_OBJECT_IMAGE1D_BUFFER, &[1])),
            bare(INTS, over(host.empty(0, 64), solid)),
            bare(INTS, cl_image_desc { num_mip_levels: 2, ..solid }),
            bare(INTS, pitched(solid, 8, 0)),
            copied(pitched(solid, 4, 0)),
            copied(pitched(solid, 10, 0)),
            copied(pitched(solid, 8, 8)),
            copied(pitched(solid, 8, 20)),
        ];
        assert_eq!(wrong, [Some(CL_INVALID_IMAGE_DESCRIPTOR); 9]);
        assert_eq!(host.try_image(0, INTS, solid, data), Err(CL_INVALID_HOST_PTR));
        let both = CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;
        assert_eq!(host.try_image(both, INTS, solid, null_mut()), Err(CL_INVALID_VALUE));

        let (context, format) = (host.context, INTS.as_ptr().cast());
        let old = [
            make!(clCreateImage2D(context, CL_MEM_COPY_HOST_PTR, format, 2, 2, 4, data)),
            make!(clCreateImage3D(context, 0, format, 2, 2, 1, 0, 0, null_mut())),
        ];
        assert_eq!(old, [Err(CL_INVALID_IMAGE_SIZE); 2]);
        let list = [1, 1, 0].as_ptr();
        let made = make!(clCreateImageWithProperties(context, list, 0, format, &solid, null_mut()));
        assert_eq!(made, Err(CL_INVALID_PROPERTY));
    });
}

#[test]
fn making_an_image_from_a_memory_object() {
    isolated(&[], || {
        let host = Host::new();
        let (buffer, image) = (host.empty(CL_MEM_READ_ONLY, 16), host.image(0, flat(2, 2)));
        let code = |flags, format, desc| host.try_image(flags, format, desc, null_mut()).err();
        assert_eq!(code(0, INTS, over(buffer, flat(2, 2))), None);
        assert_eq!(code(0, INTS, over(buffer, flat(1, 5))), Some(CL_INVALID_IMAGE_SIZE));
        for flags in [CL_MEM_READ_WRITE, CL_MEM_ALLOC_HOST_PTR] {
            assert_eq!(code(flags, INTS, over(buffer, flat(2, 2))), Some(CL_INVALID_VALUE));
        }
        let wrong = [
            code(0, INTS, over(buffer, pitched(flat(1, 2), 6, 0))),
            code(0, BYTES, over(image, flat(2, 2))),
        ];
        assert_eq!(wrong, [Some(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR); 2]);
        assert_eq!(code(0, INTS, over(image, flat(4, 1))), Some(CL_INVALID_IMAGE_DESCRIPTOR));
    });
}

#[test]
fn commands() {
    isolated(&[], || {
        let (host, data, one) = (Host::new(), counting(64), rectangle(0, 0, 1, 1));
        let (image, buffer) = (host.numbered(0, flat(4, 2)), host.buffer(0, &[0; 4]));
        let outside = [
            rectangle(1, 0, 4, 1),
            rectangle(0, 0, 0, 1),
            rectangle(usize::MAX, 0, 2, 1),
            [[0, 0, 1], [1; 3]],
            [[0; 3], [1, 1, 2]],
        ];
        for area in outside {
            let codes = [
                host.read_box(image, area, [0, 0], data),
                host.write_box(image, area, [0, 0], data),
                host.fill_box(image, area, &[0; 4]),
                host.copy_box(image, area, image, [0, 1, 0]),
                host.pack(image, area, buffer, 0),
                host.map_box(image, 1, CL_MAP_READ, area).unwrap_err(),
            ];
            assert_eq!(codes, [CL_INVALID_VALUE; 6], "{area:?}");
        }
        let wrong = [
            host.read_box(image, one, [3, 0], data),
            host.read_box(image, one, [0, 4], data),
            host.read_box(image, rectangle(0, 0, 1, 2), [usize::MAX, 0], data),
            host.read_box(image, one, [0, 0], null_mut()),
            host.unpack(buffer, 13, image, one),
        ];
        assert_eq!(wrong, [CL_INVALID_VALUE; 5]);
        let line = host.image(0, over(buffer, desc(CL_MEM_OBJECT_IMAGE1D_BUFFER, &[1])));
        let wrong = [
            host.read_box(buffer, one, [0, 0], data),
            host.pack(image, one, image, 0),
            host.pack(line, one, buffer, 8),
            host.map(image, CL_MAP_READ, 0, 4).unwrap_err(),
            sub_buffer(image, 0, 0, 4).unwrap_err(),
            cl!(clGetImageInfo(buffer, CL_IMAGE_WIDTH, 0, null_mut(), null_mut())),
        ];
        assert_eq!(wrong, [CL_INVALID_MEM_OBJECT; 6]);
        let other = host.try_image(0, BYTES, flat(1, 1), null_mut()).unwrap();
        assert_eq!(host.copy_box(image, one, other, [0; 3]), CL_IMAGE_FORMAT_MISMATCH);
        assert_eq!(
            host.copy_box(image, rectangle(0, 0, 2, 2), image, [1, 0, 0]),
            CL_MEM_COPY_OVERLAP
        );
        assert_eq!(Host::new().fill_box(image, one, &[0; 4]), CL_INVALID_CONTEXT);

        let map = |image, flags, area| host.map_box(image, 1, flags, area).err();
        assert_eq!(map(image, CL_MAP_WRITE, rectangle(0, 0, 2, 2)), None);
        assert_eq!(map(image, CL_MAP_WRITE, rectangle(2, 0, 2, 2)), None);
        assert_eq!(map(image, CL_MAP_WRITE, rectangle(1, 1, 1, 1)), Some(CL_INVALID_OPERATION));
        let [readable, writable] = [CL_MEM_HOST_READ_ONLY, CL_MEM_HOST_WRITE_ONLY]
            .map(|flags| host.image(flags, flat(1, 1)));
        let denied = [
            Some(host.write_box(readable, one, [0, 0], data)),
            Some(host.read_box(writable, one, [0, 0], data)),
            map(readable, CL_MAP_WRITE, one),
            map(writable, CL_MAP_READ, one),
        ];
        assert_eq!(denied, [Some(CL_INVALID_OPERATION); 4]);
        assert_eq!(host.fill_box(readable, one, &[0; 4]), CL_SUCCESS);
    });
}

#[test]
fn samplers() {
    isolated(&[], || {
        let host = Host::new();
        let with = |list: &[cl_uint]| {
            let list = Vec::from_iter(list.iter().map(|&word| u64::from(word)));
            make!(clCreateSamplerWithProperties(host.context, list.as_ptr()))
        };
        let state = |sampler| {
            [CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE]
                .map(|name| info!(cl_uint, clGetSamplerInfo(sampler, name))[0])
        };
        let linear = [CL_SAMPLER_FILTER_MODE, CL_FILTER_LINEAR, 0];
        let sampler = with(&linear).unwrap();
        assert_eq!(state(sampler), [CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_LINEAR]);
        assert_eq!(
            info!(u64, clGetSamplerInfo(sampler, CL_SAMPLER_PROPERTIES)),
            linear.map(u64::from)
        );
        assert_eq!(state(host.sampler(CL_ADDRESS_NONE)), [0, CL_ADDRESS_NONE, CL_FILTER_NEAREST]);
        let twice = [&linear[..2], &linear].concat();
        for list in [&[CL_SAMPLER_FILTER_MODE, CL_ADDRESS_CLAMP, 0], &[1, 1, 0], &twice[..]] {
            assert_eq!(with(list), Err(CL_INVALID_VALUE));
        }
        ok!(clRetainSampler(sampler));
        assert_eq!(info!(cl_uint, clGetSamplerInfo(sampler, CL_SAMPLER_REFERENCE_COUNT)), [2]);
        let releases = [(); 3].map(|()| cl!(clReleaseSampler(sampler)));
        assert_eq!(releases, [CL_SUCCESS, CL_SUCCESS, CL_INVALID_SAMPLER]);
    });
}

#[test]
fn every_listed_format_can_be_made_and_the_required_are_listed() {
    isolated(&[], || {
        let host = Host::new();
        let listed = formats(&host, CL_MEM_KERNEL_READ_AND_WRITE, CL_MEM_OBJECT_IMAGE2D);
        let types = (CL_SNORM_INT8..=CL_UNORM_INT16).chain(CL_SIGNED_INT8..=CL_FLOAT);
        let required = types.flat_map(|ty| [[CL_R, ty], [CL_RG, ty], [CL_RGBA, ty]]).chain([
            [CL_BGRA, CL_UNORM_INT8],
            [CL_sRGBA, CL_UNORM_INT8],
            [CL_DEPTH, CL_UNORM_INT16],
            [CL_DEPTH, CL_FLOAT],
        ]);
        required.for_each(|format| assert!(listed.contains(&format), "{format:x?}"));
        for kind in [CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE2D_ARRAY, CL_MEM_OBJECT_IMAGE3D] {
            for format in formats(&host, CL_MEM_READ_WRITE, kind) {
                host.try_image(0, format, desc(kind, &[2, 2, 2]), null_mut()).unwrap();
            }
        }
    });
}

#[test]
fn a_profile_takes_images_away() {
    isolated(&[("REFKERN_LIKE", "blind.toml")], || {
        let mut model = DeviceInfo::new("blind", DeviceKind::Gpu);
        model.images = None;
        profile::save(&model, "blind.toml").unwrap();
        let host = Host::new();
        for name in [CL_DEVICE_IMAGE_SUPPORT, CL_DEVICE_MAX_SAMPLERS, CL_DEVICE_MAX_READ_IMAGE_ARGS]
        {
            assert_eq!(info!(cl_uint, clGetDeviceInfo(host.device, name)), [0]);
        }
        let extensions = string(info!(u8, clGetDeviceInfo(host.device, CL_DEVICE_EXTENSIONS)));
        assert!(!extensions.contains("image"), "{extensions}");
        assert_eq!(formats(&host, CL_MEM_READ_ONLY, CL_MEM_OBJECT_IMAGE2D).len(), 0);
        let image = host.try_image(0, INTS, flat(1, 1), null_mut());
        let sampler = make!(clCreateSampler(host.context, 0, CL_ADDRESS_NONE, CL_FILTER_NEAREST));
        assert_eq!([image, sampler], [Err(CL_INVALID_OPERATION); 2]);
    });
}
