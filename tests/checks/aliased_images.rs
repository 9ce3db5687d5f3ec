//! An image beside the buffer that it was made of, or beside another image of that.

use anyhow::{Error, Result};
use refkern::{Arg, Device, FindingKind, Image, ImageKind, ImageLayout, MemoryKind, args};

use crate::engines::{self, checked};

const SOURCE: &str = "
    kernel void write_buffer(read_only image1d_buffer_t m, global int *b) { *b = read_imagei(m, 1).x; }
    kernel void write_image(write_only image1d_buffer_t m, global int *b) { write_imagei(m, 1, *b); }
    kernel void read_both(read_only image1d_buffer_t m, global int *b) {
        printf(\"%d\", *b + read_imagei(m, 1).x);
    }
    kernel void two(read_only image1d_buffer_t m, write_only image1d_buffer_t n) {
        write_imagei(n, 0, read_imagei(m, 1));
    }";

fn kinds(device: &Device, kernel: &str, args: &[Arg]) -> Result<Vec<FindingKind>> {
    let kernel = device.kernel(&refkern::compile("aliased.cl", SOURCE, "")?, kernel)?;
    let report = device.queue().launch_with(&kernel, 1, args, &checked())?.wait()?;
    Ok(report.findings.iter().map(|finding| finding.kind).collect())
}

#[test]
fn two_views_of_the_same_bytes_may_only_be_read() -> Result<()> {
    for engine in engines::all() {
        let device = &engine.device;
        let buffer = device.alloc_from(MemoryKind::Shared, &[0i32; 64])?;
        let over = |format: &str| {
            let format = format.parse().map_err(Error::msg)?;
            let layout = ImageLayout::new(ImageKind::OneDBuffer, format, &[4]);
            anyhow::Ok(Image::over(&buffer, layout.map_err(Error::msg)?)?)
        };
        let (narrow, wide) = (over("R SIGNED_INT32")?, over("RGBA SIGNED_INT32")?);
        let (race, beyond) = ([FindingKind::DataRace], buffer.sub_buffer(32..)?);
        for kernel in ["write_buffer", "write_image"] {
            assert_eq!(kinds(device, kernel, args![&narrow, &buffer])?, race);
            assert_eq!(kinds(device, kernel, args![&narrow, &beyond])?, []);
        }
        assert_eq!(kinds(device, "read_both", args![&narrow, &buffer])?, []);
        assert_eq!(kinds(device, "two", args![&narrow, &wide])?, race);
        assert_eq!(kinds(device, "two", args![&wide, &wide])?, []);
    }
    Ok(())
}
