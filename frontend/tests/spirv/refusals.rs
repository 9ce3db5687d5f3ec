//! What is malformed or not supported gets an error that names the instruction.

use proptest::{
    collection::vec,
    prelude::*,
    sample::Index,
    test_runner::{Config, RngSeed},
};

use crate::{bytes, compile_bytes};

// Opcodes, from the specification.
const MEMORY_MODEL: u32 = 14;
const CAPABILITY: u32 = 17;
const FUNCTION_CALL: u32 = 57;
const LOAD: u32 = 61;
const DECORATE: u32 = 71;

fn words(name: &str) -> Vec<u32> {
    bytes(name).as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

fn outcome(words: &[u32]) -> Result<(), String> {
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    compile_bytes(&bytes).map(drop).map_err(|errors| errors.to_string())
}

/// Where the first instruction with this opcode starts.
fn find(words: &[u32], opcode: u32) -> usize {
    let mut starts =
        std::iter::successors(Some(5), |&at: &usize| Some(at + (words[at] >> 16) as usize));
    starts.find(|&at| words[at] & 0xffff == opcode).unwrap()
}

#[track_caller]
fn assert_refused(opcode: u32, change: impl FnOnce(&mut [u32]), reasons: &[&str]) {
    let mut words = words("instructions");
    let at = find(&words, opcode);
    change(&mut words[at..]);
    let error = outcome(&words).unwrap_err();
    assert!(reasons.iter().all(|reason| error.contains(reason)), "{error}");
}

#[test]
fn what_refkern_lacks_is_refused_by_name() {
    let lacking = [
        (1, "Shader"),
        (15, "mipmaps"),
        (17, "Pipes"),
        (19, "DeviceEnqueue"),
        (5603, "function pointers"),
        (5617, "ESIMD"),
    ];
    for (capability, name) in lacking {
        assert_refused(
            CAPABILITY,
            |words| words[1] = capability,
            &["OpCapability (instruction 1)", name],
        );
    }
    assert_refused(MEMORY_MODEL, |words| words[1] = 1, &["OpMemoryModel", "Physical64"]);
    assert_refused(LOAD, |words| words[0] += 207 - LOAD, &["OpDPdx (instruction", "not supported"]);
    assert_refused(LOAD, |words| words[0] |= 0xff00, &["opcode 65341 (instruction", "unknown"]);
}

#[test]
fn unknown_hints_are_passed_over() {
    let mut words = words("instructions");
    let at = find(&words, DECORATE);
    words.splice(at..at, [4 << 16 | DECORATE, 1, 60_000, 7]);
    words.splice(5..5, [2 << 16 | CAPABILITY, 60_000]);
    assert_eq!(outcome(&words), Ok(()));
}

#[test]
fn a_mistake_names_its_instruction() {
    assert_refused(LOAD, |words| words[0] = LOAD, &["OpLoad (instruction", "count of words is 0"]);
    assert_refused(
        LOAD,
        |words| words[3] = words[2],
        &["OpLoad (instruction", "before it is defined"],
    );
    assert_refused(LOAD, |words| words[2] = 1 << 20, &["OpLoad (instruction", "bound"]);
    assert_refused(FUNCTION_CALL, |words| words[3] = words[1], &["OpFunctionCall", "no function"]);
}

#[test]
fn a_module_that_is_cut_short_is_refused() {
    let bytes = bytes("constants");
    for length in 0..bytes.len() {
        assert!(compile_bytes(&bytes[..length]).is_err(), "{length}");
    }
    let error = compile_bytes(&bytes[..bytes.len() - 12]).unwrap_err().to_string();
    assert!(error.contains("OpStore (instruction") && error.contains("the module ends"), "{error}");
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_damaged_module_is_refused_or_compiled(
        name in prop::sample::select(&["instructions", "constants", "faults_O2"][..]),
        changes in vec((any::<Index>(), any::<Index>()), 1..4),
    ) {
        let mut words = words(name);
        for (to, from) in changes {
            *to.get_mut(&mut words) = *from.get(&words);
        }
        prop_assert!(outcome(&words).err().is_none_or(|error| error.starts_with("error: ")));
    }
}
