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
