use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use refkern_ir::{Scalar, decode_source};

use super::parse;
use crate::{Arg, Case, Source, element::same};

#[test]
fn every_kind_of_argument_is_written_as_it_was_read() {
    let lines = "local = [2]; offset = [1]; kernel = 'k'; options = '-D A=\"b\"'; \
        [[arg]]; alias = 1; offset = 1; type = 'int'; expect = [7]; \
        [[arg]]; type = 'half'; len = 4; random = [-1, 0.5]; \
        [[arg]]; type = 'short'; file = 'row_major.npy'; expect = 'big_endian.npy'; \
        [[arg]]; type = 'char'; len = 3; fill = -1; \
        [[arg]]; type = 'char'; len = 3; iota = true; \
        [[arg]]; type = 'char'; len = 3; \
        [[arg]]; type = 'double'; data = [-0.0, -inf, 1e300, 5e-324]; \
        [[arg]]; null = true; \
        [[arg]]; type = 'int'; len = 4; fill = 1; start = 2; bounds = [1, 3]; read_only = true; \
        unwritten = [[0, 1], [8, 16]]; \
        [[arg]]; alias = 8; offset = 1; bounds = [1, 2]; read_only = true; \
        [[arg]]; image = 'image2d'; format = 'rg snorm_int16'; size = [3, 2]; iota = true; \
        [[arg]]; image = 'image2d_array'; format = 'R FLOAT'; size = [1, 2, 2]; start = 1; \
        pitch_bytes = [8, 32]; \
        [[arg]]; alias = 10; image = 'image1d_array'; format = 'BGRA UNORM_INT8'; size = [1, 2]; \
        pitch_bytes = [12]; \
        [[arg]]; sampler = {}; \
        [[arg]]; sampler = { normalized = true, addressing = 'repeat', filter = 'linear' }; \
        [[arg]]; local_bytes = 12";
    let case = parse(&lines.replace("; ", "\n")).unwrap();
    let again = Case::parse(&case.path, &case.to_string()).unwrap();
    assert_eq!(again.args.len(), 16);
    let images = case.buffers().filter(|(_, buffer)| buffer.image.is_some());
    let shapes = Vec::from_iter(images.map(|(_, buffer)| (buffer.scalar, buffer.len)));
    assert_eq!(shapes, [(Scalar::I16, 12), (Scalar::F32, 12), (Scalar::I16, 12)]);
    assert_eq!(again.args, case.args);
    assert_eq!((again.global, again.local, again.offset), (vec![4], Some(vec![2]), Some(vec![1])));
    assert_eq!((again.kernel.as_deref(), again.options.as_str()), (Some("k"), "-D A=\"b\""));
}

#[test]
fn a_byte_that_is_not_utf8_survives_writing() {
    let source = decode_source(b"\"caf\xe9\\n\"\n\"\"\"").into_owned();
    let case = Case::new("case.toml", Source::Inline(source), [1]);
    let again = Case::parse("case.toml", &decode_source(case.to_string().as_bytes())).unwrap();
    assert_eq!(again.source, case.source);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_and_any_bits_survive_writing(
        text in "(['\"\\\\\n\r\t\0=#]|'''|\"\"\"|.){0,24}",
        scalar in prop::sample::select(&Scalar::ALL[1..]),
        mut elements in prop::collection::vec(any::<u64>(), 1..40),
    ) {
        // A float whose shortest digits read back differently through a double.
        elements.push(7.038531e-26f32.to_bits().into());
        elements.iter_mut().for_each(|bits| *bits &= scalar.mask());
        let mut case = Case::new("case.toml", Source::Inline(text.clone()), [1]);
        case.about = Some(text);
        case.args.push(Arg::Value(scalar, elements.clone()));

        let again = Case::parse("case.toml", &case.to_string()).unwrap();
        prop_assert_eq!((&again.source, &again.about), (&case.source, &case.about));
        let [Arg::Value(_, read)] = &again.args[..] else { panic!("no value") };
        prop_assert_eq!(read.len(), elements.len());
        prop_assert!(read.iter().zip(elements).all(|(&a, b)| same(scalar, a, b)));
    }
}
