//! Saving a launch from Python as a case file.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use refkern_case::{
    Arg, Buffer, Contents, Elements, Tolerance, elements_of, replace_file, write_npy,
};
use refkern_ir::Scalar;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    arguments::{Argument, Array, bind},
    request::{Failure, Launch},
};

#[derive(Deserialize)]
pub struct Saving {
    path: PathBuf,
    launch: Launch,
    /// By each argument's position, as text.
    expect: BTreeMap<String, Array>,
    rtol: Option<f64>,
    atol: Option<f64>,
    ulp: Option<u64>,
}

/// # Safety
/// The arrays must stay where they are until this returns.
pub unsafe fn save(saving: &Saving) -> Result<Value, Failure> {
    let Saving { path, launch, .. } = saving;
    let (program, name) = launch.compile(launch.model()?.as_ref())?;
    let module = program.module();
    let kernel = &module.functions[module.kernel(&name).ok_or_else(Failure::bug)?];
    // SAFETY: the caller vouches for the arrays.
    let arguments = unsafe { bind(&module.types, kernel, &launch.args) }?;
    let mut case = launch.case(path);
    let mut files = Vec::new();
    let mut store = |role: String, array| {
        files.push((path.with_extension(format!("{role}.npy")), array));
        Elements::File(files[files.len() - 1].0.file_name().unwrap_or_default().into())
    };
    for (position, argument) in arguments.iter().enumerate() {
        case.args.push(match argument {
            Argument::Value(scalar, bytes) => value(*scalar, bytes),
            Argument::Local(bytes) => Arg::Local(*bytes),
            Argument::Null => Arg::Null,
            Argument::Buffer(array) => {
                let contents = alias(&arguments, position, array)?;
                let contents = contents
                    .unwrap_or_else(|| Contents::Elements(store(format!("arg{position}"), *array)));
                let (scalar, bytes) = (array.scalar(), array.addresses().len() as u64);
                let mut buffer = Buffer::new(scalar, bytes / u64::from(scalar.size()), contents);
                buffer.read_only = !array.is_writable;
                if let Some(expected) = saving.expect.get(&position.to_string()) {
                    buffer.expect = Some(store(format!("expect{position}"), expected));
                    buffer.tolerance = saving.tolerance();
                }
                Arg::Buffer(buffer)
            }
        });
    }
    for (file, array) in files {
        // SAFETY: the caller vouches for the arrays.
        let contents = unsafe { array.contents() };
        write(&file, |draft| {
            let mut to = BufWriter::new(File::create(draft)?);
            write_npy(&mut to, array.scalar(), contents).and_then(|()| to.flush())
        })?;
    }
    write(path, |draft| fs::write(draft, case.to_string()))?;
    Ok(json!({}))
}

impl Saving {
    fn tolerance(&self) -> Tolerance {
        let mut tolerance = Tolerance::default();
        (tolerance.rtol, tolerance.atol, tolerance.ulp) = (self.rtol, self.atol, self.ulp);
        tolerance
    }
}

/// A case's number would lose a NaN's payload, and its bits do not.
fn value(scalar: Scalar, bytes: &[u8]) -> Arg {
    let is_nan = |&bits: &u64| matches!(refkern_case::Number::from_bits(scalar, bits), refkern_case::Number::Float(own) if own.is_nan());
    let elements = elements_of(scalar, bytes);
    Arg::Value(if elements.iter().any(is_nan) { scalar.unsigned() } else { scalar }, elements)
}

fn write(path: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> Result<(), Failure> {
    replace_file(path, make)
        .map_err(|why| Failure::other(format!("cannot write {}: {why}", path.display())))
}

/// Of arrays that overlap, the largest holds the bytes, and the others are parts of it.
fn alias(
    arguments: &[Argument],
    position: usize,
    array: &Array,
) -> Result<Option<Contents>, Failure> {
    let (own, size) = (array.addresses(), array.scalar().size() as usize);
    let overlapping = arguments.iter().enumerate().filter_map(|(at, other)| match other {
        Argument::Buffer(other) => Some((at, other.addresses())),
        _ => None,
    });
    let overlapping = Vec::from_iter(
        overlapping.filter(|(_, other)| other.start < own.end && own.start < other.end),
    );
    let largest =
        overlapping.iter().min_by_key(|(at, other)| (std::cmp::Reverse(other.len()), *at));
    match largest.filter(|(target, _)| *target != position && !own.is_empty()) {
        None => Ok(None),
        Some((target, whole))
            if whole.start <= own.start
                && own.end <= whole.end
                && (own.start - whole.start) % size == 0 =>
        {
            Ok(Some(Contents::Alias {
                target: *target,
                offset: ((own.start - whole.start) / size) as u64,
            }))
        }
        Some((target, _)) => Err(Failure::argument(format!(
            "arguments {target} and {position} overlap, and a case can hold that only if one lies within the other"
        ))),
    }
}
