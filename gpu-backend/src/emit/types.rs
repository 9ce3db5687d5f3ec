//! Types as C spells them, with exactly the IR's layout.

use refkern_ir::{Scalar, Space, Struct, StructId, Type};

use super::{Unit, names::OWN_PREFIX};

/// What a type is written for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// An operand: `bool` is itself, and an array is wrapped in a struct.
    Value,
    /// An object: `bool` is a byte, since OpenCL leaves its size open.
    Object,
    /// What a pointer points to: an object that may be a pun.
    Target,
}

impl Unit<'_> {
    /// The type of a value, as in a cast.
    pub(super) fn type_name(&self, ty: Type) -> String {
        self.declare(ty, Role::Value, "", "")
    }

    /// The type of a pointer to `target`, which has these qualifiers.
    pub(super) fn pointer_to(&self, target: Type, qualifiers: &str) -> String {
        self.declare(target, Role::Target, qualifiers, "*")
    }

    /// The declaration of `name`. Each of the `qualifiers` has a space after it.
    pub(super) fn declare(&self, ty: Type, role: Role, qualifiers: &str, name: &str) -> String {
        let types = &self.module.types;
        let (mut ty, mut role, mut qualifiers) = (ty, role, qualifiers);
        let mut declarator = name.to_owned();
        let base = loop {
            match ty {
                Type::Array(..) if role == Role::Value => break self.array_wrapper(ty),
                Type::Array(element, len) => {
                    declarator = match declarator.starts_with('*') {
                        true => format!("({declarator})[{len}]"),
                        false => format!("{declarator}[{len}]"),
                    };
                    ty = types[element];
                }
                Type::Struct(id) => break self.struct_name(id, !declarator.starts_with('*')),
                Type::Event => {
                    if !qualifiers.is_empty() {
                        self.refuse("an event that is volatile or not private".into());
                    }
                    break "event_t".to_owned();
                }
                _ if role == Role::Target && self.survey.is_punned(ty) => break self.aliasing(ty),
                Type::Pointer(space, target) => {
                    if space == Space::Generic {
                        self.leave_1_2();
                    }
                    declarator = format!("*{qualifiers}{declarator}");
                    (ty, role, qualifiers) = (types[target], Role::Target, qualifier(space));
                }
                Type::BOOL if role != Role::Value => break "uchar".to_owned(),
                Type::Scalar(scalar) => break self.scalar_name(scalar).to_owned(),
                Type::Vector(scalar, components) => {
                    break format!("{}{components}", self.scalar_name(scalar));
                }
                Type::Image(image) => break self.image_type_name(image),
                Type::Sampler => break "sampler_t".to_owned(),
            }
        };
        format!("{qualifiers}{base} {declarator}").trim_end().to_owned()
    }

    pub(super) fn keeps_as_bits(&self, scalar: Scalar) -> bool {
        scalar == Scalar::F16 && !self.survey.half_arithmetic
    }

    pub(super) fn scalar_name(&self, scalar: Scalar) -> &'static str {
        match scalar {
            Scalar::F16 if self.keeps_as_bits(scalar) => return Scalar::U16.opencl_name(),
            Scalar::F16 => self.enable("cl_khr_fp16"),
            Scalar::F64 => self.enable("cl_khr_fp64"),
            _ => {}
        }
        scalar.opencl_name()
    }

    /// A name for something of ours that exists once for each type.
    fn own_name(&self, family: &str, ty: Type) -> String {
        if ty.scalar().is_some() {
            return format!("{OWN_PREFIX}{family}_{}", self.type_name(ty));
        }
        let numbers = &mut self.needs.borrow_mut().type_numbers;
        let next = numbers.len() + 1;
        format!("{OWN_PREFIX}{family}_{}", numbers.entry(ty).or_insert(next))
    }

    /// `ty`, exempt from C's aliasing rule.
    pub(super) fn aliasing(&self, ty: Type) -> String {
        self.define(self.own_name("aliasing", ty), |name| {
            let declaration = self.declare(ty, Role::Object, "", name);
            format!("typedef {declaration} __attribute__((may_alias));\n")
        })
    }

    /// A struct whose member `value` is a `ty` at any address.
    pub(super) fn unaligned(&self, ty: Type) -> String {
        self.define(self.own_name("unaligned", ty), |name| {
            let value = self.declare(ty, Role::Value, "", "value");
            format!("typedef struct __attribute__((packed, may_alias)) {{ {value}; }} {name};\n")
        })
    }

    /// A struct of bytes that has the size and alignment of `ty`.
    pub(super) fn opaque(&self, ty: Type) -> String {
        self.define(self.own_name("bytes", ty), |name| {
            let (size, align) = (self.module.types.size(ty), self.module.types.align(ty));
            format!("typedef struct{} {{ uchar bytes[{size}]; }} {name};\n", aligned(align))
        })
    }

    fn array_wrapper(&self, ty: Type) -> String {
        self.define(self.own_name("array", ty), |name| {
            let items = self.member(ty, "items");
            format!("typedef struct __attribute__((may_alias)) {{ {items}; }} {name};\n")
        })
    }

    fn member(&self, ty: Type, name: &str) -> String {
        let types = &self.module.types;
        if std::iter::successors(Some(ty), |&ty| types.element(ty)).any(|ty| ty == Type::Event) {
            return self.refuse("an event in a struct, or in an array that is copied whole".into());
        }
        self.declare(ty, Role::Object, "", name)
    }

    fn struct_name(&self, id: StructId, must_be_complete: bool) -> String {
        let tag = self.names.structs[&id].tag.clone();
        if must_be_complete {
            return self.define(tag, |tag| self.struct_definition(id, tag));
        }
        // Structs can point to one another in long rings, so this one waits its turn.
        let needs = &mut *self.needs.borrow_mut();
        if needs.structs.insert(id) {
            needs.forward_declarations.push(format!("{tag};\n"));
            needs.pending_structs.push(id);
        }
        tag
    }

    /// Defines a struct whose members are about to be named.
    pub(super) fn field_name(&self, id: StructId, field: u32) -> &str {
        self.struct_name(id, true);
        &self.names.structs[&id].fields[field as usize]
    }

    /// Defines the structs that so far were only pointed to.
    pub(super) fn complete_structs(&self) {
        let next = || self.needs.borrow_mut().pending_structs.pop();
        for id in std::iter::from_fn(next).filter(|&id| self.module.types[id].size > 0) {
            self.struct_name(id, true);
        }
    }

    /// Whether C lays the struct out as the IR does without being told.
    pub(super) fn is_natural(&self, layout: &Struct) -> bool {
        let types = &self.module.types;
        let (mut end, mut align) = (0u64, 1);
        for field in &layout.fields {
            let next = end.next_multiple_of(types.align(field.ty).into());
            if !layout.is_union && next != u64::from(field.offset) {
                return false;
            }
            end = end.max(u64::from(field.offset) + types.size(field.ty));
            align = align.max(types.align(field.ty));
        }
        align == layout.align && end.next_multiple_of(align.into()) == u64::from(layout.size)
    }

    fn struct_definition(&self, id: StructId, tag: &str) -> String {
        let layout = &self.module.types[id];
        let is_natural = self.is_natural(layout);
        let padding = |from: u64, to: u32| match u64::from(to).saturating_sub(from) {
            bytes if bytes == 0 || is_natural => String::new(),
            bytes => format!("    uchar {OWN_PREFIX}padding_{from}[{bytes}];\n"),
        };
        let (mut members, mut end) = (String::new(), 0);
        for (field, name) in layout.fields.iter().zip(&self.names.structs[&id].fields) {
            members += &padding(end, field.offset);
            members += &format!("    {};\n", self.member(field.ty, name));
            if !layout.is_union {
                end = u64::from(field.offset) + self.module.types.size(field.ty);
            }
        }
        members += &padding(end, layout.size);
        let mut attributes = String::new();
        if !is_natural {
            attributes = format!(" __attribute__((packed)){}", aligned(layout.align));
        }
        if self.survey.is_punned(Type::Struct(id)) {
            attributes += " __attribute__((may_alias))";
        }
        format!("{tag} {{\n{members}}}{attributes};\n")
    }
}

/// The qualifier of an address space, with a space after it. A pointer that has none is generic if
/// the language has that space, which serves for a private one too.
pub(super) fn qualifier(space: Space) -> &'static str {
    match space {
        Space::Global => "global ",
        Space::Local => "local ",
        Space::Constant => "constant ",
        Space::Private | Space::Generic => "",
    }
}

/// The attribute that asks for an alignment, with a space before it.
pub(super) fn aligned(align: u32) -> String {
    if align > 1 { format!(" __attribute__((aligned({align})))") } else { String::new() }
}

/// The attribute for an object that asks for more alignment than its type has.
pub(super) fn over_aligned(asked: u32, natural: u32) -> String {
    aligned(if asked > natural { asked } else { 1 })
}
