//! NumPy's `.npy` and `.npz` files, streamed so that no second copy of a buffer is held.

use std::{
    fs::File,
    io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};
use refkern_ir::Scalar;
use zip::{CompressionMethod, ZipArchive, ZipWriter, result::ZipError, write::SimpleFileOptions};

use crate::{
    Buffer, Error, Result,
    element::{load, type_name},
    npy_header,
};

/// An array whose header has been read.
pub(crate) struct Array<R> {
    name: String,
    header: NpyHeader,
    scalar: Scalar,
    is_big_endian: bool,
    data: R,
}

fn named(name: &str, cause: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("{name}: {cause}"))
}

impl Array<BufReader<File>> {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let name = path.display().to_string();
        let file = File::open(path).map_err(|cause| named(&name, cause))?;
        Array::new(name, BufReader::new(file))
    }
}

impl<R: Read> Array<R> {
    fn new(name: String, mut data: R) -> io::Result<Self> {
        let header = npy_header::read(&mut data)
            .map_err(|cause| named(&name, format_args!("not an .npy file ({cause})")))?;
        let plain = match header.dtype() {
            DType::Plain(dtype) => {
                let size = u32::try_from(dtype.size_field()).unwrap_or(0);
                let scalar = match dtype.type_char() {
                    TypeChar::Int => Scalar::int(size, true),
                    TypeChar::Uint => Scalar::int(size, false),
                    TypeChar::Float => Scalar::float(size),
                    _ => None,
                };
                scalar.zip(Some(dtype.endianness() == Endianness::Big))
            }
            _ => None,
        };
        let Some((scalar, is_big_endian)) = plain else {
            let dtype = header.dtype().descr();
            let cause = format!("dtype {dtype} is no integer or float; save a `view` as one");
            return Err(named(&name, cause));
        };
        Ok(Array { name, header, scalar, is_big_endian, data })
    }

    /// How many elements the array has, given that they are of the type `scalar`.
    pub(crate) fn len_of(&self, scalar: Scalar) -> io::Result<u64> {
        if type_name(self.scalar) != type_name(scalar) {
            let (held, wanted) = (type_name(self.scalar), type_name(scalar));
            return Err(named(
                &self.name,
                format!("holds {held}, but the buffer's `type` is {wanted}"),
            ));
        }
        Ok(self.header.len())
    }

    /// Gives `each` the row-major index and the bits of every element, if they suit `buffer`.
    pub(crate) fn visit(
        mut self,
        buffer: &Buffer,
        mut each: impl FnMut(usize, u64),
    ) -> io::Result<()> {
        let len = self.len_of(buffer.scalar)?;
        if len != buffer.len {
            let cause = format!("holds {len} elements, but the buffer has {}", buffer.len);
            return Err(named(&self.name, cause));
        }
        let raw = &mut [0; 8][..self.scalar.size() as usize];
        for stored in 0..len {
            self.data.read_exact(raw).map_err(|cause| {
                named(&self.name, format!("cannot read element {stored} of {len} ({cause})"))
            })?;
            if self.is_big_endian {
                raw.reverse();
            }
            let index = match self.header.order() {
                Order::C => stored,
                Order::Fortran => row_major(self.header.shape(), stored),
            };
            each(index as usize, load(raw));
        }
        // An archive checks its checksum only at the end of an entry.
        self.data.read(raw).map(drop).map_err(|cause| named(&self.name, cause))
    }
}

/// The row-major index of the element with this column-major index.
fn row_major(shape: &[u64], column_major: u64) -> u64 {
    let step = |(index, rest), &extent| (index * extent + rest % extent, rest / extent);
    shape.iter().fold((0, column_major), step).0
}

/// Results made elsewhere: an `.npz` file with the arrays `arg0`, `arg1` and so on.
pub struct SavedResults {
    path: PathBuf,
    archive: ZipArchive<BufReader<File>>,
}

