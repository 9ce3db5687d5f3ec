//! SPIR-V's types, with their layout and the IR's type for each.
//!
//! An integer has no sign, and is kept unsigned; one of an odd width has zeros above it. A vector of
//! `bool` is one of `i8` that are -1 or 0. Every pointer points to bytes, because what an optimiser
//! says of its target means nothing.

use refkern_ir::{Field, ImageAccess, ImageKind, ImageType, Scalar, Space, Type, Types, limits};
use spirv::{Decoration, Dim, Op, StorageClass};

use super::{
    binary::{Id, Instruction},
    error::{Result, ensure, refuse},
    unit::Unit,
};

#[derive(Clone)]
pub struct Ty {
    pub kind: Kind,
    /// A byte stands in for what has no size.
    pub ir: Type,
    pub size: u64,
    pub align: u32,
    /// The bits of an integer, or of each in a vector; otherwise 0.
    pub width: u32,
    depth: u32,
}

#[derive(Clone)]
pub enum Kind {
    /// `void`, a function, a sampled image, or a struct that is only declared.
    Opaque,
    Bool,
    Number,
    /// An event, an image or a sampler.
    Handle,
    /// With its component's type.
    Vector(Id),
    Array(Id, u32),
    /// With each member's type and offset.
    Struct {
        members: Vec<(Id, u32)>,
        is_packed: bool,
    },
    Pointer(Space, Id),
}

impl Ty {
    fn new(kind: Kind, ir: Type, types: &Types) -> Ty {
        Ty { kind, ir, size: types.size(ir), align: types.align(ir), width: 0, depth: 0 }
    }

    fn empty(kind: Kind) -> Ty {
        Ty { kind, ir: Type::U8, size: 0, align: 1, width: 0, depth: 0 }
    }

    /// Whether this is a forward pointer, and `other` its declaration in full.
    pub fn is_completed_by(&self, other: &Ty) -> bool {
        matches!(self.kind, Kind::Pointer(_, 0)) && self.ir == other.ir
    }

    /// Whether this is a vector of `bool`.
    pub fn is_truths(&self) -> bool {
        self.ir.scalar() == Some(Scalar::I8)
    }

    pub fn has_odd_width(&self) -> bool {
        self.width != 0 && self.ir.scalar().is_some_and(|scalar| scalar.bits() != self.width)
    }

    /// The bits that a scalar may have set.
    pub fn mask(&self) -> u64 {
        match self.width {
            0 => self.ir.scalar().map_or(u64::MAX, Scalar::mask),
            width => u64::MAX >> (64 - width),
        }
    }

    pub fn sign_extend(&self, bits: u64) -> i64 {
        let unused = self.mask().leading_zeros();
        (bits << unused) as i64 >> unused
    }

    /// How many parts a composite has.
    pub fn len(&self) -> u32 {
        match &self.kind {
            Kind::Vector(_) => self.ir.components().into(),
            Kind::Array(_, length) => *length,
            Kind::Struct { members, .. } => members.len() as u32,
            _ => 0,
        }
    }
}

pub fn space_of(class: u32) -> Result<Space> {
    use StorageClass::*;
    Ok(match StorageClass::from_u32(class) {
        Some(Function | Private | Input) => Space::Private,
        Some(Workgroup) => Space::Local,
        Some(CrossWorkgroup | DeviceOnlyALTERA | HostOnlyALTERA) => Space::Global,
        Some(UniformConstant) => Space::Constant,
        Some(Generic) => Space::Generic,
        Some(other) => refuse!("the storage class {other:?} is not supported"),
        None => refuse!("the storage class {class} is unknown"),
    })
}

