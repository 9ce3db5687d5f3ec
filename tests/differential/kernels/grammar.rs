//! The pieces of random kernels. `$name` stands for one of that rule's texts.
//!
//! No piece can race: shared memory is read-only, or indexed by a one-to-one function of the
//! work-item, or updated by atomics that commute. A NaN's bits never reach a result.

/// Each rule's first text is always on offer, and leads to no deeper expression.
#[rustfmt::skip]
pub const RULES: &[(&str, &[&str])] = &[
    ("k", &["1", "0", "2", "3", "4", "5", "7", "8", "13", "31", "32", "64", "255", "-1", "-3"]),
    ("small", &["2", "1", "3", "4", "5"]),
    ("edge", &["100", "0x7fffffff", "0x80000000u", "0xfffffffdu", "0x7ffffff9", "0x100000000", "65530",
        "(-0x7fffffff - 1)", "0x4000000000000000", "0xfffffffffffffffcul", "-0x100000002", "250"]),
    ("int", &["int", "uint", "long", "ulong", "char", "uchar", "short", "ushort"]),
    ("operator", &["+", "-", "*", "^", "&", "|", "+", "-", "/", "%", "<<", ">>"]),
    ("relation", &["<", "<=", ">", ">=", "==", "!="]),
    ("dim", &["0", "0", "1", "2", "3", "n % 4"]),
    // The same for the whole work-group, though the compiler cannot always tell.
    ("u", &["n", "$k", "u0", "u1", "m", "(int)get_group_id($dim)", "(int)get_local_size($dim)",
        "($u $operator $u)", "ints[$u & 63]", "(int)(id / huge + $u)", "(int)get_num_groups($dim)"]),
    ("uniform", &["n & 1", "$u $relation $u", "$u & $small", "$u % 3"]),
    ("id", &["id", "(int)id", "(uint)id", "get_global_id(0)", "(int)get_global_id(0)",
        "(uint)get_global_id(0)", "get_global_id($dim)", "get_local_id($dim)", "(int)get_local_id(0)"]),
    ("variable", &["i0", "i1", "i2", "w0", "l0", "ul0", "c0", "uc0", "s0", "us0"]),
    ("e", &["$id", "$variable", "$variable", "$variable", "$k", "$u", "$counter", "$edge",
        "($e $operator $e)", "($e $operator $e)", "($e $operator $k)", "($int)$e", "($c ? $e : $e)",
        "($c)", "$read", "$read", "$place", "$place", "convert_int_sat($real)", "$components.$component",
        "min((int)$e, (int)$e)", "max((uint)$e, (uint)$e)", "$tile", "(pp == pa + 1)"]),
    ("c", &["$id & 1", "$e $relation $e", "$e & $small", "$id $relation $k", "$uniform", "$e % 3 == 0",
        "($c) && ($c)", "($c) || ($c)", "!($c)", "$id < $u + 9", "$real < $real", "any($components)"]),
    ("real", &["f0", "d0", "(float)$e", "floats[$i]", "($real * 0.5f + $real)", "pv[$p].z",
        "sqrt($real)", "sin($real)", "fmax((float)$real, 1.0f)"]),
    ("component", &["x", "y", "z", "w"]),
    ("components", &["q0", "(int4)($e)", "($components $operator $components)", "$components.wzxx", "vload4($i, ints)",
        "vload4(0, ints + $i)", "((global const int4 *)in)[$i]", "convert_int4(vload4($i, in))",
        "convert_int4(((global const long4 *)in)[$i])", "(int4)(vload3($i, ints), 1)",
        "vload4(0, pb + $p)", "convert_int4(((global const short8 *)in)[$i].odd)"]),
    // Indices into the input, and into private arrays.
    ("i", &["$id", "$u", "$id + $u", "$id * $k + $k", "$u - $id", "$id * $u", "$e", "$e & 63", "(uint)$e % 50",
        "($int)($id + $edge)", "($int)($id + $edge) - $edge", "($int)($id * $edge)", "($int)($i)",
        "$counter * 8 + $id", "$id + (long)(int)$e", "$id / $small", "($id << $small) + $counter", "200 - $id"]),
    ("p", &["$small - 1", "$counter", "$e & 3", "(uint)$e % 5", "$u & 3", "$id % 3", "$wild"]),
    ("wild", &["1", "$e % 11", "$id", "$k", "$id - $u", "$e"]),
    ("read", &["ints[$i]", "in[$i]", "((global const $int *)in)[$i]", "(ints + $i)[$i]", "gp[$i]", "*gp",
        "primes[$p]", "primes[$e & 7]", "((global const Small *)in)[$i].h[$p]", "holder.g[$i]",
        "($c ? ints : ints + 9)[$i]", "given.h[$p]", "given.l"]),
    ("place", &["$variable", "pa[$p]", "pb[$p]", "ps[$p]", "grid[$p][$p]", "*pp", "pp[$p]", "st.c", "st.i",
        "st.h[$p]", "st2.l", "sts[$p].i", "big.a[$p]", "big.a[$e & 31]", "un.l", "un.w[$e & 1]", "un.b[$p]",
        "un.h[2]", "*table[$e & 1]", "holder.p[$p]", "((uchar *)pa)[$p]", "$own", "$own", "q0.$component", "*outer"]),
    // Always in bounds, since a stored pointer finds its object by its address.
    ("pointer", &["pa", "pb + 2", "&i2", "&st.i", "big.a + ($e & 15)", "pb + ($e & 3)", "grid[1]", "outer"]),
    ("simple", &["$variable = $e;", "$place = $e;", "$place = $e;", "$place $operator= $e;", "$variable++;",
        "sum = sum * 31 + $e;", "sum = sum * 31 + $e;", "f0 = $real;", "d0 += $real;", "q0 = $components;",
        "pv[$p] = convert_float4($components);", "vstore4($components, 0, pb + $p);", "pp = $pointer;", "pp += $wild;",
        "pp++;", "pp = $c ? $pointer : pp;", "table[$e & 1] = $pointer;", "holder.p = $pointer;",
        "pp = table[$e & 1];", "gp += $i;", "gp = $c ? ints : other;", "gp++;", "holder.g = other + ($e & 7);",
        "st2 = st;", "st = turn(st2, $e);", "sts[$p] = st;", "st = sts[$p];", "big = grow(big, $e);",
        "st = ((global const Small *)in)[$i];", "$vector_store", "$vector_store", "$atomic", "$atomic",
        "$print", "mem_fence(CLK_GLOBAL_MEM_FENCE);"]),
    ("print", &["sum++;", "printf(\"%d %d\\n\", (int)id, (int)$e);"]),
    ("atomic", &["atomic_add(counts + ($e & 3), $e);", "atomic_inc(counts);", "atomic_sub(counts + $u % 4, $e);",
        "atomic_max((global int *)counts + 4 + ($e & 1), $e);", "atomic_xor(counts + 6, $e);",
        "atomic_min(counts + 7, $e);", "atomic_or(counts + 16 + (ushort)($i), $e);",
        "atom_add((global long *)counts + 4 + ($e & 3), $e);", "$tally"]),
];

