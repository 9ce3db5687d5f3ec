//! Reading an `.npy` header that may be corrupt.
//!
//! `npyz` allocates whatever length a header claims, takes time exponential in the nesting of its
//! brackets, and lets the product of its shape overflow. So those are checked first.

use std::io::{self, Read};

use npyz::NpyHeader;
use py_literal::Value;

/// NumPy's own limit.
const HEADER_BYTES: u32 = 10_000;
/// An array of numbers needs two. A few more let a simple structured dtype be named in its error.
const BRACKETS: usize = 8;

pub(crate) fn read(data: &mut impl Read) -> io::Result<NpyHeader> {
    let mut start = [0; 8];
    data.read_exact(&mut start)?;
    let width = match &start {
        b"\x93NUMPY\x01\0" => 2,
        b"\x93NUMPY\x02\0" | b"\x93NUMPY\x03\0" => 4,
        _ => return NpyHeader::from_reader(&start[..]),
    };
    let mut length = [0; 4];
    data.read_exact(&mut length[..width])?;
    let bytes = u32::from_le_bytes(length);
    if bytes > HEADER_BYTES {
        return Err(io::Error::other(format!("its header is over {HEADER_BYTES} bytes long")));
    }
    let mut text = vec![0; bytes as usize];
    data.read_exact(&mut text)?;
    if text.iter().filter(|byte| b"([{".contains(byte)).count() > BRACKETS {
        return Err(io::Error::other("its header describes no plain array of numbers"));
    }
    let value = String::from_utf8_lossy(text.strip_suffix(b"\n").unwrap_or(&text)).parse();
    if let Ok(Value::Dict(entries)) = value
        && entries.iter().any(|(_, value)| overflows(value))
    {
        return Err(io::Error::other("its shape is too large"));
    }
    NpyHeader::from_reader(start.chain(&length[..width]).chain(&text[..]))
}

/// Whether this is a shape whose extents, zeros aside, multiply to more than 64 bits.
fn overflows(value: &Value) -> bool {
    let (Value::Tuple(extents) | Value::List(extents)) = value else { return false };
    let mut extents = extents.iter().filter_map(|extent| u64::try_from(extent.as_integer()?).ok());
    extents.try_fold(1u64, |product, extent| product.checked_mul(extent.max(1))).is_none()
}

#[cfg(test)]
mod tests {
    use super::read;

    fn with_shape(shape: &str) -> Vec<u8> {
        let text = format!("{{'descr': '<i4', 'fortran_order': False, 'shape': {shape}, }}\n");
        [b"\x93NUMPY\x02\0", &(text.len() as u32).to_le_bytes()[..], text.as_bytes()].concat()
    }

    #[test]
    fn corrupt_headers_are_refused() {
        assert_eq!(read(&mut &with_shape("(2, 3)")[..]).unwrap().len(), 6);
        let rows = [
            (with_shape("(4294967296, 4294967296)"), "shape is too large"),
            (with_shape("[0, 0x100000000, 0x100000000]"), "shape is too large"),
            (with_shape(&("[".repeat(60) + &"]".repeat(60))), "no plain array"),
            (b"\x93NUMPY\x02\0\xff\xff\xff\xff".to_vec(), "over 10000 bytes"),
        ];
        for (file, expected) in rows {
            let error = read(&mut &file[..]).err().expect(expected).to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
