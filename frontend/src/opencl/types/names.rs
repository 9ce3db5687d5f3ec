//! The names of types: those that OpenCL C predefines, and those that messages show.

use refkern_ir::{ImageType, Scalar};

use super::{Kind, Types};

/// The type with a name such as `uint` or `float4`.
pub fn numeric_type(name: &str) -> Option<Kind> {
    let component_name = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let components = match &name[component_name.len()..] {
        "" => 1,
        count @ ("2" | "3" | "4" | "8" | "16") => count.parse().ok()?,
        _ => return None,
    };
    let scalar = Scalar::ALL.into_iter().find(|&scalar| scalar.opencl_name() == component_name)?;
    (scalar != Scalar::Bool).then(|| Kind::with_components(scalar, components))
}

pub fn builtin_typedef(name: &str) -> Option<Kind> {
    match name {
        "size_t" | "uintptr_t" => Some(Kind::ULONG),
        "ptrdiff_t" | "intptr_t" => Some(Kind::LONG),
        "__int128_t" => Some(Kind::Int128 { is_signed: true }),
        "__uint128_t" => Some(Kind::Int128 { is_signed: false }),
        "cl_mem_fence_flags" => Some(Kind::UINT),
        "event_t" => Some(Kind::Event),
        "sampler_t" => Some(Kind::Sampler),
        // Of each name, the `read_only` type comes first.
        _ if name.starts_with("image") => {
            let name = name.strip_suffix("_t")?;
            ImageType::all().find(|image| image.name() == name).map(Kind::Image)
        }
        _ => numeric_type(name),
    }
}

/// Whether a predefined type has the size of an address, which differs between devices.
pub fn is_address_sized(name: &str) -> bool {
    let name = name.strip_prefix("atomic_").unwrap_or(name);
    matches!(name, "size_t" | "uintptr_t" | "ptrdiff_t" | "intptr_t")
}

impl Types {
    /// The type as messages show it.
    pub fn describe(&self, kind: Kind) -> String {
        match kind {
            Kind::Void => "void".into(),
            Kind::Event => "event_t".into(),
            Kind::Image(image) => format!("{} {}_t", image.access.name(), image.name()),
            Kind::Sampler => "sampler_t".into(),
            Kind::Int128 { is_signed: true } => "long long".into(),
            Kind::Int128 { is_signed: false } => "unsigned long long".into(),
            Kind::Scalar(scalar) => scalar.opencl_name().into(),
            Kind::Atomic(scalar) => format!("atomic_{}", scalar.opencl_name()),
            Kind::Vector(scalar, components) => format!("{}{components}", scalar.opencl_name()),
            Kind::Record(id) => {
                let record = &self.records[id];
                let keyword = if record.is_union { "union" } else { "struct" };
                format!("{keyword} {}", record.name).trim_end().into()
            }
            Kind::Array(..) => {
                let (mut element, mut dimensions) = (kind, String::new());
                while let Kind::Array(id, len) = element {
                    dimensions += &len.map_or("[]".into(), |len| format!("[{len}]"));
                    element = self[id].kind;
                }
                self.describe(element) + &dimensions
            }
            Kind::Pointer(id) => {
                let target = self[id];
                let space = (target.space() != self.default_space()).then(|| target.space().name());
                let constness = target.qualifiers.is_const.then_some("const");
                let volatility = target.qualifiers.is_volatile.then_some("volatile");
                let name = self.describe(target.kind);
                let mut words: Vec<_> =
                    [space, constness, volatility].into_iter().flatten().collect();
                words.insert(if target.kind.is_pointer() { 0 } else { words.len() }, &name);
                words.join(" ") + " *"
            }
        }
    }
}
