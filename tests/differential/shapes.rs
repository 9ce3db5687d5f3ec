//! Kernels of the shapes that the JIT has a special way for.

use refkern::NdRange;

use crate::{engines, launch::Launch};

/// Holds every engine to the first, on a kernel whose body reads `x` and writes `y`.
fn agree(ty: &str, body: &str, items: usize, x: &[u8]) -> Vec<u8> {
    let source = format!(
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void k(global {ty} *y, global const {ty} *x) {{ size_t i = get_global_id(0); {body} }}"
    );
    let program = engines::compile(&source);
    let buffers = vec![vec![0; x.len()], x.to_vec()];
    let launch = Launch { range: NdRange::new([items]), buffers };
    let mut first = None;
    for engine in engines::own() {
        let mut outcome = launch.on(engine, &program).unwrap();
        assert_eq!(outcome.findings, [], "{engine}: {source}");
        let y = outcome.buffers.swap_remove(0);
        assert!(*first.get_or_insert_with(|| y.clone()) == y, "{engine} differs: {source}");
    }
    first.unwrap()
}

fn scrambled(bytes: u32) -> Vec<u8> {
    (0..bytes).map(|at| (at.wrapping_mul(at ^ 0x9e37_79b9) >> 13) as u8).collect()
}

#[test]
fn packed_components_do_not_disturb_their_neighbours() {
    let x = scrambled(1 << 14);
    for (scalar, bytes) in [("uchar", 1), ("char", 1), ("ushort", 2), ("short", 2)] {
        for count in [2, 3, 4, 16] {
            let ty = format!("{scalar}{count}");
            let items = x.len() / (bytes * usize::next_power_of_two(count)) - 1;
            let body = format!(
                "{ty} a = x[i], b = x[i + 1]; {scalar} same = x[0].y;
                switch (i % 4) {{
                case 0: y[i] = (a + b - same) ^ (a << ({scalar})3) | b >> ({scalar})2 & ~a; break;
                case 1: y[i] = min(a, b) + max(a + b, b) + (a - b >> ({scalar})1); break;
                case 2: y[i] = add_sat(a, b) - sub_sat(b, a); break;
                default: y[i] = a * b + ({scalar})7;
                }}"
            );
            agree(&ty, &body, items, &x);
        }
    }
}

#[test]
fn a_half_is_rounded_between_two_operations() {
    let all: Vec<u16> = (0..=u16::MAX).collect();
    let body = "half a = x[8 * i + i / 8 % 8], b = x[i * 40503 % 65536], c = x[8 * i];
        half results[] = {a * b / c, (a + b) * c, (a - c) / b, a / b + c, sqrt(a) * b, a * a * c};
        ushort sum = 0;
        for (int j = 0; j < 6; j++) sum = sum * 31 + (isnan(results[j]) ? 1 : as_ushort(results[j]));
        y[i] = as_half(sum);";
    agree("half", body, all.len() / 8, bytemuck::cast_slice(&all));
}

#[test]
fn bits_are_counted_at_every_length() {
    let near = |bit: u32| [1u32 << bit, (1 << bit) - 1, !0 >> bit, 0xaaaa_aaaa >> bit];
    let x: Vec<u32> = (0..32).flat_map(near).collect();
    let y =
        agree("uint", "y[i] = clz(x[i]) << 8 | popcount(x[i]);", x.len(), bytemuck::cast_slice(&x));
    let wanted: Vec<u32> = x.iter().map(|x| x.leading_zeros() << 8 | x.count_ones()).collect();
    assert_eq!(y, bytemuck::cast_slice::<_, u8>(&wanted));
}

#[test]
fn each_lane_shifts_by_its_own_count() {
    let x: Vec<u32> = (1..257).map(|i| 0x9e37_79b9_u32.wrapping_mul(i)).collect();
    let body = "uint v = x[i], n = i; y[i] = (v << n) + 3 * (v >> n) + 5 * (uint)((int)v >> n) + 7 * rotate(v, n);";
    let y = agree("uint", body, x.len(), bytemuck::cast_slice(&x));
    let sum = |(n, &v): (u32, &u32)| {
        let signed = v.cast_signed().wrapping_shr(n).cast_unsigned();
        let terms = [v.wrapping_shl(n), v.wrapping_shr(n), signed, v.rotate_left(n)];
        (0..)
            .zip(terms)
            .fold(0u32, |sum, (at, term)| sum.wrapping_add(term.wrapping_mul(2 * at + 1)))
    };
    let wanted: Vec<u32> = (0..).zip(&x).map(sum).collect();
    assert_eq!(y, bytemuck::cast_slice::<_, u8>(&wanted));
}

#[test]
fn rotations_by_whole_bytes_move_them_up() {
    let x: Vec<u64> = (1..34).map(|i| 0x0123_4567_89ab_cdef_u64.wrapping_mul(i)).collect();
    let body = "y[i] = rotate(x[i], 24ul) ^ ~rotate(x[i], 104ul) & rotate((uint)x[i], 8u);";
    let y = agree("ulong", body, x.len(), bytemuck::cast_slice(&x));
    let low = |x: u64| u64::from((x as u32).rotate_left(8));
    let wanted: Vec<u64> =
        x.iter().map(|&x| x.rotate_left(24) ^ !x.rotate_left(40) & low(x)).collect();
    assert_eq!(y, bytemuck::cast_slice::<_, u8>(&wanted));
}

#[test]
fn lanes_that_retry_in_turns_lose_no_update() {
    let x: Vec<u32> = (0..1001).collect();
    let body = "if (i % 3 == 0) return;
        global uint *p = y + i % 2;
        uint found = 0, old;
        do old = found;
        while ((found = atomic_cmpxchg(p, old, old + x[i])) != old);
        y[i + 2] = i;";
    let y = agree("uint", body, 999, bytemuck::cast_slice(&x));
    let sum = |side| (0..999).filter(|i| i % 3 != 0 && i % 2 == side).sum::<u32>();
    assert_eq!(y[..8], *bytemuck::cast_slice::<_, u8>(&[sum(0), sum(1)]));
}

#[test]
fn each_lane_reaches_the_object_that_it_chose() {
    let x: Vec<u32> = (100..199).collect();
    let body = "y[i] = i; y[i] = (x[i] % 3 ? x + i / 2 : y + i)[0];";
    let y = agree("uint", body, x.len(), bytemuck::cast_slice(&x));
    let wanted: Vec<u32> =
        (0..99).map(|i| if (100 + i) % 3 == 0 { i } else { 100 + i / 2 }).collect();
    assert_eq!(y, bytemuck::cast_slice::<_, u8>(&wanted));
}
