//! Strided arrays in shared allocations.

use nalgebra::{DMatrixView, DVectorView, RealField};
use refkern::{Buffer, Device, MemoryKind, Pod};

use super::Result;

/// An element type that both the kernels and nalgebra know.
pub trait Real: Pod + RealField {
    const OPENCL_NAME: &str;
}

impl Real for f32 {
    const OPENCL_NAME: &str = "float";
}

impl Real for f64 {
    const OPENCL_NAME: &str = "double";
}

/// The two contiguous orders of a matrix.
#[derive(Clone, Copy, Debug)]
pub enum Layout {
    RowMajor,
    ColumnMajor,
}

impl Layout {
    fn strides(self, shape: &[usize]) -> Vec<usize> {
        let stride = |axis: usize| match self {
            Layout::RowMajor => shape[axis + 1..].iter().product(),
            Layout::ColumnMajor => shape[..axis].iter().product(),
        };
        (0..shape.len()).map(stride).collect()
    }
}

/// An array of any rank. Strides count elements.
#[derive(Clone, Debug)]
pub struct Array<T> {
    pub data: Buffer<T>,
    pub shape: Vec<usize>,
    pub strides: Vec<usize>,
}

impl<T: Real> Array<T> {
    /// A contiguous array, whose elements `element` gives in memory order.
    pub fn from_fn(
        device: &Device,
        shape: &[usize],
        layout: Layout,
        element: impl Fn(usize) -> T,
    ) -> Result<Array<T>> {
        let data = device.alloc(MemoryKind::Shared, shape.iter().product())?;
        data.write()?.iter_mut().enumerate().for_each(|(at, slot)| *slot = element(at));
        Ok(Array { data, shape: shape.to_vec(), strides: layout.strides(shape) })
    }

    pub fn vector(device: &Device, len: usize, element: impl Fn(usize) -> T) -> Result<Array<T>> {
        Array::from_fn(device, &[len], Layout::RowMajor, element)
    }

    /// The shape, which must have this rank.
    pub fn dimensions<const RANK: usize>(&self, name: &str) -> Result<[usize; RANK]> {
        let wrong = |_| format!("{name} must have rank {RANK}, not {}", self.shape.len());
        Ok(self.shape[..].try_into().map_err(wrong)?)
    }

    /// The layout, which must be contiguous and fill the buffer.
    pub fn layout(&self, name: &str) -> Result<Layout> {
        let Array { data, shape, strides } = self;
        if shape.iter().product::<usize>() != data.len() {
            return Err(format!("{name} has shape {shape:?} but {} elements", data.len()).into());
        }
        let mut layouts = [Layout::RowMajor, Layout::ColumnMajor].into_iter();
        let layout = layouts.find(|layout| layout.strides(shape) == *strides);
        Ok(layout
            .ok_or_else(|| format!("{name} is not contiguous: its strides are {strides:?}"))?)
    }
}

/// `matrix * vector` by nalgebra, which reads the shared allocations where they lie.
pub fn product_by_nalgebra<T: Real>(matrix: &Array<T>, vector: &Array<T>) -> Result<Vec<T>> {
    let [rows, columns] = matrix.dimensions("the matrix")?;
    let (entries, vector) = (matrix.data.read()?, vector.data.read()?);
    let vector = DVectorView::from_slice(&vector, columns);
    let product = match matrix.layout("the matrix")? {
        Layout::RowMajor => DMatrixView::from_slice(&entries, columns, rows).tr_mul(&vector),
        Layout::ColumnMajor => DMatrixView::from_slice(&entries, rows, columns) * vector,
    };
    Ok(product.as_slice().to_vec())
}
