//! The text form, which `docs/ir.md` describes.
//!
//! Any module prints, verified or not; `?` stands for what refers to nothing.

mod function;
mod literal;
mod names;

use std::fmt::{self, Display, Formatter};

use self::{
    literal::{Number, Word},
    names::Names,
};
use crate::{
    Constant, FunctionId, Global, GlobalId, Module, Space, Struct, StructId, Type, Verified,
    limits, with_stack,
};

impl Module {
    /// The version of the text form that modules print in.
    pub const TEXT_VERSION: u32 = 1;
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let printer = Printer::new(self);
        writeln!(f, "version {}", Module::TEXT_VERSION)?;
        for (id, layout) in &self.types.structs {
            printer.layout(f, id, layout)?;
        }
        for (id, global) in &self.globals {
            printer.global(f, id, global)?;
        }
        self.functions.iter().try_for_each(|(id, body)| function::print(&printer, f, id, body))
    }
}

impl Display for Verified {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Module::fmt(self, f)
    }
}

struct Printer<'a> {
    module: &'a Module,
    structs: Names<'a, StructId>,
    globals: Names<'a, GlobalId>,
    functions: Names<'a, FunctionId>,
}

impl<'a> Printer<'a> {
    const ITEMS_PER_LINE: usize = 8;

    fn new(module: &'a Module) -> Self {
        let (mut structs, mut globals) = (Names::new('#'), Names::new('@'));
        let mut functions = Names::new('@');
        module.types.structs.iter().for_each(|(id, layout)| structs.add(id, &layout.name));
        module.globals.iter().for_each(|(id, global)| globals.add(id, &global.name));
        // Kernels go first, so that none gets a number after its name.
        let helpers = module.functions.iter().filter(|(_, function)| function.kernel.is_none());
        module
            .kernels()
            .chain(helpers)
            .for_each(|(id, function)| functions.add(id, &function.name));
        Printer { module, structs, globals, functions }
    }

    fn ty(&self, ty: Type) -> impl Display {
        fmt::from_fn(move |f| self.write_type(f, Some(ty), 0))
    }

    fn write_type(&self, f: &mut Formatter<'_>, ty: Option<Type>, depth: u32) -> fmt::Result {
        let Some(ty) = ty.filter(|_| depth <= limits::TYPE_NESTING) else { return write!(f, "?") };
        let inner = |f: &mut Formatter<'_>, id| {
            let part = self.module.types.interned().get(id).copied();
            with_stack(|| self.write_type(f, part, depth + 1))
        };
        match ty {
            Type::Scalar(scalar) => write!(f, "{scalar}"),
            Type::Vector(scalar, components) => write!(f, "{scalar}x{components}"),
            Type::Pointer(space, id) => {
                write!(f, "*{} ", space.name())?;
                inner(f, id)
            }
            Type::Array(id, len) => {
                write!(f, "[")?;
                inner(f, id)?;
                write!(f, "; {len}]")
            }
            Type::Struct(id) => write!(f, "{}", self.structs.get(id)),
            Type::Event => write!(f, "event"),
            Type::Image(image) => write!(f, "{image}"),
            Type::Sampler => write!(f, "sampler"),
        }
    }

    /// States only what differs from C's default layout.
    fn layout(&self, f: &mut Formatter<'_>, id: StructId, layout: &Struct) -> fmt::Result {
        let types = &self.module.types;
        let keyword = if layout.is_union { "union" } else { "struct" };
        writeln!(f, "\n{keyword} {} {{", self.structs.get(id))?;
        let (mut end, mut align) = (0u64, 1);
        for field in &layout.fields {
            let field_align = types.align(field.ty);
            let next = end.checked_next_multiple_of(field_align.into());
            write!(f, "    {}: {}", Word(&field.name), self.ty(field.ty))?;
            if Some(field.offset.into()) != if layout.is_union { Some(0) } else { next } {
                write!(f, " at {}", field.offset)?;
            }
            writeln!(f, ",")?;
            end = end.max(types.size(field.ty).saturating_add(field.offset.into()));
            align = align.max(field_align);
        }
        write!(f, "}}")?;
        if layout.align != align {
            write!(f, " align {}", layout.align)?;
        }
        if Some(layout.size.into()) != end.checked_next_multiple_of(layout.align.into()) {
            write!(f, " size {}", layout.size)?;
        }
        writeln!(f)
    }

    fn global(&self, f: &mut Formatter<'_>, id: GlobalId, global: &Global) -> fmt::Result {
        let (name, ty) = (self.globals.get(id), self.ty(global.ty));
        let keyword = if global.space == Space::Global { "global" } else { "const" };
        let access = if global.is_read_only { " read_only" } else { "" };
        write!(f, "\n{keyword} {name}: {ty}{}{access} = ", alignment(global.align))?;
        self.constant(f, Some(global.ty), &global.init)?;
        writeln!(f)
    }

    fn constant(&self, f: &mut Formatter<'_>, ty: Option<Type>, init: &Constant) -> fmt::Result {
        let types = &self.module.types;
        let part = |f: &mut Formatter<'_>, index: u32, item| {
            let part = ty.and_then(|ty| types.element(ty).or(types.field(ty, index).map(|f| f.ty)));
            with_stack(|| self.constant(f, part, item))
        };
        match init {
            Constant::Zero => write!(f, "zero"),
            Constant::Bits(bits) => match ty {
                Some(Type::Scalar(scalar)) => write!(f, "{}", Number::bare(scalar, *bits)),
                _ => write!(f, "{bits:#x}"),
            },
            Constant::Address(global, 0) => write!(f, "&{}", self.globals.get(*global)),
            Constant::Address(global, at) => write!(f, "&{} at {at}", self.globals.get(*global)),
            Constant::Member(index, item) => {
                write!(f, "{{{}: ", self.field(ty, *index))?;
                part(f, *index, item)?;
                write!(f, "}}")
            }
            Constant::List(items) => {
                let wraps = items.len() > Self::ITEMS_PER_LINE;
                write!(f, "{{")?;
                for (index, item) in items.iter().enumerate() {
                    let starts_line = wraps && index % Self::ITEMS_PER_LINE == 0;
                    f.write_str(match (index, starts_line) {
                        (0, false) => "",
                        (0, true) => "\n    ",
                        (_, false) => ", ",
                        (_, true) => ",\n    ",
                    })?;
                    part(f, index as u32, item)?;
                }
                f.write_str(if wraps { ",\n}" } else { "}" })
            }
        }
    }

    /// A field's name, or its index where the name does not single it out.
    fn field(&self, ty: Option<Type>, index: u32) -> String {
        let layout = match ty {
            Some(Type::Struct(id)) => self.module.types.structs.get(id),
            _ => None,
        };
        let fields = layout.map_or(&[][..], |layout| &layout.fields);
        let is_unique = |name: &str| fields.iter().filter(|field| field.name == name).count() == 1;
        match fields.get(index as usize) {
            Some(field) if !field.name.is_empty() && is_unique(&field.name) => {
                Word(&field.name).to_string()
            }
            _ => index.to_string(),
        }
    }
}

fn alignment(align: u32) -> impl Display {
    fmt::from_fn(move |f| if align == 1 { Ok(()) } else { write!(f, " align {align}") })
}
