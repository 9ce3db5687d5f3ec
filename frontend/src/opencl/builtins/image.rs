//! Reading, writing and asking about images.

use refkern_ir::{ImageKind, ImageQuery, ImageType, Sampler, Scalar, Type, colour_suffix};

use super::Call;
use crate::opencl::{
    check::{Checker, best_candidate},
    report::{Result, fail},
    tree::{Expr, ExprKind, Exprs, Intrinsic},
    types::Kind,
};

#[derive(Clone, Copy)]
pub enum ImageFunction {
    /// With the scalar of its colour.
    Read(Scalar),
    Write(Scalar),
    Query(ImageQuery),
    /// `get_image_dim`.
    Dimensions,
}

impl ImageFunction {
    pub fn from_name(name: &str) -> Option<ImageFunction> {
        use Scalar::{F16, F32, I32, U32};
        let colour =
            |suffix| [F32, F16, I32, U32].into_iter().find(|&own| colour_suffix(own) == suffix);
        match name.split_once("_image")? {
            ("read", suffix) => colour(suffix).map(ImageFunction::Read),
            ("write", suffix) => colour(suffix).map(ImageFunction::Write),
            ("get", "_dim") => Some(ImageFunction::Dimensions),
            ("get", rest) => {
                let is_named = |query: &ImageQuery| rest.strip_prefix('_') == Some(query.name());
                ImageQuery::ALL.into_iter().find(is_named).map(ImageFunction::Query)
            }
            _ => None,
        }
    }
}

fn kind_of(ty: Type) -> Kind {
    Kind::with_components(ty.scalar().unwrap_or(Scalar::I32), ty.components())
}

impl Checker<'_> {
    pub(super) fn image_function(&mut self, function: ImageFunction, call: Call) -> Result<Expr> {
        let Some(Kind::Image(image)) = call.args.first().map(|&first| self.kind(first)) else {
            return self.mismatch(call);
        };
        match function {
            ImageFunction::Read(scalar) => self.read_image(image, scalar, call),
            ImageFunction::Write(scalar) => self.write_image(image, scalar, call),
            ImageFunction::Query(query) if query.applies_to(image.kind) => {
                let [image] = self.arguments(call)?;
                let answer = self.query_image(image, query, call);
                let is_size_t = query == ImageQuery::Layers;
                Ok(self.numbers_as(answer, if is_size_t { Scalar::U64 } else { Scalar::I32 }))
            }
            ImageFunction::Dimensions if image.kind.dimensions() > 1 => {
                self.image_dimensions(image.kind, call)
            }
            ImageFunction::Query(_) | ImageFunction::Dimensions => self.mismatch(call),
        }
    }

    fn colour(&mut self, image: ImageType, scalar: Scalar, call: Call) -> Result<Kind> {
        let colour = image.colours().iter().find(|colour| colour.scalar() == Some(scalar));
        let Some(&colour) = colour else { return self.mismatch(call) };
        self.require_type(kind_of(colour), call.span);
        Ok(kind_of(colour))
    }

    fn read_image(&mut self, image: ImageType, scalar: Scalar, call: Call) -> Result<Expr> {
        let colour = self.colour(image, scalar, call)?;
        let [whole, real] =
            [Scalar::I32, Scalar::F32].map(|own| kind_of(image.kind.coordinates(own)));
        let this = Kind::Image(image);
        let mut forms = Vec::new();
        if !image.access.reads() {
            return fail(call.span, format!("'{}' cannot read a 'write_only' image", call.name));
        } else if call.args.len() != 3 {
            self.require_version(120, call.span, "a read with no sampler");
            forms.push(vec![this, whole]);
        } else if image.takes_sampler() {
            forms.extend([whole, real].map(|coordinates| vec![this, Kind::Sampler, coordinates]));
        } else {
            let ty = self.describe(this);
            return fail(call.span, format!("a '{ty}' cannot be read with a sampler"));
        }
        let args = self.fitted(forms, call)?;
        Ok(self.intrinsic(Intrinsic::ReadImage, &args, colour, call.span))
    }

    fn write_image(&mut self, image: ImageType, scalar: Scalar, call: Call) -> Result<Expr> {
        if !image.access.writes() {
            return fail(call.span, format!("'{}' cannot write a 'read_only' image", call.name));
        }
        if image.kind == ImageKind::ThreeD && self.language.version < 200 {
            self.require_pragma("cl_khr_3d_image_writes", call.span, "writing a 3D image");
        }
        let coordinates = kind_of(image.kind.coordinates(Scalar::I32));
        let form = vec![Kind::Image(image), coordinates, self.colour(image, scalar, call)?];
        let args = self.fitted(vec![form], call)?;
        Ok(self.intrinsic(Intrinsic::WriteImage, &args, Kind::Void, call.span))
    }

    /// The arguments, converted to the parameters of the form that suits them best.
    fn fitted(&mut self, forms: Vec<Vec<Kind>>, call: Call) -> Result<Exprs> {
        let ranked = |form: Vec<Kind>| self.ranks(call.args, &form).map(|ranks| (form, ranks));
        let best = best_candidate(forms.into_iter().filter_map(ranked).collect());
        let form = self.chosen(best, call.name, call.args, call.span)?;
        call.args.iter().zip(form).map(|(&arg, param)| self.convert(arg, param)).collect()
    }

    fn query_image(&mut self, image: Expr, query: ImageQuery, call: Call) -> Expr {
        self.intrinsic(Intrinsic::QueryImage(query), &[image], Kind::INT, call.span)
    }

    fn image_dimensions(&mut self, kind: ImageKind, call: Call) -> Result<Expr> {
        let [image] = self.arguments(call)?;
        let (image, queries) = (self.read_once(image), &ImageQuery::ALL[..kind.dimensions()]);
        let mut sizes: Exprs =
            queries.iter().map(|&own| self.query_image(image, own, call)).collect();
        if sizes.len() == 3 {
            sizes.push(self.literal(Scalar::I32, 0, call.span));
        }
        let result = Kind::Vector(Scalar::I32, sizes.len() as u8);
        Ok(self.value(ExprKind::Compose(sizes), result, call.span))
    }

    /// The sampler that some `CLK_` constants state.
    pub fn stated_sampler(&mut self, flags: Expr) -> Result<Sampler> {
        let Some(bits) = self.try_integer(flags) else {
            return fail(self.span(flags), "a sampler is made only from constant CLK_ flags");
        };
        Sampler::from_bits(bits as u64).map_or_else(
            || fail(self.span(flags), "a sampler has one CLK_ADDRESS_ and one CLK_FILTER_ flag"),
            Ok,
        )
    }

    pub fn sampler(&mut self, sampler: Sampler, span: refkern_ir::Span) -> Expr {
        self.intrinsic(Intrinsic::Sampler(sampler), &[], Kind::Sampler, span)
    }
}
