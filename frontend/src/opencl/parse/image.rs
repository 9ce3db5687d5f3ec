//! Where images and samplers may be declared.

use refkern_ir::{ImageAccess, ImageType, Space, Span};

use super::{
    Parser,
    declarator::{Context, Declarator},
    scope::Meaning,
    specifier::Specifiers,
};
use crate::opencl::{
    language::READ_WRITE_IMAGES,
    lex::{Keyword, Tok},
    report::{Result, fail},
    tree::{ExprKind, Intrinsic},
    types::{Kind, Type},
};

impl Parser<'_> {
    pub(super) fn with_access(&self, ty: Type, access: ImageAccess, span: Span) -> Result<Type> {
        let Kind::Image(image) = ty.kind else {
            return fail(span, format!("only an image can be '{}'", access.name()));
        };
        if access == ImageAccess::ReadWrite {
            self.check.require(&[READ_WRITE_IMAGES], span, "a 'read_write' image")?;
        }
        Ok(Type { kind: Kind::Image(ImageType { access, ..image }), ..ty })
    }

    /// Refuses an image that is no parameter, and any type that is derived from an image or a
    /// sampler.
    pub(super) fn check_opaque(
        &self,
        specifiers: &Specifiers,
        context: Context,
        declarator: &Declarator,
    ) -> Result<()> {
        let (kind, span) = (specifiers.ty.kind, declarator.name.span);
        let problem = match kind {
            Kind::Image(_) | Kind::Sampler if declarator.params.is_some() => "be returned",
            Kind::Image(_) | Kind::Sampler if declarator.ty.kind != kind => {
                "be in an array, or be pointed to"
            }
            Kind::Image(_)
                if context == Context::Named && specifiers.storage != Some(Keyword::Typedef) =>
            {
                "be anything but a function's parameter"
            }
            _ => return Ok(()),
        };
        fail(span, format!("a '{}' cannot {problem}", self.check.describe(kind)))
    }

    /// Declares a sampler whose initialiser is constant, and reads that. Gives false, with nothing
    /// read, for a function's variable that has another initialiser or none.
    pub(super) fn constant_sampler(
        &mut self,
        specifiers: &Specifiers,
        &Declarator { name, ty, .. }: &Declarator,
    ) -> Result<bool> {
        if !matches!(ty.space(), Space::Private | Space::Constant) {
            let space = ty.space().name();
            return fail(name.span, format!("a sampler cannot be in the {space} address space"));
        }
        let is_static = self.function.is_none() || specifiers.storage.is_some();
        if is_static && !ty.qualifiers.is_const && ty.space() != Space::Constant {
            self.check.plain_extension(name.span, "a program-scope sampler that is not 'const'");
        }
        let start = self.position;
        if self.eat(Tok::Assign) {
            let value = self.assignment()?;
            let value = self.check.convert(value, Kind::Sampler)?;
            if let ExprKind::Intrinsic(Intrinsic::Sampler(sampler), _) =
                self.check.unit.nodes[value].kind
            {
                return self.declare(name, Meaning::Sampler(sampler)).and(Ok(true));
            }
        }
        if is_static || ty.space() == Space::Constant {
            return fail(name.span, "this sampler must be initialised with CLK_ flags");
        }
        self.position = start;
        Ok(false)
    }
}
