//! What copies and fills read and write: a buffer, or a borrowed slice.

use std::marker::PhantomData;

use bytemuck::Pod;

use crate::{Buffer, memory::View};

/// The source of a copy: a `&Buffer<T>`, or a borrowed slice, array or vector of `T`.
#[derive(Debug)]
pub struct Input<'a, T>(pub(super) Operand<&'a [u8]>, PhantomData<T>);

/// The destination of a copy or a fill: a `&Buffer<T>`, or a mutably borrowed slice, array or
/// vector of `T`.
#[derive(Debug)]
pub struct Output<'a, T>(pub(super) Operand<&'a mut [u8]>, PhantomData<T>);

#[derive(Debug)]
pub(super) enum Operand<Bytes> {
    Buffer(View),
    Borrowed(Bytes),
}

impl<Bytes: AsRef<[u8]>> Operand<Bytes> {
    pub fn view(&self) -> Option<&View> {
        if let Operand::Buffer(view) = self { Some(view) } else { None }
    }

    pub fn len(&self) -> usize {
        match self {
            Operand::Buffer(view) => view.bytes.len(),
            Operand::Borrowed(bytes) => bytes.as_ref().len(),
        }
    }

    /// Bytes from the start of the allocation or the slice.
    pub fn offset(&self) -> usize {
        self.view().map_or(0, |view| view.bytes.start)
    }
}

impl<T> From<&Buffer<T>> for Input<'_, T> {
    fn from(buffer: &Buffer<T>) -> Self {
        Input(Operand::Buffer(buffer.view.clone()), PhantomData)
    }
}

impl<T> From<&Buffer<T>> for Output<'_, T> {
    fn from(buffer: &Buffer<T>) -> Self {
        Output(Operand::Buffer(buffer.view.clone()), PhantomData)
    }
}

macro_rules! from_borrowed {
    ($($elements:ty $(where $len:ident)?),*) => {$(
        impl<'a, T: Pod $(, const $len: usize)?> From<&'a $elements> for Input<'a, T> {
            fn from(elements: &'a $elements) -> Self {
                Input(Operand::Borrowed(bytemuck::cast_slice(&elements[..])), PhantomData)
            }
        }

        impl<'a, T: Pod $(, const $len: usize)?> From<&'a mut $elements> for Output<'a, T> {
            fn from(elements: &'a mut $elements) -> Self {
                Output(Operand::Borrowed(bytemuck::cast_slice_mut(&mut elements[..])), PhantomData)
            }
        }
    )*};
}

from_borrowed!([T], Vec<T>, [T; N] where N);