impl Unit<'_> {
    pub fn ty(&self, id: Id) -> Result<&Ty> {
        self.types.get(&id).ok_or_else(|| format!("%{id} is not a type").into())
    }

    /// What a pointer points to.
    pub fn pointee(&self, pointer: &Ty) -> Result<&Ty> {
        let Kind::Pointer(_, target) = pointer.kind else { refuse!("an operand is no pointer") };
        self.ty(target)
    }

    /// The type and the offset of a composite's part.
    pub fn part(&self, whole: &Ty, index: u32) -> Result<(&Ty, u64)> {
        ensure!(index < whole.len(), "the composite has no part {index}");
        self.step(whole, index.into()).map(|(ty, offset)| (ty, offset as u64))
    }

    /// As [`part`](Self::part), but an address may leave an array or a vector.
    pub fn step(&self, whole: &Ty, index: i64) -> Result<(&Ty, i64)> {
        match &whole.kind {
            &Kind::Vector(element) | &Kind::Array(element, _) => {
                self.ty(element).map(|ty| (ty, index.wrapping_mul(ty.size as i64)))
            }
            Kind::Struct { members, .. } => match members.get(index as usize) {
                Some(&(member, offset)) => Ok((self.ty(member)?, offset.into())),
                None => refuse!("the struct has no member {index}"),
            },
            _ => refuse!("it indexes what is no composite"),
        }
    }

    /// The type that an instruction declares, if it declares one.
    pub fn read_type(&self, instruction: Instruction, types: &mut Types) -> Result<Option<Ty>> {
        let ty = match instruction.op.unwrap_or(Op::Nop) {
            Op::TypeVoid | Op::TypeFunction | Op::TypeOpaque | Op::TypeSampledImage => {
                Ty::empty(Kind::Opaque)
            }
            Op::TypeBool => Ty::new(Kind::Bool, Type::BOOL, types),
            Op::TypeEvent => Ty::new(Kind::Handle, Type::Event, types),
            Op::TypeSampler => Ty::new(Kind::Handle, Type::Sampler, types),
            Op::TypeImage => Ty::new(Kind::Handle, Type::Image(image(instruction)?), types),
            Op::TypeInt => {
                let width = instruction.word(1)?;
                let bytes = width.div_ceil(8).next_power_of_two();
                let Some(scalar) = Scalar::int(bytes, false).filter(|_| width > 0) else {
                    refuse!("integers of {width} bits are not supported");
                };
                Ty { width, ..Ty::new(Kind::Number, scalar.into(), types) }
            }
            Op::TypeFloat => {
                let width = instruction.word(1)?;
                ensure!(instruction.rest(2).is_empty(), "only IEEE 754's floats are supported");
                let Some(scalar) = Scalar::float(width / 8).filter(|_| width % 8 == 0) else {
                    refuse!("floats of {width} bits are not supported");
                };
                Ty::new(Kind::Number, scalar.into(), types)
            }
            Op::TypeVector => self.vector(instruction.take(1)?, types)?,
            Op::TypeArray => self.array(instruction.take(1)?, types)?,
            Op::TypeStruct => self.structure(instruction, types)?,
            op @ (Op::TypePointer | Op::TypeForwardPointer) => {
                let space = space_of(instruction.word(1)?)?;
                let target = if op == Op::TypePointer { instruction.word(2)? } else { 0 };
                Ty::new(Kind::Pointer(space, target), types.pointer(space, Type::U8), types)
            }
            _ => return Ok(None),
        };
        let limit = limits::TYPE_NESTING - 2;
        ensure!(ty.depth <= limit, "the type nests deeper than the limit of {limit}");
        Ok(Some(ty))
    }

    fn vector(&self, [id, count]: [u32; 2], types: &Types) -> Result<Ty> {
        let component = self.ty(id)?;
        let scalar = match (&component.kind, component.ir) {
            (Kind::Bool, _) => Scalar::I8,
            (Kind::Number, Type::Scalar(scalar)) => scalar,
            _ => refuse!("a vector's components must be numbers or bool"),
        };
        let count = u8::try_from(count).ok().filter(|n| Type::VECTOR_COMPONENTS.contains(n));
        let count = count.ok_or("a vector must have 2, 3, 4, 8 or 16 components")?;
        let ty = Ty::new(Kind::Vector(id), Type::Vector(scalar, count), types);
        Ok(Ty { width: component.width, ..ty })
    }

    fn array(&self, [id, length]: [u32; 2], types: &mut Types) -> Result<Ty> {
        let element = self.ty(id)?;
        let length = self.known(length).ok_or("the length is no constant")?;
        within_limit(element.size.max(1).saturating_mul(length))?;
        let size = element.size * length;
        let kind = Kind::Array(id, length as u32);
        let ir = if size == 0 { Type::U8 } else { types.array(element.ir, length as u32) };
        Ok(Ty { ir, size, align: element.align, depth: element.depth + 1, ..Ty::empty(kind) })
    }

    fn structure(&self, instruction: Instruction, types: &mut Types) -> Result<Ty> {
        let id = instruction.word(0)?;
        let is_packed = self.index.has(id, Decoration::CPacked);
        let (mut members, mut fields) = (Vec::new(), Vec::new());
        let (mut size, mut align, mut depth) = (0u64, 1, 0);
        for member in self.continued(instruction, 1) {
            let ty = self.ty(member)?;
            let own = if is_packed { 1 } else { ty.align };
            let offset = within_limit(size.next_multiple_of(own.into()))? as u32;
            if ty.size > 0 {
                fields.push(Field::new(format!("m{}", members.len()), ty.ir, offset));
            }
            members.push((member, offset));
            (size, align, depth) =
                (u64::from(offset) + ty.size, align.max(own), depth.max(ty.depth));
        }
        let size = within_limit(size.next_multiple_of(align.into()))?;
        let mut ty =
            Ty { size, align, depth: depth + 1, ..Ty::empty(Kind::Struct { members, is_packed }) };
        if size > 0 {
            let name = self.index.name(id).unwrap_or_default();
            let own = name.strip_prefix("struct.").or(name.strip_prefix("class.")).unwrap_or(&name);
            let declared = types.declare_struct(own, false);
            let layout = &mut types.structs[declared];
            (layout.fields, layout.size, layout.align) = (fields, size as u32, align);
            ty.ir = Type::Struct(declared);
        }
        Ok(ty)
    }
}

fn image(instruction: Instruction) -> Result<ImageType> {
    let [dimensions, depth, arrayed, multisampled] = instruction.take(2)?;
    ensure!(multisampled == 0, "multisampled images are not supported");
    let kind = match (Dim::from_u32(dimensions), arrayed) {
        (Some(Dim::Dim1D), 0) => ImageKind::OneD,
        (Some(Dim::Dim1D), 1) => ImageKind::OneDArray,
        (Some(Dim::DimBuffer), 0) => ImageKind::OneDBuffer,
        (Some(Dim::Dim2D), 0) => ImageKind::TwoD,
        (Some(Dim::Dim2D), 1) => ImageKind::TwoDArray,
        (Some(Dim::Dim3D), 0) => ImageKind::ThreeD,
        _ => refuse!("OpenCL has no image of these dimensions"),
    };
    let is_depth = depth == 1;
    ensure!(!is_depth || kind.dimensions() == 2, "only images of two dimensions hold depths");
    let access = ImageAccess::ALL.get(instruction.word(8).unwrap_or(0) as usize);
    Ok(ImageType { kind, is_depth, access: *access.ok_or("its access qualifier is unknown")? })
}

fn within_limit(size: u64) -> Result<u64> {
    let limit = limits::TYPE_BYTES;
    ensure!(size <= limit, "the type is over the limit of {limit} bytes");
    Ok(size)
}