impl SavedResults {
    /// Opens the file, compressed or not.
    pub fn open(path: impl AsRef<Path>) -> Result<SavedResults> {
        let path = path.as_ref();
        let file = File::open(path).map_err(|cause| Error::in_file(path, cause))?;
        let archive = ZipArchive::new(BufReader::new(file))
            .map_err(|cause| Error::in_file(path, format_args!("not an .npz file ({cause})")))?;
        // NumPy would give such an entry as the buffer's array, in place of the one that is read.
        let is_bare =
            |name: &str| name.strip_prefix("arg").is_some_and(|at| at.parse::<u64>().is_ok());
        if let Some(name) = archive.file_names().flatten().find(|name| is_bare(name)) {
            let why = format!("the entry {name:?} is no array; a buffer's is \"{name}.npy\"");
            return Err(Error::in_file(path, why));
        }
        Ok(SavedResults { path: path.to_owned(), archive })
    }

    /// The names of its arrays.
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.archive
            .file_names()
            .filter_map(|name| Some(name.ok()?.strip_suffix(".npy")?.to_owned()))
    }

    /// The bytes of the buffer at `position`, or `None` if the file has no array for it.
    /// An array of another type or length than `buffer` is an error.
    pub fn read(&mut self, position: usize, buffer: &Buffer) -> Result<Option<Vec<u8>>> {
        let entry = match self.archive.by_name(&format!("arg{position}.npy")) {
            Err(ZipError::FileNotFound) => return Ok(None),
            entry => entry.map_err(|cause| Error::in_file(&self.path, cause))?,
        };
        let size = buffer.scalar.size() as usize;
        let mut raw = Vec::new();
        let read = Array::new(format!("arg{position}"), BufReader::new(entry)).and_then(|array| {
            raw.try_reserve_exact(buffer.bytes() as usize)?;
            raw.resize(buffer.bytes() as usize, 0);
            array.visit(buffer, |index, bits| {
                raw[index * size..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
            })
        });
        read.map_err(|cause| Error::in_file(&self.path, cause))?;
        Ok(Some(raw))
    }
}

/// Writes an `.npz` file, one buffer at a time.
pub(crate) struct NpzWriter<'a>(ZipWriter<Sink<'a>>);

/// A file that keeps its first failure for the end. A `ZipWriter` that meets one prints it.
struct Sink<'a> {
    file: io::Result<BufWriter<&'a File>>,
    position: u64,
    len: u64,
}

impl<'a> Sink<'a> {
    fn unless_failed(&mut self, step: impl FnOnce(&mut BufWriter<&'a File>) -> io::Result<()>) {
        if let Ok(Err(why)) = self.file.as_mut().map(step) {
            self.file = Err(why);
        }
    }
}

impl Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.unless_failed(|file| file.write_all(bytes));
        self.position += bytes.len() as u64;
        self.len = self.len.max(self.position);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.unless_failed(BufWriter::flush);
        Ok(())
    }
}

impl Seek for Sink<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.unless_failed(|file| file.seek(to).map(drop));
        self.position = match to {
            SeekFrom::Start(position) => position,
            SeekFrom::Current(step) => self.position.saturating_add_signed(step),
            SeekFrom::End(step) => self.len.saturating_add_signed(step),
        };
        Ok(self.position)
    }
}

impl<'a> NpzWriter<'a> {
    pub(crate) fn new(file: &'a File) -> Self {
        NpzWriter(ZipWriter::new(Sink { file: Ok(BufWriter::new(file)), position: 0, len: 0 }))
    }

    pub(crate) fn add(&mut self, position: usize, buffer: &Buffer, raw: &[u8]) -> io::Result<()> {
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Stored)
            .large_file(raw.len() >= 1 << 31);
        self.0.start_file(format!("arg{position}.npy"), options)?;
        write_npy(&mut self.0, buffer.scalar, raw)
    }

    pub(crate) fn finish(self) -> io::Result<()> {
        self.0.finish()?.file?.flush()
    }
}

/// Writes the bytes of some `scalar`s as an `.npy` file of one dimension.
pub fn write_npy(mut to: impl Write, scalar: Scalar, raw: &[u8]) -> io::Result<()> {
    let kind = if scalar.is_float() {
        'f'
    } else if scalar.is_signed() {
        'i'
    } else {
        'u'
    };
    let dtype = format!("<{kind}{}", scalar.size()).parse().map_err(io::Error::other)?;
    WriteOptions::new_header_only()
        .dtype(DType::Plain(dtype))
        .shape(&[raw.len() as u64 / u64::from(scalar.size())])
        .writer(&mut to)
        .write_header_only()?;
    to.write_all(raw)
}
