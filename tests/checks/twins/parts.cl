// Vectors and structs that go to global memory with undefined parts.

kernel void a_sum_that_was_never_cleared(global float4 *out) {
  float4 sum;
  if (!GUILTY) sum = 0;
  for (int i = 0; i < G % 3 + 1; i++) sum += (float4)(1.0f);
  out[G] = sum; //! uninitialized
}

kernel void one_component_is_computed(global int4 *out) {
  int4 v;
  v.xyz = G;
  if (GUILTY && G == 77) v.w += G;
  out[G] = v; //! uninitialized
}

kernel void some_bits_of_a_component_are_computed(global uint2 *out) {
  uint2 v;
  v.x = 1;
  v.y &= GUILTY ? 0xff : 0;
  out[G] = v; //! uninitialized
}

kernel void nothing_is_defined(global short8 *out) {
  short8 v;
  if (!GUILTY || G != 50) v.s3 = 1;
  out[G] = v; //! uninitialized
}

kernel void a_copy_of_unwritten_global_memory(global int2 *out, global int *fresh) {
  if (!GUILTY) fresh[2 * G] = 1;
  vstore2(vload2(G, fresh), G, (global int *)out); //! uninitialized
}

typedef struct { char tag; bool flag; short count; global int *link; float3 at; } Mixed;
kernel void members_that_are_only_copied(global Mixed *out) {
  Mixed from, to;
  to.tag = from.tag;
  to.flag = from.flag;
  to.link = from.link;
  to.at = from.at.zyx;
  to.count = GUILTY ? from.count + 1 : 1;
  out[G] = to; //! uninitialized
}

kernel void a_bitcast_and_a_shuffle_only_copy(global uchar8 *out, int zero) {
  uint2 v;
  v.x = G;
  uchar8 bytes = shuffle(as_uchar8(v), (uchar8)(7, 6, 5, 4, 3, 2, 1, 0) + (uchar)zero);
  out[G] = GUILTY ? bytes ^ (uchar)G : bytes; //! uninitialized
}

kernel void through_a_private_array(global float2 *out, int zero) {
  float2 a[8];
  a[G % 8].x = 1;
  if (GUILTY) a[G % 8 + zero].y *= 2;
  out[G] = a[G % 8]; //! uninitialized
}

kernel void a_new_iteration_forgets_what_was_computed(global float2 *out, int zero) {
  for (int i = 0; i < 2 + zero; i++) {
    float2 a[4];
    a[G % 4].x = 1;
    if (i == GUILTY) a[G % 4].y += 1;
    if (i == 1) out[G] = a[G % 4 + zero]; //! uninitialized
  }
}

kernel void a_copy_replaces_what_was_computed(global int2 *out, int zero) {
  int2 a[4], unwritten;
  a[G % 4] += 1;
  unwritten.x = 1;
  if (!GUILTY) a[G % 4 + zero] = unwritten;
  out[G] = a[G % 4]; //! uninitialized
}

kernel void through_local_memory(global int2 *out) {
  local int2 s[N];
  s[L].x = 1;
  if (GUILTY && GROUP == 1) s[L].y -= 1;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[G] = s[N - 1 - L]; //! uninitialized
}

kernel void a_local_counter_in_a_vector(global int2 *out) {
  local int count;
  if (GUILTY) atomic_inc(&count);
  barrier(CLK_LOCAL_MEM_FENCE);
  out[G] = (int2)(1, count); //! uninitialized
}

typedef struct { int words[100]; } Large;
kernel void a_large_struct(global Large *out) {
  Large one, other;
  one.words[G % 50] = 1;
  if (GUILTY) one.words[99 - G % 50] += 1;
  other = one;
  if (G == 9) out[0] = other; //! uninitialized
}

kernel void a_large_struct_with_nothing_defined(global Large *out) {
  Large one;
  if (!GUILTY) one.words[99] = 1;
  if (G == 9) out[0] = one; //! uninitialized
}

kernel void an_asynchronous_copy(global int *out, local int *scratch) {
  if (L != 4) scratch[L] = 1;
  else if (GUILTY) scratch[L] += 1;
  barrier(CLK_LOCAL_MEM_FENCE);
  event_t e = async_work_group_copy(out + GROUP * N, scratch, N, 0); //! uninitialized
  wait_group_events(1, &e);
}

