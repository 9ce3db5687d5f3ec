//! Reads, writes and queries of images, as arithmetic and plain accesses for one format and one
//! sampler. `docs/images.md` has the rules.
//!
//! An image's value is its position among the arguments, from 1, and a sampler's is its bits. Where
//! such a *handle* is not yet known, there is code for each that it may be, and later passes drop
//! what they can.

mod sampling;
mod texel;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_entity::EntityRef;
use refkern_ir::{
    Addressing, Component, Expr, Filter, FunctionId, ImageKind, ImageQuery, ImageType, Module,
    Sampler, Scalar, Space, StmtKind, Type, Value,
};
use refkern_runtime::backend::image_fault;

use self::sampling::Tap;
use super::{Activation, Lowering, Storage};
use crate::{
    images::{Form, ImageForm, LAYOUT_BYTES},
    lanes::{
        Action, Cell, Deferred, Fault, ImageFault, Inst, ObjectKind, Pure, Slot, TexelEvent, Ty,
        Use, Val, Vals,
    },
};

/// One of the kernel's image arguments.
#[derive(Clone, Copy)]
pub struct Image {
    position: usize,
    ty: ImageType,
    form: ImageForm,
    object: Val,
}

/// The constant samplers in a kernel.
pub fn constant_samplers(module: &Module, kernel: FunctionId) -> Vec<Sampler> {
    let mut samplers = Vec::new();
    for id in module.reachable(kernel) {
        module.functions[id].body.visit(&mut |stmt| match stmt.kind {
            StmtKind::Let(_, Expr::Sampler(own)) if !samplers.contains(&own) => samplers.push(own),
            _ => {}
        });
    }
    samplers
}

