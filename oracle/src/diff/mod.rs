//! Judges what a device computes for a case: the reference run, the device run and the verdict.
//!
//! A [`Judge`] runs a case on the reference with every check on, and holds the results of a
//! [device](Judge::device), or [results made elsewhere](Judge::results), against the set that a
//! conforming device may give. `docs/oracle.md` is the guide.

mod dealing;
mod device;
mod elsewhere;
mod error;
mod excuse;
mod grouping;
mod hang;
mod inputs;
mod judge;
mod judgement;
mod limits;
mod options;
mod other_readings;
mod prepared;
mod probe;
mod reading;
#[cfg(feature = "npy")]
mod saved;
mod sequence;
mod spread;
mod text;

pub use error::{Error, Result};
pub use judge::Judge;
pub use judgement::{Conclusion, Failure, Judgement, Outcome};
pub use options::{DiffOptions, Progress};
#[doc(hidden)]
pub use prepared::{DeviceResults, Prepared};
pub use spread::Spread;
