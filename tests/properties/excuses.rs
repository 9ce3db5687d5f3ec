//! Each known deviation of the device under test is still there.

use refkern::{Device, DeviceOptions, MemoryKind, NdRange, args, opencl::KernelCode};

use crate::{
    deviations::{Fault, OF_OPS, OF_OVERLOADS, Probe, UNLINKED, is_on},
    engines,
};

const MAGNITUDES: [f64; 10] =
    [0.0, 1e-45, 0.5, 1.0, 2.0, 3.0, 3e38, 2147483648.0, f64::INFINITY, f64::NAN];

/// Every pair of the magnitudes, with either sign.
fn operands() -> Vec<[f64; 2]> {
    let values = MAGNITUDES.into_iter().flat_map(|x| [x, -x]);
    values.clone().flat_map(|x| values.clone().map(move |y| [x, y])).collect()
}

fn results(probe: Probe, device: &Device) -> refkern::Result<Vec<f64>> {
    let program = engines::compile(&format!(
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void probe(global double *out, global const double2 *in) {{
            double z = in[get_global_id(0)].x;
            float x = z, y = in[get_global_id(0)].y;
            out[get_global_id(0)] = {probe};
        }}"
    ));
    let operands = operands();
    let input = device.alloc_from(MemoryKind::Shared, operands.as_flattened())?;
    let output = device.alloc::<f64>(MemoryKind::Shared, operands.len())?;
    let range = NdRange::new([operands.len(), 1]).offset([0, 1 << 31]);
    device
        .queue()
        .launch(&device.kernel(&program, "probe")?, range, args![&output, &input])?
        .wait()?;
    output.to_vec()
}

fn shows(probe: Probe, is_fault: Fault, device: &Device) -> bool {
    let [wanted, got] =
        [&engines::interpreter().device, device].map(|on| results(probe, on).unwrap());
    operands().iter().zip(wanted).zip(got).any(|((operands, wanted), got)| {
        let is_same = wanted.to_bits() == got.to_bits() || wanted.is_nan() && got.is_nan();
        !is_same && is_fault(operands, wanted, got)
    })
}

#[test]
fn no_deviation_is_stale() {
    engines::with_device(module_path!(), |engines| {
        let (engine, mut stale) = (&engines[0], Vec::new());
        // Emitted code need not call a built-in as the probe does.
        let mut options = DeviceOptions::default();
        options.opencl.code = KernelCode::Original;
        let name = std::env::var("REFKERN_TEST_DEVICE").unwrap_or_else(|_| "opencl".into());
        let device = refkern::open_device_with(&name, &options).unwrap();
        let of_ops = OF_OPS.iter().map(|row| (row.0, row.2, row.3));
        let of_overloads = OF_OVERLOADS.iter().map(|row| (row.0, row.3, row.4));
        for (driver, probe, is_fault) in of_ops.chain(of_overloads) {
            if is_on(engine, driver) && !shows(probe, is_fault, &device) {
                stale.push(probe);
            }
        }
        for &(driver, probe, _) in UNLINKED {
            if is_on(engine, driver) && results(probe, &device).is_ok() {
                stale.push(probe);
            }
        }
        assert!(stale.is_empty(), "{engine} gets these right, so narrow their entries: {stale:#?}");
    });
}
