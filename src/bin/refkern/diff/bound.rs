//! `--bound`.

use std::{collections::BTreeSet, str::FromStr};

use anyhow::{Context, Error, Result};
use refkern::{
    diff::{DiffOptions, Judgement},
    ir::Accuracy,
};

#[derive(clap::Args)]
pub struct BoundFlags {
    /// Hold an operation to an error, such as native_sin=1e-3 or exp=16ulp; once for each
    #[arg(long, value_name = "NAME=SIZE", value_delimiter = ',')]
    bound: Vec<Bound>,
}

impl BoundFlags {
    pub fn is_empty(&self) -> bool {
        self.bound.is_empty()
    }

    pub fn state(&self, options: &mut DiffOptions) -> Result<()> {
        let state = |Bound { name, size }: &Bound| options.state_bound(name, *size);
        self.bound.iter().try_for_each(state).context("--bound")
    }
}

/// A line for each bound that would settle a doubt.
pub fn bound_hints(judgement: &Judgement) -> impl Iterator<Item = String> {
    let names = BTreeSet::from_iter(judgement.doubts().iter().filter_map(|doubt| doubt.bound));
    names.into_iter().map(|name| {
        format!("state what the device promises, as --bound {name}=1e-3 or --bound {name}=16ulp")
    })
}

#[derive(Clone)]
struct Bound {
    name: String,
    size: Accuracy,
}

impl FromStr for Bound {
    type Err = Error;

    fn from_str(text: &str) -> Result<Bound> {
        let form =
            "a bound is a name and an absolute error or ulps, as native_sin=1e-3 or exp=16ulp";
        let (name, size) = text.split_once('=').context(form)?;
        let size = match size.strip_suffix("ulp") {
            Some(ulps) => ulps.trim().parse().map(Accuracy::Ulp),
            None => size.trim().parse().map(Accuracy::Absolute),
        };
        Ok(Bound { name: name.trim().to_owned(), size: size.context(form)? })
    }
}
