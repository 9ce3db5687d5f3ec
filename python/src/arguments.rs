//! Python's arguments, held against the kernel's parameters.

use std::{ops::Range, ptr, slice};

use refkern_case::{Number, bytes_of};
use refkern_ir::{Function, Scalar, Space, Type, Types};
use serde::Deserialize;

use crate::request::Failure;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Given {
    /// NumPy's scalars come as arrays too.
    Array(Array),
    /// A Python number, as text, which takes its parameter's type.
    Number(String),
    Local(u64),
    Null,
}

#[derive(Deserialize)]
pub struct Array {
    address: usize,
    bytes: usize,
    pub is_writable: bool,
    is_scalar: bool,
    /// NumPy's name for its type, and that type's kind and size. A complex number is two floats.
    name: String,
    kind: char,
    element_bytes: u32,
}

/// What a parameter gets.
pub enum Argument<'a> {
    Buffer(&'a Array),
    Value(Scalar, Vec<u8>),
    Local(u64),
    Null,
}

impl Array {
    pub fn addresses(&self) -> Range<usize> {
        self.address..self.address + self.bytes
    }

    /// The type of its elements; bytes, if they are structs.
    pub fn scalar(&self) -> Scalar {
        use Scalar::*;
        let kinds: &[Scalar] = match self.kind {
            'f' => &[F16, F32, F64],
            'i' => &[I8, I16, I32, I64],
            'u' => &[U16, U32, U64],
            _ => &[],
        };
        kinds.iter().copied().find(|kind| kind.size() == self.element_bytes).unwrap_or(U8)
    }

    /// # Safety
    /// The array must be alive, and stay unchanged while this is used.
    pub unsafe fn contents(&self) -> &[u8] {
        if self.bytes == 0 {
            return &[];
        }
        // SAFETY: the caller vouches for the bytes.
        unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(self.address), self.bytes) }
    }

    /// Bytes and structs may stand for anything, and 16-bit integers for halves.
    fn suits(&self, wanted: Scalar, is_value: bool) -> bool {
        let is_raw = self.kind == 'V' || !is_value && self.element_bytes == 1;
        let is_same_kind = self.scalar().is_float() == wanted.is_float();
        is_raw
            || self.element_bytes == wanted.size()
                && "biuf".contains(self.kind)
                && (is_same_kind || !is_value && wanted == Scalar::F16)
    }
}

/// # Safety
/// The arrays must be alive.
pub unsafe fn bind<'a>(
    types: &Types,
    kernel: &Function,
    given: &'a [Given],
) -> Result<Vec<Argument<'a>>, Failure> {
    let params = Vec::from_iter(kernel.params.iter().map(|param| &kernel.values[param.value]));
    let describe = |at: usize| {
        format!("`{}`: {}", params[at].name.as_deref().unwrap_or(""), types.describe(params[at].ty))
    };
    if params.len() != given.len() {
        let (name, wanted) =
            (&kernel.name, Vec::from_iter((0..params.len()).map(describe)).join(", "));
        let (count, given) = (params.len(), given.len());
        return Err(Failure::argument(format!(
            "kernel `{name}` takes {count} arguments ({wanted}), not {given}"
        )));
    }
    let one = |(at, given): (usize, &'a Given)| {
        // SAFETY: the caller vouches for the arrays.
        unsafe { bind_one(types, params[at].ty, given) }.map_err(|why| {
            Failure::argument(format!(
                "argument {at} of kernel `{}` ({}) {why}",
                kernel.name,
                describe(at)
            ))
        })
    };
    given.iter().enumerate().map(one).collect()
}

/// An error continues a sentence whose subject is the argument.
unsafe fn bind_one<'a>(types: &Types, ty: Type, given: &'a Given) -> Result<Argument<'a>, String> {
    let mismatch = |array: &Array| Err(format!("cannot be of the type {}", array.name));
    match (types.pointee(ty), given) {
        (None, _) if ty.is_opaque() => {
            Err("is an image or a sampler, which only a case file can give".into())
        }
        (Some((Space::Local, _)), Given::Local(bytes)) => Ok(Argument::Local(*bytes)),
        (Some((Space::Local, _)), _) => Err("must be refkern.Local(bytes)".into()),
        (Some(_), Given::Null) => Ok(Argument::Null),
        (Some((_, target)), Given::Array(array)) if !array.is_scalar => match target.scalar() {
            Some(wanted) if !array.suits(wanted, false) => mismatch(array),
            _ => Ok(Argument::Buffer(array)),
        },
        (Some(_), _) => Err("must be an array".into()),
        (None, Given::Array(array)) => {
            if ty.scalar().is_some_and(|wanted| !array.suits(wanted, true)) {
                return mismatch(array);
            }
            // SAFETY: the caller vouches for the array.
            let (mut bytes, size) = (unsafe { array.contents() }.to_vec(), types.size(ty) as usize);
            if bytes.len() == types.access_size(ty) as usize {
                bytes.resize(size, 0);
            }
            match bytes.len() {
                len if len == size => Ok(Argument::Value(ty.scalar().unwrap_or(Scalar::U8), bytes)),
                len => Err(format!("must have {size} bytes, not {len}")),
            }
        }
        (None, Given::Number(text)) if let Type::Scalar(scalar) = ty => {
            let whole = text.parse().ok().map(Number::Integer);
            let number = whole
                .or_else(|| text.parse().ok().filter(|_| scalar.is_float()).map(Number::Float));
            let bits = number
                .and_then(|own| own.to_bits(scalar))
                .ok_or_else(|| format!("cannot be {text}"))?;
            Ok(Argument::Value(scalar, bytes_of(scalar, [bits])))
        }
        (None, _) => Err("must be a NumPy value of its size".into()),
    }
}
