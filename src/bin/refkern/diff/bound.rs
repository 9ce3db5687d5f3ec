//! The value of `--bound`.

use std::str::FromStr;

use anyhow::{Context, Error, Result};
use refkern::ir::Accuracy;

#[derive(Clone)]
pub struct Bound {
    pub name: String,
    pub size: Accuracy,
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
