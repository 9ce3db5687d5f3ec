//! C's rules for the names that cross between translation units, as the IR's linker wants them.

use refkern_ir::link::{self, Linkage};
use rustc_hash::FxHashSet;

use super::{
    lex::{Symbol, Symbols},
    tree::{Function, Global, Unit},
    types::{Kind, Types},
};

/// What the units of one program declare and define.
pub struct Linkages<'a> {
    symbols: &'a Symbols,
    /// There is more than one unit.
    pub is_linked: bool,
    /// The name and the parameters of each `overloadable` function.
    overloads: FxHashSet<(Symbol, String)>,
    /// The functions that some unit defines, and those that some unit only declares.
    defined: FxHashSet<String>,
    imported: FxHashSet<String>,
}

impl<'a> Linkages<'a> {
    pub fn new(units: &[Unit], symbols: &'a Symbols) -> Self {
        let is_linked = units.len() > 1;
        let functions = || {
            let all = units.iter().flat_map(|unit| unit.functions.values().map(move |f| (unit, f)));
            all.filter(|(_, function)| is_linked && !function.is_static)
        };
        let overloads = functions().filter(|(_, function)| function.is_overloadable);
        let mut linkages = Linkages {
            symbols,
            is_linked,
            overloads: overloads.map(|(unit, f)| (f.name, parameters(unit, f))).collect(),
            defined: FxHashSet::default(),
            imported: FxHashSet::default(),
        };
        for (unit, function) in functions() {
            let name = linkages.name(unit, function);
            match function.body {
                Some(_) => linkages.defined.insert(name),
                None => linkages.imported.insert(name),
            };
        }
        linkages
    }

    /// An overload's name has its parameters. That of a `static` function matches no other.
    fn name(&self, unit: &Unit, function: &Function) -> String {
        let name = &self.symbols[function.name];
        if function.is_static {
            return format!("static {name}");
        }
        let key = (function.name, parameters(unit, function));
        if self.overloads.contains(&key) { format!("{name}({})", key.1) } else { name.into() }
    }

    /// Whether this unit or another defines the function.
    pub fn is_defined(&self, unit: &Unit, function: &Function) -> bool {
        function.body.is_some() || self.defined.contains(&self.name(unit, function))
    }

    /// Whether the function must be lowered even if nothing in its unit calls it.
    pub fn is_needed(&self, unit: &Unit, function: &Function) -> bool {
        match linkage(function) {
            Some(Linkage::Export) => true,
            Some(Linkage::Inline) => self.imported.contains(&self.name(unit, function)),
            // Its type must be that of its definition.
            Some(Linkage::Import) => self.is_linked,
            None => false,
        }
    }

    pub fn of_function(&self, unit: &Unit, function: &Function) -> Option<link::Symbol> {
        let mut symbol = link::Symbol::new(self.name(unit, function), linkage(function)?);
        let kinds = [function.result].into_iter().chain(function.params.iter().map(|p| p.kind));
        symbol.source_type = kinds.map(|kind| source_type(&unit.types, kind) + ";").collect();
        Some(symbol)
    }

    pub fn of_global(&self, unit: &Unit, global: &Global) -> Option<link::Symbol> {
        let name = &self.symbols[global.name];
        let mut symbol = match (global.is_external, &global.value) {
            (true, Some(_)) => link::Symbol::new(name, Linkage::Export),
            (true, None) => link::Symbol::new(name, Linkage::Import),
            (false, Some(_)) => return None,
            (false, None) => link::Symbol::new(format!("static {name}"), Linkage::Import),
        };
        symbol.source_type = source_type(&unit.types, global.ty.kind) + global.ty.space().name();
        symbol.has_any_length = matches!(global.ty.kind, Kind::Array(_, None));
        Some(symbol)
    }
}

fn linkage(function: &Function) -> Option<Linkage> {
    match function.body {
        None => Some(Linkage::Import),
        Some(_) if function.is_kernel || !function.is_internal => Some(Linkage::Export),
        Some(_) if function.is_static => None,
        Some(_) => Some(Linkage::Inline),
    }
}

fn parameters(unit: &Unit, function: &Function) -> String {
    let types: Vec<_> = function.params.iter().map(|ty| unit.types.describe(ty.kind)).collect();
    types.join(", ")
}

/// Tells apart the types that are one in the IR: `void` and `uchar`, `long long` and a vector, or
/// `atomic_int` and `int`.
fn source_type(types: &Types, kind: Kind) -> String {
    match kind {
        Kind::Pointer(inner) | Kind::Array(inner, _) => source_type(types, types[inner].kind),
        Kind::Void | Kind::Int128 { .. } | Kind::Atomic(_) => types.describe(kind),
        Kind::Scalar(_) | Kind::Vector(..) | Kind::Record(_) => String::new(),
        Kind::Event | Kind::Image(_) | Kind::Sampler => String::new(),
    }
}