/// One-to-one functions of `ID`. `$slot` is 0, 1 or 2.
#[rustfmt::skip]
pub const OWN_INDICES: &[&str] = &[
    "ID", "(int)ID", "(uint)ID", "ID * 3 + $slot", "(int)ID * 3 + $slot", "ID + items * ($slot)",
    "items - 1 - ID", "(int)items - 1 - (int)ID", "(int)ID - 3", "(uint)ID - 2u", "ID ^ 5", "(long)ID * 2",
    "(int)ID * (n | 1)", "(ushort)(ID + 65530)", "(int)ID + 2", "(ID * 7 + 3) % (items * 7 + 1)",
    "(long)((int)ID + 0x7ffffff9) - 0x7ffffff9", "(ulong)((uint)ID + 0xfffffffbu) - 0xfffffffbu",
];

/// Each variable, its declaration, and what it adds to the result. A declaration mentions only
/// variables that come after it.
#[rustfmt::skip]
pub const VARIABLES: &[(&str, &str, &str)] = &[
    ("u0", "int u0 = n + 1;", "u0"),
    ("u1", "int u1 = 2;", "u1"),
    ("i0", "int i0 = id;", "i0"),
    ("i1", "int i1 = 3;", "i1"),
    ("i2", "int i2 = n;", "i2"),
    ("w0", "uint w0 = id * 2654435761u;", "w0"),
    ("l0", "long l0 = id;", "l0 ^ l0 >> 32"),
    ("ul0", "ulong ul0 = m;", "ul0 ^ ul0 >> 32"),
    ("c0", "char c0 = id * 9;", "c0"),
    ("uc0", "uchar uc0 = 250;", "uc0"),
    ("s0", "short s0 = -id;", "s0"),
    ("us0", "ushort us0 = id + 65530;", "us0"),
    ("f0", "float f0 = id;", "convert_int_sat(f0 * 8)"),
    ("d0", "double d0 = 0.25;", "convert_int_sat(d0 * 8)"),
    ("q0", "int4 q0 = (int4)(id, 1, n, -id);", "q0.x + q0.y * 3 + q0.z * 5 + q0.w * 7"),
    ("pp", "int *pp = pa;", "*pp"),
    ("table", "int *table[2] = {pa, pb};", "*table[0] + *table[1]"),
    ("holder", "Holder holder = {ints, pb};", "*holder.g + *holder.p"),
    ("gp", "global const int *gp = ints;", "*gp"),
    ("pa", "int pa[5] = {1, id, 3, n, 5};", "pa[0] + pa[1] * 3 + pa[2] * 5 + pa[3] * 7 + pa[4] * 9"),
    ("pb", "int pb[8] = {id, 7};", "pb[0] + pb[1] * 3 + pb[2] * 5 + pb[3] * 7 + pb[4] * 9 + pb[7]"),
    ("ps", "short ps[7] = {-1, id};", "ps[0] + ps[1] * 3 + ps[2] * 5 + ps[3] * 7 + ps[6]"),
    ("pv", "float4 pv[5] = {(float4)(id)};", "convert_int_sat(pv[1].x + pv[2].w)"),
    ("grid", "int grid[5][5] = {{1}, {id, 2}};", "grid[0][0] + grid[1][1] * 3 + grid[1][2] * 5 + grid[2][1]"),
    ("st", "Small st = {1, id, {2, 3, 4, 5, 6}, 7};", "st.c + st.i * 3 + st.h[1] * 5 + st.l"),
    ("st2", "Small st2 = given;", "st2.c + st2.i * 3 + st2.h[2] * 5 + st2.l"),
    ("sts", "Small sts[5] = {{id}};", "sts[0].c + sts[1].i * 3 + sts[2].l"),
    ("big", "Big big = {{id, 2}};", "big.a[0] + big.a[1] * 3 + big.a[2] * 5 + big.a[17] + big.c"),
    ("un", "Union un = {id * 0x0102030405060708};", "un.w[0] + un.w[1] * 3"),
];

pub const PRELUDE: &str = "\
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
typedef struct { char c; int i; short h[5]; long l; } Small;
typedef struct { int a[40]; char c; } Big;
typedef struct { global const int *g; int *p; } Holder;
typedef union { ulong l; uint w[2]; uchar b[8]; ushort h[4]; } Union;
constant int primes[8] = {2, 3, 5, 7, 11, 13, 17, 19};
Small turn(Small s, int k) { if (k & 1) return s; s.h[k & 3] = k; s.i += s.c; return s; }
Big grow(Big b, int k) { for (; k & 3; k++) { if (k & 8) return b; b.a[k & 31]++; } b.c++; return b; }
";
