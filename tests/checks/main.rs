//! Checked mode: each fault is found where it is, and nothing else is, by the interpreter and by
//! the JIT at every gang width and thread count.

mod aliased_images;
mod carried_out;
mod corpus;
mod diagnosis;
mod engines;
mod happens_before;
mod library;
mod owners;
mod progress;
mod proofs;
mod random;
mod replays;
mod spirv;
mod twins;

/// Fails with all that went wrong, where the first alone would hide the rest.
#[track_caller]
fn expect_none(failures: impl IntoIterator<Item = String>) {
    let failures: Vec<String> = failures.into_iter().collect();
    assert!(failures.is_empty(), "{} failures:\n{}", failures.len(), failures.join("\n"));
}