kernel void it_is_told_once(global int2 *out) {
  int2 v;
  if (!GUILTY) v = 0;
  out[G] = v + 1; //! uninitialized
  out[ALL + G].x = out[G].y;
}

kernel void it_is_printed(void) {
  float2 v;
  v.x = 1;
  if (!GUILTY) v.y = 2;
  if (G == 3) printf("%v2hlf", v); //! uninitialized
}

kernel void adding_a_constant_zero_computes(global int4 *out) {
  int4 s;
  s.x = 0;
  if (GUILTY) s += (int4)(G, 0, 0, 0);
  out[G] = s; //! uninitialized
}

typedef struct { int n, sum; } Sum;
kernel void a_sum_of_one_round(global Sum *out) {
  Sum s;
  s.n = 1;
  for (int i = 0; i < GUILTY; i++) s.sum += i;
  out[G] = s; //! uninitialized
}

#define IF_GUILTY(x) (GUILTY ? (x) : s)
kernel void every_identity_computes(global uint2 *out) {
  uint2 s;
  s.x = 1;
  out[G] = IF_GUILTY(s * 1); //! uninitialized product
  out[G] = IF_GUILTY(s | 0); //! uninitialized or
  out[G] = IF_GUILTY(s | s); //! uninitialized itself
  out[G] = IF_GUILTY(s / 1); //! uninitialized quotient
  out[G] = IF_GUILTY(s >> 0); //! uninitialized shift
  out[G] = IF_GUILTY(~~s); //! uninitialized not
  out[G] = IF_GUILTY(s & ~0u); //! uninitialized and
  out[G] = IF_GUILTY(s + 1 - 1); //! uninitialized sum
}

kernel void saturating_computes(global uint2 *out) {
  uchar2 s;
  s.x = 1;
  out[G] = GUILTY ? convert_uint2_sat(s) : convert_uint2(s); //! uninitialized
}

kernel void widening_writes_nothing(global uint4 *out) {
  local uchar tile[4 * N];
  uchar4 own;
  if (!GUILTY) tile[4 * L + 2] = own.z = 0;
  out[G] = convert_uint4(vload4(L, tile)); //! uninitialized local
  out[G] = convert_uint4(own); //! uninitialized private
}

typedef struct { bool flag; long count; } Flagged;
kernel void nor_does_copying_a_bool(global Flagged *out) {
  Flagged s;
  bool flag;
  ushort count;
  if (!GUILTY) flag = false;
  s.flag = flag;
  s.count = count;
  out[G] = s; //! uninitialized
}

kernel void a_large_struct_of_widened_bytes(global Large *out) {
  uchar bytes[100];
  Large one;
  if (!GUILTY) bytes[70] = 0;
  for (int i = 0; i < 100; i++) one.words[i] = bytes[i];
  if (G == 9) out[0] = one; //! uninitialized
}

kernel void a_swizzle_is_stored_as_a_vector_is(global float8 *out) {
  float4 s, t;
  s.xyz = 1;
  if (!GUILTY) t.w = 0;
  out[G].lo = s;
  out[G].s7531 = t; //! uninitialized unwritten
  out[G].even = GUILTY ? s + 1 : s; //! uninitialized computed
}

kernel void a_selection_only_copies(global float4 *out, global const int *in) {
  float4 s;
  int4 mask;
  s.xyz = 1;
  mask.xyz = -(in[G] & 1);
  if (!GUILTY) mask.w = -1;
  out[G] = (int4)(in[G]) > 1 ? s : (float4)(2);
  out[G] = select((float4)(2), s, (int4)(-1));
  out[G] = select((float4)(2), s, mask); //! uninitialized
}

kernel void a_memcpy_of_a_whole_variable(global int *out) {
  int n;
  Sum s;
  if (!GUILTY) n = s.sum = 1;
  __builtin_memcpy(out + G, &n, sizeof n); //! uninitialized scalar
  __builtin_memcpy(out + ALL + 2 * G, &s, sizeof s); //! uninitialized struct
}

kernel void a_tile_that_is_not_used(global int *out, local int *scratch) {
  event_t e = async_work_group_copy(out + GROUP * N, scratch, N, 0);
  wait_group_events(1, &e);
}

kernel void half_of_a_long_long(global unsigned long long *out) {
  unsigned long long x;
  ((ulong *)&x)[0] = 1;
  if (!GUILTY) ((ulong *)&x)[1] = 0;
  out[G] = x; //! uninitialized
}
