use super::parse;
use crate::Case;

#[test]
fn errors_name_the_line_and_the_key() {
    let rows = [
        ("locl = [4]", "3: unknown key `locl`; did you mean `local`?"),
        ("local = [4, 1]", "3: `local` takes as many numbers as `global`, 1, not 2"),
        ("local = 4", "3: `local` takes a list of sizes, or \"auto\""),
        ("offset = [-1]", "3: `offset` takes a whole number from 0 to 2^64 - 1, not -1"),
        ("kernel = 1", "3: `kernel` takes a string, not an integer"),
        ("file = 'k.cl'", "3: `file` cannot go with `source`"),
        ("global = [1]", "3: not valid TOML at \"global = [1]\": duplicate key"),
        ("[[step]]", "3: step 0: `do` is missing"),
        ("[[step]]; do = 'coyp'", "4: step 0: `do` \"coyp\" is unknown; did you mean `copy`?"),
        ("[[step]]; do = 'fill'; to = 0", "5: step 0: `to` names argument 0, which is no buffer"),
        ("[[step]]; do = 'launch'; after = [0]", "3: step 0: `after` names step 0, which is no"),
        ("[[step]]; do = 'launch'; queue = 1", "3: step 0: `queue` is 1, but `queues` lists 1"),
        ("[[step]]; do = 'launch'; args = [0]", "3: step 0: `args` names argument 0, which there"),
        (
            "queues = ['out-of-order']; [[arg]]; type = 'int'; len = 4; \
             [[step]]; do = 'fill'; to = 0; value = 1; [[step]]; do = 'launch'",
            "11: step 1: it and step 0 both use argument 0, one may write it, and nothing orders",
        ),
        ("[[arg]]; null = true; len = 1", "5: argument 0: `len` cannot go with `null`"),
        ("[[arg]]; type = 'int'; len = 1; start = 2", "6: argument 0: `start` lies past"),
        ("[[arg]]; type = 'int'; len = 4; bounds = [1, 2]", "6: argument 0: `bounds` leaves out"),
        ("[[arg]]; type = 'int'; len = 1; unwritten = [[0, 5]]", "6: argument 0: `unwritten` has"),
        ("[arg]", "3: `arg` is written `[[arg]]`"),
        ("[[arg]]; len = 1", "3: argument 0: `type` is missing"),
        ("[[arg]]; type = 'int'", "3: argument 0: `len` is missing"),
        ("[[arg]]; randon = [0, 1]", "4: argument 0: unknown key `randon`; did you mean `random`?"),
        ("[[arg]]; local = [4]", "4: argument 0: `local` belongs above the first `[[arg]]`"),
        (
            "[[arg]]; type = 'flaot32'",
            "4: argument 0: `type` \"flaot32\" is unknown; did you mean `float32`?",
        ),
        (
            "[[arg]]; type = 'float4'",
            "4: argument 0: `type` \"float4\" is unknown; give a vector's components as \"float\"",
        ),
        ("[[arg]]; local_bytes = 4; len = 1", "5: argument 0: `len` cannot go with `local_bytes`"),
        (
            "[[arg]]; type = 'int'; value = 1; expect = [1]",
            "6: argument 0: `expect` cannot go with `value`",
        ),
        (
            "[[arg]]; type = 'int'; fill = 1; data = [1]",
            "6: argument 0: `data` cannot go with `fill`",
        ),
        (
            "[[arg]]; type = 'int'; value = '1'",
            "5: argument 0: `value` takes a number, not a string",
        ),
        (
            "[[arg]]; type = 'int'; value = 1.5",
            "5: argument 0: `value` holds 1.5, which does not fit int32",
        ),
        (
            "[[arg]]; type = 'char'; data = [1,; 128]",
            "6: argument 0: `data` holds 128, which does not fit int8",
        ),
        (
            "[[arg]]; type = 'uint'; fill = -1",
            "5: argument 0: `fill` holds -1, which does not fit uint32",
        ),
        (
            "[[arg]]; type = 'half'; fill = 65520",
            "5: argument 0: `fill` holds 65520, which does not fit float16",
        ),
        (
            "[[arg]]; type = 'double'; fill = 1e999",
            "5: argument 0: `fill` holds a number too large",
        ),
        (
            "[[arg]]; type = 'uchar'; random = [0, 257]",
            "5: argument 0: `random` [0, 257] does not fit uint8",
        ),
        (
            "[[arg]]; type = 'float'; random = [1, 0]",
            "5: argument 0: `random` takes a finite range",
        ),
        (
            "[[arg]]; type = 'int'; len = 2; data = [1]",
            "6: argument 0: `data` has 1 elements, but the buffer has 2",
        ),
        (
            "[[arg]]; type = 'short'; len = 2; expect = 'row_major.npy'",
            "6: argument 0: `expect` has 24 elements",
        ),
        (
            "[[arg]]; type = 'int'; file = 'row_major.npy'",
            "row_major.npy: holds int16, but the buffer's `type` is int32",
        ),
        (
            "[[arg]]; type = 'int'; file = 'absent.npy'",
            "5: argument 0: `file` names src/tests/arrays/absent.npy: ",
        ),
        ("[[arg]]; type = 'int'; file = 'compressed.npz'", "compressed.npz: not an .npy file"),
        ("[[arg]]; type = 'int'; len = 1; offset = 1", "6: argument 0: `offset` needs `alias`"),
        ("[[arg]]; alias = 0", "4: argument 0: `alias` names argument 0, itself an alias"),
        ("[[arg]]; alias = 1", "4: argument 0: `alias` names argument 1, but the last is 0"),
        (
            "[[arg]]; alias = 1; offset = 3; [[arg]]; type = 'int'; len = 2",
            "5: argument 0: `offset` runs past the 2 elements",
        ),
        (
            "[[arg]]; image = 'image2D_t'",
            "4: argument 0: `image` \"image2D_t\" is unknown; did you mean `image2d`?",
        ),
        ("[[arg]]; size = [1]", "4: argument 0: `size` needs `image`"),
        ("[[arg]]; image = 'image2d'; size = [1, 1]", "3: argument 0: `format` is missing"),
        (
            "[[arg]]; image = 'image2d'; format = 'BGRA FLOAT'; size = [1, 1]",
            "5: argument 0: `format` is wrong: OpenCL has no format BGRA FLOAT",
        ),
        (
            "[[arg]]; image = 'image1d'; format = 'DEPTH FLOAT'; size = [1]",
            "5: argument 0: `format` is wrong: an image1d cannot hold depths",
        ),
        (
            "[[arg]]; image = 'image2d'; format = 'R FLOAT'; size = [1]",
            "6: argument 0: `size` is wrong: an image2d has 2 sizes, not 1",
        ),
        (
            "[[arg]]; image = 'image2d'; format = 'R FLOAT'; size = [1, 0]",
            "6: argument 0: `size` is wrong: an image's sizes are from 1",
        ),
        (
            "[[arg]]; image = 'image2d'; format = 'R FLOAT'; size = [2, 2]; pitch_bytes = [4]",
            "7: argument 0: `pitch_bytes` is wrong: a pitch of 4 bytes",
        ),
        (
            "[[arg]]; image = 'image2d'; format = 'R FLOAT'; size = [2, 2]; pitch_bytes = [8, 16]",
            "7: argument 0: `pitch_bytes` takes a number for each axis",
        ),
        (
            "[[arg]]; image = 'image2d'; format = 'R FLOAT'; size = [2, 2]; len = 3",
            "6: argument 0: `size` needs 16 bytes, and the buffer has 12",
        ),
        (
            "[[arg]]; image = 'image2d'; format = 'R FLOAT'; size = [2, 2]; data = [1]",
            "7: argument 0: `data` has 1 elements, but the buffer has 4",
        ),
        ("[[arg]]; sampler = 'linear'", "4: argument 0: `sampler` takes a table, as in {"),
        (
            "[[arg]]; sampler = { filter = 'liner' }",
            "4: argument 0: `filter` \"liner\" is unknown; did you mean `linear`?",
        ),
        (
            "[[arg]]; sampler = { normalised = true }",
            "4: argument 0: unknown key `normalised`; did you mean `normalized`?",
        ),
    ];
    for (lines, expected) in rows {
        let error = parse(&lines.replace("; ", "\n")).expect_err(lines).to_string();
        assert!(error.starts_with("src/tests/arrays/case.toml:"), "{error}");
        assert!(error.contains(expected), "{lines}\n   got: {error}\nwanted: {expected}");
    }
    let error = Case::parse("a.toml", "source = ''").unwrap_err();
    assert_eq!(error.to_string(), "a.toml: `global` is missing");
}

#[test]
fn deep_nesting_is_refused() {
    let error = parse(&format!("local = {}", "[".repeat(100_000))).unwrap_err();
    assert!(error.to_string().contains("case.toml:3: "), "{error}");
}