/// Arguments and handles.
impl Lowering<'_> {
    /// The handle of an argument that is an image or a sampler.
    pub(super) fn handle(&mut self, name: &str, position: usize, ty: Type, form: Form) -> Val {
        match (ty, form) {
            (Type::Image(ty), Form::Image(form)) => {
                let start = self.tables.context_bytes as usize;
                self.tables.context_bytes += LAYOUT_BYTES;
                self.tables.argument_places[position] = start..self.tables.context_bytes as usize;
                let object = self.object(name, ObjectKind::Argument(position, Space::Global), None);
                self.images.push(Image { position, ty, form, object });
                self.b.int64(position as u64 + 1)
            }
            (_, Form::Sampler(sampler)) => {
                if !self.samplers.contains(&sampler) {
                    self.samplers.push(sampler);
                }
                self.b.int64(sampler.bits().into())
            }
            _ => unreachable!("the launch is valid"),
        }
    }

    /// A word of the image's [layout](crate::images::layout_bytes).
    fn layout_word(&mut self, image: Image, word: usize, cell: Cell, max: u64) -> Val {
        let offset = (self.tables.argument_places[image.position].start + 8 * word) as u32;
        self.b.pure(Pure::Input { offset, cell, max }, cell.ty(), &[])
    }

    fn size(&mut self, image: Image, axis: usize) -> Val {
        let max = if image.ty.kind == ImageKind::OneDBuffer { i32::MAX as u64 } else { 1 << 24 };
        self.layout_word(image, axis, Cell::I32, max)
    }

    /// The results of `arm` where the condition holds, and otherwise `others`.
    fn when(
        &mut self,
        condition: Val,
        others: &[Val],
        arm: impl FnOnce(&mut Self) -> Vals,
    ) -> Vals {
        if let Some(bits) = self.b.values.constant(condition) {
            return if bits == 0 { others.into() } else { arm(self) };
        }
        let mut slots = Vec::new();
        for &other in others {
            slots.push((Slot::new(self.tables.slot_count), self.b.ty(other)));
            self.b.push(Inst::Set(Slot::new(self.tables.slot_count), other));
            self.tables.slot_count += 1;
        }
        let (place, label) = (Storage::Slots(slots), self.b.label());
        self.b.open();
        let results = arm(self);
        self.write(&place, Type::BOOL, &results);
        self.end_if(label, condition);
        self.read(&place, Type::BOOL)
    }

    /// The results of `arm` for the candidate that a handle stands for. For none they are `others`,
    /// and that is a fault unless the handle is undefined.
    fn dispatch<T>(
        &mut self,
        handle: Val,
        candidates: Vec<(u64, T)>,
        others: &[Val],
        arm: impl Fn(&mut Self, T) -> Vals,
    ) -> Vals {
        let (mut results, mut is_forged) = (Vals::from_slice(others), self.b.constant(Ty::Bool, 1));
        let defined = self.excused(handle);
        for (bits, candidate) in candidates {
            let is_it = self.b.compare_with(IntCC::Equal, defined, bits);
            results = self.when(is_it, &results, |this| arm(this, candidate));
            let is_other = self.b.not(is_it);
            is_forged = self.b.binary(Pure::And, is_forged, is_other);
        }
        self.check(Fault::Image(ImageFault::Invalid(image_fault::FORGED)), is_forged, &[handle]);
        results
    }

    fn with_image(
        &mut self,
        call: &Activation<'_>,
        image: Value,
        others: &[Val],
        arm: impl Fn(&mut Self, Image) -> Vals,
    ) -> Vals {
        let alike =
            self.images.iter().filter(|own| Type::Image(own.ty) == call.function.type_of(image));
        let candidates = alike.map(|&own| (own.position as u64 + 1, own)).collect();
        self.dispatch(call.values[image][0], candidates, others, arm)
    }

    /// The value, taken as defined because any fault in it has been reported.
    fn excused(&mut self, val: Val) -> Val {
        let is_checked = self.b.constant(Ty::Bool, self.checked.into());
        match self.b.values.constant(val) {
            Some(_) => val,
            None => self.b.binary(Pure::Excuse, val, is_checked),
        }
    }

    /// The coordinates that the image has axes for. They and the handles must be defined.
    fn place_in(&mut self, call: &Activation<'_>, handles: &[Value], coordinates: Value) -> Vals {
        let Type::Image(image) = call.function.type_of(handles[0]) else {
            unreachable!("it is verified")
        };
        let at = Vals::from_slice(&call.values[coordinates][..image.kind.axes()]);
        let all: Vals = handles.iter().map(|&own| call.values[own][0]).chain(at.clone()).collect();
        self.require_defined(Use::Address, &all);
        at
    }

    /// Reports a colour's scalar that the format does not suit, and says whether it does.
    fn suits(&mut self, image: Image, colour: Scalar, writes: bool) -> bool {
        let suits = image.form.format.ty.suits(colour);
        let is_fault = self.b.constant(Ty::Bool, (!suits).into());
        let fault = ImageFault::Mismatch { position: image.position, colour, writes };
        self.check(Fault::Image(fault), is_fault, &[]);
        suits
    }

    fn check_inside(&mut self, image: Image, is_inside: Val, at: &[Val], writes: bool) {
        let (is_real, position) = (self.b.ty(at[0]) == Ty::F32, image.position);
        let is_outside = self.b.not(is_inside);
        self.check(Fault::Image(ImageFault::Outside { position, is_real, writes }), is_outside, at);
    }

    /// Tells the checker of a fence or a barrier, if any image may need one.
    pub(super) fn fence_images(&mut self, event: TexelEvent, flags: Val) {
        if !self.checked || !self.images.iter().any(|image| image.form.needs_fences) {
            return;
        }
        let (action, args) = (Action::Texels(event), [flags][..].into());
        match event {
            TexelEvent::Barrier => self.for_first_work_item(action, args),
            _ => self.effect(action, args, Vals::new()),
        }
    }
}

