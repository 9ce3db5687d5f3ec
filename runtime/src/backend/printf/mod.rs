//! OpenCL's `printf`.

mod float;
mod log;
mod spec;
#[cfg(test)]
mod tests;

pub use log::PrintLog;
use refkern_ir::{Scalar, Type};
use spec::Spec;

/// The text of one `printf` call. Each argument is its type and the bits of its components; a
/// pointer has one component, its address.
///
/// Where the specification leaves the result undefined it is still harmless: a conversion that
/// is malformed or has no argument is printed as it stands, and one of the wrong class converts
/// its argument's value.
pub fn format_printf(format: &[u8], args: &[(Type, Vec<u64>)]) -> Vec<u8> {
    let mut out = Vec::new();
    let mut args = args.iter();
    let mut rest = format;
    while let Some((&byte, after)) = rest.split_first() {
        rest = after;
        if byte != b'%' {
            out.push(byte);
            continue;
        }
        let mut next_int = || {
            let (ty, components) = args.next()?;
            Some(integer(ty.scalar()?, *components.first()?) as i32)
        };
        let Some((spec, after)) = Spec::parse(rest, &mut next_int) else {
            out.push(b'%');
            continue;
        };
        if spec.conversion == b'%' {
            out.push(b'%');
        } else if let Some((ty, components)) = args.next() {
            for (index, &bits) in components.iter().take(spec.components).enumerate() {
                out.extend((index > 0).then_some(b','));
                write_component(&mut out, &spec, ty.scalar().unwrap_or(Scalar::U64), bits);
            }
        } else {
            out.push(b'%');
            continue;
        }
        rest = after;
    }
    out
}

fn write_component(out: &mut Vec<u8>, spec: &Spec, scalar: Scalar, bits: u64) {
    match spec.conversion {
        b'c' => spec.pad(out, "", &[integer(scalar, bits) as u8], false),
        b'p' => spec.pad(out, "0x", format!("{bits:x}").as_bytes(), false),
        b'd' | b'i' | b'o' | b'u' | b'x' | b'X' => write_integer(out, spec, scalar, bits),
        _ => float::write(out, spec, real(scalar, bits)),
    }
}

fn write_integer(out: &mut Vec<u8>, spec: &Spec, scalar: Scalar, bits: u64) {
    let by_default = if spec.components > 1 { scalar.unsigned() } else { Scalar::U32 };
    let width = spec.length.unwrap_or(by_default);
    let unsigned = integer(scalar, bits) as u64 & width.mask();
    let signed = width.sign_extend(unsigned);
    let is_marked = spec.alternate && unsigned != 0;
    let (prefix, mut digits) = match spec.conversion {
        b'd' | b'i' => (spec.sign(signed < 0), signed.unsigned_abs().to_string()),
        b'o' => ("", format!("{unsigned:o}")),
        b'x' => (if is_marked { "0x" } else { "" }, format!("{unsigned:x}")),
        b'X' => (if is_marked { "0X" } else { "" }, format!("{unsigned:X}")),
        _ => ("", unsigned.to_string()),
    };
    match spec.precision {
        Some(0) if unsigned == 0 => digits.clear(),
        Some(least) => digits = format!("{digits:0>least$}"),
        None => {}
    }
    if spec.conversion == b'o' && spec.alternate && !digits.starts_with('0') {
        digits.insert(0, '0');
    }
    spec.pad(out, prefix, digits.as_bytes(), spec.precision.is_none());
}

fn integer(scalar: Scalar, bits: u64) -> i64 {
    match scalar {
        _ if scalar.is_float() => real(scalar, bits) as i64,
        _ if scalar.is_signed() => scalar.sign_extend(bits),
        _ => bits as i64,
    }
}

fn real(scalar: Scalar, bits: u64) -> f64 {
    match scalar {
        Scalar::F16 => half::f16::from_bits(bits as u16).to_f64(),
        Scalar::F32 => f32::from_bits(bits as u32).into(),
        Scalar::F64 => f64::from_bits(bits),
        _ if scalar.is_signed() => scalar.sign_extend(bits) as f64,
        _ => bits as f64,
    }
}
