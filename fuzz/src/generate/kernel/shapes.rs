//! Statements in the shapes that the JIT has shortcuts for, and in shapes that only just miss them.
//!
//! The JIT moves neighbouring elements as one row, tests `id < n` once for a whole gang, and so on.
//! Each statement here works on buffers of its own, so it may pass their ends and still not race.

use refkern_case::{Arg, Buffer, Contents, Number};
use refkern_ir::{Scalar, Space};

use super::Generator;

const BUFFER_BYTES: u32 = 1 << 15;

const SCALARS: &[&str] = &["uchar", "char", "short", "ushort", "int", "long"];
const COMPOUNDS: &[&str] = &[
    "uchar2",
    "uchar4",
    "char8",
    "short2",
    "ushort4",
    "int2",
    "uint4",
    "long2",
    "struct { char a, b, c; }",
    "struct { int a[3]; }",
    "struct { int a[5]; }",
    "struct { int a[40]; }",
    "struct { float a[6]; }",
    "struct { float a[3]; int b[4]; }",
    "struct { short a; char b, c; long d, e, f; }",
];

/// No two work-items get the same index. `end` is the length of the buffer.
const INDICES: &[&str] = &[
    "i",
    "i + n",
    "i - 5",
    "2 * i",
    "3 * i + 1",
    "4 * i",
    "7 * i",
    "200 - i",
    "400 - 2 * i",
    "i * n",
    "i ^ n",
    "i ^ 32",
    "2 * i - (i & 31)",
    "(i + n) % 128",
    "max(i - 1, 0) + (i > 0)",
    "end - 127 + i",
    "end - 256 + 2 * i",
    "end - 1 - i",
    "wide",
    "(uint)i - 2u",
    "(ushort)(wide + 65530)",
    "(long)(i ^ n) - 40",
    "(size_t)(i ^ 5) + (long)n",
    "200L - n + -(i ^ 3)",
    "(uint)((i ^ 3) - 9) + (long)n",
    "((i ^ 3) + INT_MIN) + (-1L << 30) - n",
    "(long)(i + 0x7ffffff9) - 0x7ffffff9",
    "(ulong)((uint)i + 0xfffffffbu) - 0xfffffffbu",
];
const GUARDS: &[&str] = &["1", "1", "1", "i >= 5", "l < n", "i % 3"];

const LIMITS: &[&str] = &[
    "n",
    "-n",
    "n - 40",
    "(uint)-n",
    "(long)-n",
    "(ulong)-n",
    "n + (1L << 32)",
    "n - (1L << 40)",
    "INT_MAX - n",
    "INT_MIN + n",
    "31",
    "32",
];

const COUNTER_TESTS: &[&str] =
    &["k < 60", "k <= 60", "k < 61", "61 > k", "k < (n | 32) % 64", "k <= (l & 63)", "k < n"];

const HALF_RESULTS: &[&str] = &[
    "x + y",
    "x - y",
    "x * y",
    "x / y",
    "sqrt(x)",
    "rint(x)",
    "(half)(bits * (i - 64) / 32)",
    "(half)as_float(as_uint((float)x) + 0xfff + i % 3)",
    "(half)((float)x * 0x1p-12f)",
];

