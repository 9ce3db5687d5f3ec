//! Values as text, with their undefined bits marked.

use refkern_interpreter::{Address, Contents, View};
use refkern_ir::Scalar;

use crate::{
    expression::{Number, Place, Value},
    shape::{Shape, Ty},
};

/// How many elements of an array are shown, how many behind a pointer, and how many numbers in all.
const ELEMENTS: u64 = 64;
const PREVIEW: u64 = 4;
const NUMBERS: usize = 1024;

pub struct Shower<'a> {
    view: &'a View<'a>,
    is_hex: bool,
    /// The bytes at an address as they once were, to show in place of what is there now.
    earlier: Option<(Address, &'a Contents)>,
    room: usize,
}

impl<'a> Shower<'a> {
    pub fn new(view: &'a View<'a>, is_hex: bool) -> Shower<'a> {
        Shower { view, is_hex, earlier: None, room: NUMBERS }
    }

    pub fn with_earlier(self, address: Address, contents: &'a Contents) -> Shower<'a> {
        Shower { earlier: Some((address, contents)), ..self }
    }

    pub fn value(mut self, value: &Value) -> String {
        match value {
            Value::Number(number) => self.number(*number),
            Value::Pointer(target) => self.pointer(Some(target.address), &target.ty, true),
            Value::Place(place) => self.place(place, true),
            Value::Components(places) => {
                format!(
                    "({})",
                    Vec::from_iter(places.iter().map(|own| self.place(own, false))).join(", ")
                )
            }
        }
    }

    fn read(&self, address: Address, scalar: Scalar) -> Option<Number> {
        let size = scalar.size() as usize;
        let contents = match self.earlier {
            Some((start, all)) => {
                let at = usize::try_from(address.offset() - start.offset()).ok()?;
                let part = |bytes: &[u8]| Some(bytes.get(at..at + size)?.to_vec());
                Contents { bytes: part(&all.bytes)?, undefined: part(&all.undefined)? }
            }
            None => self.view.read(address, size as u64)?,
        };
        Some(Number::of(scalar, &contents))
    }

    fn place(&mut self, Place { address, ty }: &Place, is_outermost: bool) -> String {
        let types = &self.view.module().types;
        if self.room == 0 {
            return "...".to_owned();
        }
        self.room -= 1;
        let unreadable = || "<out of bounds>".to_owned();
        match ty.shape(types) {
            Shape::Scalar(scalar) => {
                self.read(*address, scalar).map_or_else(unreadable, |own| self.number(own))
            }
            Shape::Vector(scalar, components) => {
                format!(
                    "({})",
                    self.elements(*address, &Ty::Ir(scalar.into()), components.into(), ELEMENTS)
                )
            }
            Shape::Array(element, len) => {
                let most = if matches!(ty, Ty::Slice(..)) { NUMBERS as u64 } else { ELEMENTS };
                format!("{{{}}}", self.elements(*address, &element, len, most))
            }
            Shape::Struct(members) => {
                let member = |(name, offset, ty): (String, u64, Ty)| {
                    let value =
                        self.place(&Place { address: address.plus(offset as i64), ty }, false);
                    if name.is_empty() { value } else { format!("{name} = {value}") }
                };
                let shown = members.into_iter().map(member).filter(|text| text != "{}");
                format!("{{{}}}", Vec::from_iter(shown).join(", "))
            }
            Shape::Pointer(target) => match self.read(*address, Scalar::U64) {
                None => unreadable(),
                Some(Number { bits: 0, undefined: 0, .. }) => "null".to_owned(),
                Some(Number { bits, undefined: 0, .. }) if self.earlier.is_some() => {
                    format!("{bits:#x}")
                }
                Some(Number { undefined: 0, .. }) => {
                    self.pointer(self.view.follow(*address), &target, is_outermost)
                }
                Some(number) => self.number(number),
            },
            Shape::Opaque(name) => format!("<{name}>"),
        }
    }

    fn elements(&mut self, start: Address, element: &Ty, len: u64, most: u64) -> String {
        let size = element.size(&self.view.module().types);
        let one = |index: u64| {
            let address = start.plus(index.saturating_mul(size) as i64);
            self.place(&Place { address, ty: element.clone() }, false)
        };
        let mut shown =
            Vec::from_iter((0..len.min(most)).map(one).take_while(|text| text != "..."));
        if (shown.len() as u64) < len {
            shown.push(format!("... {} more", len - shown.len() as u64));
        }
        shown.join(", ")
    }

    fn pointer(&mut self, to: Option<Address>, target: &Ty, has_preview: bool) -> String {
        let Some(to) = to else { return "a pointer to no object".to_owned() };
        let Some((name, size)) = self.view.object(to) else {
            return "a pointer to a variable".to_owned();
        };
        let text = format!("a pointer to byte {} of {name}", to.offset());
        let left = u64::try_from(to.offset()).map_or(0, |at| size.saturating_sub(at));
        match left.checked_div(target.size(&self.view.module().types)) {
            Some(len @ 1..) if has_preview => {
                format!("{text}: {{{}}}", self.elements(to, target, len, PREVIEW))
            }
            _ => text,
        }
    }

    fn number(&self, Number { scalar, bits, undefined }: Number) -> String {
        let digits = 2 * scalar.size();
        let digit = |at: u32| match undefined >> (4 * at) & 15 {
            0 => format!("{:x}", bits >> (4 * at) & 15),
            _ => "?".to_owned(),
        };
        let hex = || format!("0x{}", String::from_iter((0..digits).rev().map(digit)));
        match scalar {
            _ if undefined & scalar.mask() == scalar.mask() => "<undefined>".to_owned(),
            _ if undefined != 0 => format!("<partly undefined: {}>", hex()),
            _ if self.is_hex => hex(),
            Scalar::Bool => (bits != 0).to_string(),
            _ => refkern_case::Number::from_bits(scalar, bits).to_string(),
        }
    }
}