/// The three operations.
impl Lowering<'_> {
    pub(super) fn query_image(
        &mut self,
        call: &Activation<'_>,
        image: Value,
        query: ImageQuery,
    ) -> Vals {
        let zero = self.zero(Type::I32);
        self.with_image(call, image, &zero, |this, image| {
            let format = image.form.format;
            let answer = match query.axis(image.ty.kind) {
                Some(axis) => this.size(image, axis),
                None if query == ImageQuery::ChannelOrder => {
                    this.b.constant(Ty::I32, format.order.code().into())
                }
                None => this.b.constant(Ty::I32, format.ty.code().into()),
            };
            [answer][..].into()
        })
    }

    pub(super) fn read_image(
        &mut self,
        call: &Activation<'_>,
        (image, sampler): (Value, Option<Value>),
        coordinates: Value,
        ty: Type,
    ) -> Vals {
        let handles: Vec<Value> = [image].into_iter().chain(sampler).collect();
        let (at, zero) = (self.place_in(call, &handles, coordinates), self.zero(ty));
        self.with_image(call, image, &zero, |this, image| {
            let Some(sampler) = sampler else { return this.sample(image, None, &at, ty) };
            let candidates = this.samplers.iter().map(|&own| (own.bits().into(), own)).collect();
            this.dispatch(call.values[sampler][0], candidates, &zero, |this, sampler| {
                this.sample(image, Some(sampler), &at, ty)
            })
        })
    }

    fn sample(&mut self, image: Image, stated: Option<Sampler>, at: &[Val], ty: Type) -> Vals {
        let (colour, format) = (ty.scalar().unwrap_or(Scalar::F32), image.form.format);
        if !self.suits(image, colour, false) {
            return self.zero(ty);
        }
        let is_whole = self.b.ty(at[0]) == Ty::I32;
        let (used, fault) = stated.unwrap_or_default().for_read(is_whole, colour.is_int());
        if let Some(why) = fault {
            let is_checked = self.b.constant(Ty::Bool, self.checked.into());
            self.check(Fault::Image(ImageFault::Invalid(why)), is_checked, &[]);
        }
        let footprint = self.footprint(image, stated.map(|_| used), at);
        if used.addressing == Addressing::None {
            self.check_inside(image, footprint.is_inside, at, false);
        }
        let mut channels = match used.filter {
            Filter::Nearest => {
                let taps: Vec<Tap> = footprint.axes.iter().map(|axis| axis[0]).collect();
                let stored = self.fetch(image, &taps);
                (0..).zip(stored).map(|(index, own)| self.decode(format, index, own)).collect()
            }
            Filter::Linear => self.blend(image, &footprint.axes),
        };
        let from = format.ty.colour();
        for channel in channels.iter_mut().filter(|_| !is_whole) {
            if used.filter == Filter::Linear && format.ty.unit().is_none() {
                let is_wild = self.is_wild(*channel);
                let fault = Deferred::Argument(image_fault::WILD_TEXEL.into());
                *channel = self.poison(fault, is_wild, &[], &[*channel], from)[0];
            }
        }
        let fault = Deferred::Argument(image_fault::WILD_COORDINATES.into());
        let channels = self.poison(fault, footprint.is_wild, &[], &channels, from);
        let component = |source: &Component| {
            let (from, value) = match *source {
                Component::Channel(channel) => (from, channels[channel]),
                own => (Scalar::U32, self.b.constant(Ty::I32, (own == Component::One).into())),
            };
            self.convert(value, from, colour, Default::default())
        };
        format.order.components()[..ty.components().into()].iter().map(component).collect()
    }

    pub(super) fn write_image(
        &mut self,
        call: &Activation<'_>,
        image: Value,
        coordinates: Value,
        colour: Value,
    ) {
        let (at, from) = (self.place_in(call, &[image], coordinates), call.scalar_of(colour));
        self.with_image(call, image, &[], |this, image| {
            if this.suits(image, from, true) {
                let footprint = this.footprint(image, None, &at);
                this.check_inside(image, footprint.is_inside, &at, true);
                let taps: Vec<Tap> = footprint.axes.iter().map(|axis| axis[0]).collect();
                this.put(image, &taps, &call.values[colour], from);
            }
            Vals::new()
        });
    }
}
