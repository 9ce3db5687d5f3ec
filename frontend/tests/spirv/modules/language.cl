// Each kernel runs as two groups of 8, with 8 numbers for each work-item. The modules that clang
// makes of this must give what the source gives.
#define KERNEL(name) kernel void name(global uint *data)
#define OWN global uint *x = data + 8 * get_global_id(0)

KERNEL(integers) {
    OWN;
    int a = x[0], b = x[1] | 1;
    x[0] = abs_diff(a, b) + mul_hi(a, b) + mul_hi(x[2], x[3]) + clz(x[4]) + ctz(x[5]);
    x[1] = a / (b | 2) + x[2] % (x[3] | 1) + (a >> b) + rotate(x[2], x[3]);
    x[2] = add_sat(a, b) ^ sub_sat(x[2], x[3]) ^ rhadd(a, b) ^ mad_sat(x[4], x[5], x[6]);
    x[3] = clamp(a, -99, 99) + min(x[3], x[4]) + popcount(x[5]) + upsample((short)a, (ushort)b);
    x[4] = convert_uchar_sat(a) + convert_short_sat(x[4]) + (char)b;
}

KERNEL(floats) {
    OWN;
    float a = (int)x[0] / 1e8f, b = x[1] / 1e9f, whole, cosine;
    int exponent, quotient;
    x[0] = as_uint(fract(a, &whole)) ^ as_uint(sincos(b, &cosine));
    x[1] = as_uint(whole) ^ as_uint(cosine) ^ as_uint(frexp(a, &exponent));
    x[2] = as_uint(remquo(a, b, &quotient)) ^ as_uint(modf(b, &whole));
    x[3] = exponent + quotient + convert_int_rtn(a) + convert_uchar_sat_rte(a * 30);
    x[4] = as_uint(ldexp(a, 3)) ^ as_uint(pown(b, 3)) ^ as_uint(fmod(a, b)) ^ as_uint(hypot(a, b));
    x[5] = as_uint(convert_float_rtp(x[5])) ^ as_uint((float)exp((double)a));
    float nan = as_float(x[6] & 1 ? 0x7fc00000 : x[6]);
    x[6] = (nan < a) | !(nan >= a) << 1 | (nan != nan) << 2 | islessgreater(nan, b) << 3;
}

KERNEL(vectors) {
    OWN;
    int4 a = as_int4(vload4(0, x)), b = as_int4(vload4(1, x));
    float3 f = convert_float3(a.xyz) / 1e6f;
    int4 chosen = a < b ? a.wzyx : shuffle2(a, b, as_uint4(b));
    chosen.y = any(a > b) + 2 * all(a != b) + chosen[x[7] & 3] / 8;
    vstore4(as_uint4(select(chosen, b, a)) + 1, 0, x);
    vstore3(as_uint3(cross(f, f.zxy)) ^ as_uint3(isless(f, f.yzx)), 1, x + 1);
    vstore_half2_rtz(f.xy, 7, (global half *)x);
    x[0] ^= as_uint(vload_half(15, (global half *)x));
}

KERNEL(flow) {
    OWN;
    uint a = x[0], b = x[1];
    for (uint i = 0; i < (x[2] & 15); i++) {
        uint kept = a;
        a = b;
        b = kept + i;
        switch ((ulong)a << 32 & 0x700000000) {
        case 0x100000000: continue;
        case 0x200000000: b ^= 5;
        case 0x300000000: a += 3; break;
        case 0x600000000: goto done;
        }
        x[3 + i % 5] ^= a;
    }
    a = ~a;
done:
    x[0] = a;
    x[1] = b;
}

typedef struct { char tag; double weight; short counts[3]; } Padded;
typedef struct __attribute__((packed)) { char tag; uint number; } Packed;
constant ushort primes[] = {2, 3, 5, 7};
constant ushort *constant halves[] = {primes, primes + 2};

__attribute__((noinline)) static Padded changed(Padded given, uint by) {
    given.counts[by % 3] = given.tag + 1;
    return given;
}

