//! Kernels behind checked calls. Each call returns at once, with the event of its launch.

use std::marker::PhantomData;

use refkern::{Buffer, Device, Event, Kernel, Queue, args};

use super::{Array, Real, Result};

const DOT_GROUP: usize = 64;

/// The kernels, compiled for one device and one element type.
pub struct Blas<T> {
    gemv: Kernel,
    dot: Kernel,
    add_scaled: Kernel,
    element: PhantomData<T>,
}

/// `sign * numerator / denominator`, of numbers that stay on the device.
pub struct Ratio<'a, T> {
    pub sign: i32,
    pub numerator: &'a Buffer<T>,
    pub denominator: &'a Buffer<T>,
}

impl<T: Real> Blas<T> {
    pub fn new(device: &Device) -> Result<Blas<T>> {
        let options = format!("-D REAL={} -D GROUP={DOT_GROUP}", T::OPENCL_NAME);
        let program = refkern::compile("kernels.cl", include_str!("kernels.cl"), &options)?;
        Ok(Blas {
            gemv: device.kernel(&program, "gemv")?,
            dot: device.kernel(&program, "dot_product")?,
            add_scaled: device.kernel(&program, "add_scaled")?,
            element: PhantomData,
        })
    }

    pub fn device(&self) -> &Device {
        self.gemv.device()
    }

    /// `product = matrix * vector`, for a matrix in either layout.
    pub fn gemv(
        &self,
        queue: &Queue,
        matrix: &Array<T>,
        vector: &Array<T>,
        product: &Array<T>,
    ) -> Result<Event> {
        let [rows, columns] = matrix.dimensions("the matrix")?;
        let ([given], [room]) =
            (vector.dimensions("the vector")?, product.dimensions("the product")?);
        if (given, room) != (columns, rows) {
            let wanted =
                format!("a {rows} by {columns} matrix takes {columns} elements and gives {rows}");
            return Err(
                format!("{wanted}, but the vector has {given} and the product {room}").into()
            );
        }
        for (array, name) in
            [(matrix, "the matrix"), (vector, "the vector"), (product, "the product")]
        {
            array.layout(name)?;
        }
        let (row_stride, column_stride) = (matrix.strides[0] as u64, matrix.strides[1] as u64);
        let (matrix, vector) = (matrix.data.read_only(), vector.data.read_only());
        let args = args![matrix, row_stride, column_stride, columns as u64, vector, &product.data];
        Ok(queue.launch(&self.gemv, rows, args)?)
    }

    /// `result[0] = x · y`.
    pub fn dot(
        &self,
        queue: &Queue,
        x: &Buffer<T>,
        y: &Buffer<T>,
        result: &Buffer<T>,
    ) -> Result<Event> {
        let args = args![x.read_only(), y.read_only(), x.len() as u64, result];
        Ok(queue.launch(&self.dot, DOT_GROUP, args)?)
    }

    /// `out = x + scale * y`, where `out` may be `x` or `y`.
    pub fn add_scaled(
        &self,
        queue: &Queue,
        out: &Buffer<T>,
        x: &Buffer<T>,
        scale: Ratio<'_, T>,
        y: &Buffer<T>,
    ) -> Result<Event> {
        let (numerator, denominator) = (scale.numerator.read_only(), scale.denominator.read_only());
        let args = args![out, x.read_only(), scale.sign, numerator, denominator, y.read_only()];
        Ok(queue.launch(&self.add_scaled, out.len(), args)?)
    }
}
