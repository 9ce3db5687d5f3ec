//! Collectives: `among.name.options(operands)`.

use refkern_ir::{Among, Collective, Combine, Expr, Fold, Type};

use super::{Result, expr::Options, function::Body, refuse};

impl Body<'_, '_, '_> {
    /// What follows a collective's `(`.
    pub(super) fn collective(&mut self, among: Among, options: &mut Options) -> Result<Expr> {
        let op = named(options)?;
        let last = if matches!(op, Collective::Rotate(_)) { Type::I32 } else { Type::U32 };
        Ok(Expr::Collective { op, among, operands: self.values_ending_in(last)? })
    }
}

fn named(options: &mut Options) -> Result<Collective> {
    if let Some(op) = Collective::PLAIN.into_iter().find(|op| options.take(op.name())) {
        return Ok(op);
    }
    let fold = if options.take("rotate") {
        return Ok(Collective::Rotate(cluster_size(options)));
    } else if options.take("reduce") {
        cluster_size(options).map_or(Fold::Reduce, Fold::Clustered)
    } else if options.take("scan_inclusive") {
        Fold::Inclusive
    } else if options.take("scan_exclusive") {
        Fold::Exclusive
    } else {
        refuse!(options.word.span, "{} names no collective", options.word);
    };
    let Some(combine) = Combine::ALL.into_iter().find(|combine| options.take(combine.name()))
    else {
        let names = Combine::ALL.map(Combine::name).join(" .");
        refuse!(options.word.span, "{} needs one of .{names}", options.word);
    };
    Ok(Collective::Fold(fold, combine))
}

fn cluster_size(options: &mut Options) -> Option<u32> {
    options.take_with(|option| option.strip_prefix("cluster")?.parse().ok())
}