impl Generator<'_> {
    /// Runs `write` in a block that has the zeroed bytes `to`, the random bytes `from`, the number
    /// `n`, the local id `l`, and the linear id as `int i` and as `size_t wide`.
    fn with_own_buffers(&mut self, write: impl FnOnce(&mut Self)) -> Option<()> {
        if !self.may_extend_kernel() || self.frame.trips > 1 {
            return None;
        }
        let [to, from, n] = ["to", "from", "n"].map(|stem| self.name(stem));
        let bytes = |contents| Arg::Buffer(Buffer::new(Scalar::U8, BUFFER_BYTES.into(), contents));
        let noise = Contents::Random(Number::Integer(0), Number::Integer(256));
        self.interface.add(format!("global uchar *{to}"), bytes(Contents::Fill(0)));
        self.interface.add(format!("global const uchar *{from}"), bytes(noise));
        let number = self.choices.between(1, 69).into();
        self.interface.add(format!("int {n}"), Arg::Value(Scalar::I32, vec![number]));

        let [(_, global_id), ..] = self.launch.ids();
        self.open("");
        self.line(format!("global uchar *to = {to};"));
        self.line(format!("global const uchar *from = {from};"));
        self.line(format!("size_t wide = {global_id};"));
        self.line(format!("int i = wide, l = lid, n = {n};"));
        write(self);
        self.close("");
        Some(())
    }

    /// Copies an element of any size, from and to any pattern of addresses.
    pub fn strided_copy(&mut self) -> Option<()> {
        self.with_own_buffers(|this| {
            let is_scalar = this.choices.chance(30);
            let element = this.choices.pick(if is_scalar { SCALARS } else { COMPOUNDS });
            let (ty, guard) = (this.file_scope_name("E"), this.choices.pick(GUARDS));
            this.file_scope += &format!("typedef {element} {ty};\n");
            let (source, target) =
                (format!("((global const {ty} *)from)"), format!("((global {ty} *)to)"));
            let [read, written] = [(); 2].map(|()| this.choices.pick(INDICES));
            this.line(format!("int end = {BUFFER_BYTES} / sizeof({ty});"));
            match this.choices.below(4) {
                1 if this.may_synchronize() => {
                    let (stage, len) = (this.name("stage"), this.launch.group_size());
                    this.frame.prologue += &format!("  local {ty} {stage}[{len}];\n");
                    this.line(format!("{stage}[l] = {source}[i];"));
                    this.line(format!("if ({guard}) {stage}[l] = {source}[{read}];"));
                    this.barrier(Space::Local);
                    this.line(format!("{target}[{written}] = {stage}[lsize - 1 - l];"));
                }
                2 if is_scalar => {
                    this.line(format!("if ({guard}) ((global long *)to)[i] = {source}[{read}];"));
                }
                3 => {
                    // Neighbours read from different objects. Nobody writes the top half of `to`.
                    this.line(format!("global const {ty} *p = i % 3 ? {source} : {source} + 64;"));
                    this.line(format!("global const {ty} *q = i & 2 ? p : {target} + end / 2;"));
                    this.line(format!("if ({guard} && sizeof *q <= 16) {target}[i] = q[i - 2];"));
                }
                _ => this.line(format!("if ({guard}) {target}[{written}] = {source}[{read}];")),
            }
        })
    }

    /// Compares ids with limits of every sign and width.
    pub fn id_limits(&mut self) -> Option<()> {
        self.with_own_buffers(|this| {
            for row in 0..16 {
                let id = this.choices.pick(&["i", "l", "(uint)i", "get_global_id(0)", "i + 3"]);
                let limit = this.choices.pick(LIMITS);
                let [left, right] = this.choices.pick(&[[id, limit], [limit, id]]);
                let operator = this.choices.pick(&["<", "<=", ">", ">=", "==", "!="]);
                let also = this.choices.pick(&["", "", " & (i < 70)", " | (from[i] > 99)"]);
                this.line(format!(
                    "if (({left} {operator} {right}){also}) to[128 * {row} + i] = 1;"
                ));
            }
        })
    }

    /// Divides multiples of the divisor and their neighbours, where a rounded quotient would show.
    pub fn close_quotients(&mut self) -> Option<()> {
        self.with_own_buffers(|this| {
            let (ty, operator) =
                (this.choices.pick(&["int", "uint"]), this.choices.pick(&["/", "%"]));
            let divisor =
                this.choices.pick(&["y", "n", "n - 1 - i", "(long)n - 30", "(long)n << 32"]);
            this.open("for (int k = 0; k < 30; k++)");
            this.line(format!("global const {ty} *noise = (global const {ty} *)from + 256 * k;"));
            this.line(format!("global {ty} *quotients = (global {ty} *)to + 256 * k;"));
            this.line(format!("{ty} x = noise[i], y = noise[i + 128] >> k;"));
            this.line("if (k % 3 == 1) x = (uint)x / (y | 1u) * y - i % 2;");
            this.line("if (k % 3 == 2) x = (1u << 31) - i % 2;");
            this.line(format!("quotients[i] = x {operator} ({divisor});"));
            this.line(format!("quotients[i + 128] = wide {operator} ({divisor});"));
            this.close("");
        })
    }

    /// Computes with many halves, to meet the few that rounding twice would get wrong.
    pub fn half_roundings(&mut self) -> Option<()> {
        self.with_own_buffers(|this| {
            this.file_scope += "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n";
            let result = this.choices.pick(HALF_RESULTS);
            this.open("for (int k = 0; k < 126; k++)");
            this.line("int bits = ((global const ushort *)from)[128 * k + i];");
            this.line("half x = as_half((ushort)bits);");
            this.line("half y = ((global const half *)from)[128 * k + i + n];");
            this.line(format!("half rounded = {result};"));
            this.line("((global half *)to)[128 * k + i] = isnan(rounded) ? 0 : rounded;");
            this.close("");
        })
    }

    /// All work-items update one cell. Each sees a value of its own, whatever their order.
    pub fn turns_at_one_cell(&mut self) -> Option<()> {
        self.with_own_buffers(|this| {
            let (ty, guard) =
                (this.choices.pick(&["int", "uint", "long"]), this.choices.pick(GUARDS));
            let op = this.choices.pick(&["add", "sub", "min", "max", "and", "or", "xor"]);
            let step = this.choices.pick(&["add", "sub"]);
            this.line(format!("global {ty} *cells = (global {ty} *)to;"));
            this.open(format!("if ({guard})"));
            this.line(format!("atom_{op}(cells, ((global const {ty} *)from)[i] >> n % 30);"));
            this.line(format!("to[1000 + (int)atom_{step}(cells + 1, ({ty})3)] = 1;"));
            this.close("");
        })
    }

    /// Loops whose counters stay within an array, or only just leave it.
    pub fn counters_at_the_edge(&mut self) -> Option<()> {
        self.with_own_buffers(|this| {
            let array = this.name("edge");
            this.frame.prologue += &format!("  local int {array}[61];\n");
            (0..4).for_each(|row| this.count_along(&array, row));
        })
    }

    fn count_along(&mut self, array: &str, row: u32) {
        let ty = self.choices.pick(&["int", "uint", "long"]);
        let (start, step) = (self.choices.pick(&[0, 1, 2, -1]), self.choices.pick(&[1, 1, 2, 3]));
        let test = self.choices.pick(COUNTER_TESTS);
        let term = self.choices.pick(&[
            format!("{array}[k] / 8"),
            format!("{array}[k + 1]"),
            "(k - 2) / 4 + k % 8".to_owned(),
        ]);
        self.open("");
        self.line(format!("{ty} k = {start};"));
        self.line("int total = 0;");
        self.line(format!("for (; {test}; k += {step}) total += {term};"));
        self.line(format!("((global int *)to)[128 * {row} + i] = total + {array}[k] + k / 2;"));
        self.close("");
    }
}