KERNEL(structs) {
    OWN;
    Padded first;
    first.tag = x[0] & 63;
    first.weight = x[1];
    for (int i = 0; i < 3; i++)
        first.counts[i] = halves[x[i] & 1][i & 1];
    Padded second = changed(first, x[2]);
    uint zeros[90] = {0};
    zeros[x[3] % 90] = 1;
    global Packed *packed = (global Packed *)x;
    packed[1].number = second.counts[0] * 100 + second.counts[1] + first.counts[2];
    x[7] = packed[0].number + zeros[x[4] % 90] + (uint)second.weight;
}

__attribute__((noinline)) static uint bump(uint *any) {
    *any += 1;
    return (to_global(any) != 0) + 2 * (to_local(any) != 0) + 4 * (to_private(any) != 0);
}

KERNEL(spaces) {
    OWN;
    local uint tile[8];
    uint own = x[1];
    tile[get_local_id(0)] = x[2];
    x[3] = bump(x[0] % 3 == 0 ? (uint *)x : x[0] % 3 == 1 ? (uint *)&own : (uint *)&tile[get_local_id(0)]);
    barrier(CLK_LOCAL_MEM_FENCE);
    x[4] = own + tile[7 - get_local_id(0)];
}

KERNEL(groups) {
    OWN;
    x[0] = work_group_scan_exclusive_max((int)x[0]);
    x[1] = work_group_reduce_min(x[1]) + work_group_any(x[2] & 1) + work_group_broadcast(x[3], 2);
    x[2] = sub_group_scan_inclusive_add(x[2]) + get_sub_group_local_id();
    for (uint i = 0; i < (x[4] & 3); i++)
        x[5] *= 3;
    x[5] = sub_group_reduce_add(x[5]) + get_local_linear_id() + get_global_size(x[6] % 3);
}

global atomic_uint total;

KERNEL(atomics) {
    OWN;
    global atomic_int *own = (global atomic_int *)x;
    memory_order order = x[7] & 1 ? memory_order_relaxed : memory_order_seq_cst;
    x[1] = atomic_fetch_min_explicit(own, (int)x[1], order, memory_scope_device);
    int expected = x[2] & 1 ? atomic_load(own) : 7;
    x[2] = atomic_compare_exchange_strong(own, &expected, 9) + expected / 2;
    x[3] = atomic_max(x + 4, x[3]);
    atomic_fetch_add(&total, 1);
}

KERNEL(copies) {
    local uint tile[64];
    global uint *own = data + 64 * get_group_id(0);
    event_t event = async_work_group_strided_copy(tile, own, 32, 2, 0);
    wait_group_events(1, &event);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    own[get_local_id(0)] = tile[31 - get_local_id(0)];
}

// An optimiser reads `cell` in every work-item.
KERNEL(leader) {
    OWN;
    local uint cell;
    bool leads = get_local_id(0) == 0;
    if (leads)
        cell = 1;
    for (uint i = 0; i < (x[1] & 3); i++)
        if (leads)
            cell = x[2 + i];
    x[0] = leads ? cell : 0;
}

// An optimiser makes these `llvm.umul.with.overflow`.
KERNEL(products_that_wrap) {
    OWN;
    uint a = x[1] >> (x[2] & 31) >> 4, b = x[3] >> 12;
    ulong c = (ulong)x[4] * a, d = x[5] >> 10;
    x[0] = (a != 0 && b > UINT_MAX / a) + 2 * (c != 0 && d > ULONG_MAX / c);
}

// An optimiser stores the members one by one, whether or not they were written.
KERNEL(unset_members) {
    OWN;
    typedef struct { float first; uint is_set; float last; } Optional;
    Optional optional;
    optional.is_set = 0;
    for (uint i = 0; i < (x[7] & 3); i++)
        if (x[4 + i] & 1)
            optional.first = optional.last = i, optional.is_set = 1;
    *(global Optional *)x = optional;
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (!x[1])
        x[0] = x[2] = 7;
}

KERNEL(printing) {
    OWN;
    if (get_global_id(0) < 3)
        printf("%d %5.2s|%-4s|%v2x %.1f%%\n", (int)x[0], "text", x[1] & 1 ? "odd" : "no", vload2(0, x), 1.5f);
}
