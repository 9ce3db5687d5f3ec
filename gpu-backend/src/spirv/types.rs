//! SPIR-V's types for the IR's, and constants of numbers.

use refkern_ir::{ImageAccess, ImageKind, ImageType, Scalar, Space, StructId, Type, with_stack};
use spirv::{Capability, Decoration, Dim, Op, StorageClass};

use super::{Writer, binary::Id};

/// A struct or a union as it is declared. SPIR-V has no offsets, so gaps may need members.
#[derive(Clone)]
pub struct Layout {
    pub id: Id,
    pub members: Vec<Member>,
    align: u32,
}

#[derive(Clone, Copy)]
pub struct Member {
    /// The IR's field, unless it only takes up room.
    pub field: Option<u32>,
    /// `count` of these, in an array unless it is a field.
    pub ty: Type,
    pub count: u32,
    pub offset: u32,
}

pub fn storage_class(space: Space) -> u32 {
    (match space {
        Space::Private => StorageClass::Function,
        Space::Local => StorageClass::Workgroup,
        Space::Global => StorageClass::CrossWorkgroup,
        Space::Constant => StorageClass::UniformConstant,
        Space::Generic => StorageClass::Generic,
    }) as u32
}

impl Writer<'_> {
    pub fn void(&mut self) -> Id {
        self.binary.declare(Op::TypeVoid, None, &[])
    }

    pub fn float(&mut self, bits: u32) -> Id {
        match bits {
            16 if self.has_half => self.binary.require(Capability::Float16),
            16 => self.binary.require(Capability::Float16Buffer),
            64 => self.binary.require(Capability::Float64),
            _ => {}
        }
        self.binary.declare(Op::TypeFloat, None, &[bits])
    }

    fn scalar(&mut self, scalar: Scalar) -> Id {
        let bits = 8 * scalar.size();
        if scalar == Scalar::Bool {
            return self.binary.declare(Op::TypeBool, None, &[]);
        }
        if scalar.is_float() && (self.has_half || scalar != Scalar::F16) {
            return self.float(bits);
        }
        match bits {
            8 => self.binary.require(Capability::Int8),
            16 => self.binary.require(Capability::Int16),
            64 => self.binary.require(Capability::Int64),
            _ => {}
        }
        self.binary.declare(Op::TypeInt, None, &[bits, 0])
    }

    /// The type of a value. That of an array or a struct is a private pointer to it.
    pub fn ty(&mut self, ty: Type) -> Id {
        match ty {
            Type::Scalar(scalar) => self.scalar(scalar),
            Type::Vector(scalar, count) => {
                if count > 4 {
                    self.binary.require(Capability::Vector16);
                }
                let component = self.scalar(scalar);
                self.binary.declare(Op::TypeVector, None, &[component, count.into()])
            }
            Type::Pointer(space, target) => self.pointer(space, self.module.types[target]),
            Type::Array(..) | Type::Struct(_) => self.pointer(Space::Private, ty),
            Type::Event => self.binary.declare(Op::TypeEvent, None, &[]),
            Type::Sampler => {
                self.binary.require(Capability::ImageBasic);
                self.binary.declare(Op::TypeSampler, None, &[])
            }
            Type::Image(image) => self.image(image),
        }
    }

    pub fn pointer(&mut self, space: Space, target: Type) -> Id {
        let target = self.stored(target);
        self.pointer_to(space, target)
    }

    pub fn pointer_to(&mut self, space: Space, target: Id) -> Id {
        if space == Space::Generic {
            self.binary.require(Capability::GenericPointer);
        }
        self.binary.declare(Op::TypePointer, None, &[storage_class(space), target])
    }

    /// The type of an object.
    pub fn stored(&mut self, ty: Type) -> Id {
        with_stack(|| match ty {
            Type::BOOL => self.ty(Type::U8),
            Type::Array(element, len) => {
                let element = self.part(self.module.types[element]);
                self.array(element, len)
            }
            Type::Struct(id) => self.layout(id).id,
            _ => self.ty(ty),
        })
    }

    /// The type of a member or an element. Pointers there lead to bytes, so no type holds itself.
    pub fn part(&mut self, ty: Type) -> Id {
        match ty {
            Type::Pointer(space, _) => self.pointer(space, Type::U8),
            _ => self.stored(ty),
        }
    }

    pub fn array(&mut self, element: Id, len: u32) -> Id {
        let len = self.number(Type::U64, len.into());
        self.binary.declare(Op::TypeArray, None, &[element, len])
    }

    /// What SPIR-V aligns the declared type to, which is less than the IR's if it is packed.
    fn align(&mut self, ty: Type) -> u32 {
        match ty {
            Type::Array(element, _) => with_stack(|| self.align(self.module.types[element])),
            Type::Struct(id) => self.layout(id).align,
            _ => self.module.types.align(ty),
        }
    }

    pub fn layout(&mut self, id: StructId) -> Layout {
        if let Some(layout) = self.layouts.get(&id) {
            return layout.clone();
        }
        let (types, declared) = (&self.module.types, &self.module.types[id]);
        let filler = |ty: Type, offset: u32, end: u32| {
            let count = (end - offset) / types.size(ty) as u32;
            (count > 0).then_some(Member { field: None, ty, count, offset })
        };
        let fields = (0..).zip(&declared.fields).filter(|_| !declared.is_union);
        let mut members = Vec::from_iter(fields.map(|(index, field)| Member {
            field: Some(index),
            ty: field.ty,
            count: 1,
            offset: field.offset,
        }));
        if members.is_empty() {
            let word = Scalar::int(declared.align.min(8), false).unwrap_or(Scalar::U8);
            members.extend(filler(word.into(), 0, declared.size.max(1)));
        }
        let end_of = |member: &Member| member.offset + member.count * types.size(member.ty) as u32;
        let (mut end, mut align, mut is_natural) = (0u32, 1, true);
        for member in &members {
            let own = self.align(member.ty);
            is_natural &= member.offset == end.next_multiple_of(own);
            (end, align) = (end_of(member), align.max(own));
        }
        if !is_natural || end.next_multiple_of(align) != declared.size.max(1) {
            let (mut padded, mut end) = (Vec::new(), 0);
            for member in members {
                padded.extend(filler(Type::U8, end, member.offset).into_iter().chain([member]));
                end = end_of(&member);
            }
            padded.extend(filler(Type::U8, end, declared.size));
            (members, align, is_natural) = (padded, 1, false);
        }
        let parts = Vec::from_iter(members.iter().map(|&member| self.member(member)));
        let own = self.binary.declare_new(Op::TypeStruct, None, &parts);
        if !is_natural {
            self.binary.decorate(own, Decoration::CPacked, &[]);
        }
        self.binary.name(own, &format!("struct.{}", declared.name));
        self.layouts.entry(id).or_insert(Layout { id: own, members, align }).clone()
    }

    pub fn member(&mut self, member: Member) -> Id {
        let one = self.part(member.ty);
        if member.field.is_some() { one } else { self.array(one, member.count) }
    }

    fn image(&mut self, ImageType { kind, is_depth, access }: ImageType) -> Id {
        let (dim, capability) = match kind {
            ImageKind::OneD | ImageKind::OneDArray => (Dim::Dim1D, Capability::Sampled1D),
            ImageKind::OneDBuffer => (Dim::DimBuffer, Capability::SampledBuffer),
            ImageKind::TwoD | ImageKind::TwoDArray => (Dim::Dim2D, Capability::ImageBasic),
            ImageKind::ThreeD => (Dim::Dim3D, Capability::ImageBasic),
        };
        self.binary.require(capability);
        self.binary.require(match access {
            ImageAccess::ReadWrite => Capability::ImageReadWrite,
            ImageAccess::ReadOnly | ImageAccess::WriteOnly => Capability::ImageBasic,
        });
        let (void, [depth, arrayed]) = (self.void(), [is_depth, kind.is_array()].map(u32::from));
        let operands = [void, dim as u32, depth, arrayed, 0, 0, 0, access as u32];
        self.binary.declare(Op::TypeImage, None, &operands)
    }

    /// A scalar with these bits, or a vector with them in every component.
    pub fn number(&mut self, ty: Type, bits: u64) -> Id {
        let (id, scalar) = (Some(self.ty(ty)), ty.scalar().unwrap_or(Scalar::U64));
        let bits = bits & scalar.mask();
        match ty {
            Type::Vector(_, count) => {
                let components = vec![self.number(scalar.into(), bits); count.into()];
                self.binary.declare(Op::ConstantComposite, id, &components)
            }
            Type::BOOL if bits == 0 => self.binary.declare(Op::ConstantFalse, id, &[]),
            Type::BOOL => self.binary.declare(Op::ConstantTrue, id, &[]),
            _ => {
                let words = [bits as u32, (bits >> 32) as u32];
                self.binary.declare(Op::Constant, id, &words[..scalar.size().div_ceil(4) as usize])
            }
        }
    }

    pub fn word(&mut self, number: u32) -> Id {
        self.number(Type::U32, number.into())
    }

    pub fn null(&mut self, ty: Id) -> Id {
        self.binary.declare(Op::ConstantNull, Some(ty), &[])
    }
}
