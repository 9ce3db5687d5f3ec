kernel void a_branch(global int *out) {
  int x;
  if (!GUILTY || G != 70) x = G;
  if (x > 3) //! uninitialized
    out[G] = 1;
}

kernel void a_loop_bound(global int *out) {
  int n;
  if (!GUILTY) n = 2;
  for (int i = 0; i < n; i++) //! uninitialized
    out[G] += 1;
}

kernel void an_index(global int *out, global const int *in) {
  int i;
  if (!GUILTY) i = 1;
  int v = in[i & 7]; //! uninitialized
  out[G] = 1;
}

kernel void arithmetic_carries_it_to_the_store(global float *out) {
  float x;
  if (!GUILTY) x = 1;
  float y = sqrt(x * 2 + 1);
  out[G] = y; //! uninitialized
}

kernel void each_iteration_starts_afresh(global int *out) {
  for (int i = 0; i < 2; i++) {
    int x;
    if (i == 0 || !GUILTY) x = 1;
    out[G] = x; //! uninitialized
  }
}

typedef struct { char tag; int value; } Padded;
kernel void a_field_of_a_copied_struct(global int *out) {
  Padded a, b;
  a.tag = 1;
  if (!GUILTY) a.value = 2;
  b = a;
  out[G] = b.tag;
  out[G] = b.value; //! uninitialized
}

kernel void a_struct_carries_it_through_global_memory(global int *out, global Padded *fresh) {
  Padded a;
  a.tag = 1;
  fresh[G] = a;
  out[G] = GUILTY ? fresh[G].value : fresh[G].tag; //! uninitialized
}

kernel void padding_read_as_bytes(global int *out) {
  Padded a;
  a.tag = 1;
  a.value = 2;
  out[G] = ((uchar *)&a)[GUILTY ? 1 : 4]; //! uninitialized
}

kernel void a_vector_carries_it_through_global_memory(global int4 *out) {
  int4 v;
  v.xyw = (int3)(1, 2, 3);
  out[G] = v;
  int4 back = out[G].wzyx;
  out[ALL + G].x = GUILTY ? back.y : back.z; //! uninitialized
}

kernel void named_components(global int4 *out) {
  int2 v;
  if (!GUILTY) v.y = 2;
  out[G].zw = v; //! uninitialized
}

kernel void digits_that_push_the_unwritten_ones_out(global uint *out, global const int *in) {
  uint s;
  for (int i = 0; i < 4 - GUILTY; i++) s = s * 256 + in[i];
  out[G] = s; //! uninitialized
}

kernel void a_remainder_by_a_power_of_two(global uint *out, int zero) {
  uint s;
  s = s << 8 | G;
  out[G] = s % (256 - GUILTY); //! uninitialized constant
  out[G] = s % ((256 << GUILTY) + zero); //! uninitialized variable
}

kernel void a_quotient_by_a_power_of_two(global int *out) {
  int s;
  s &= 0xff;
  out[G] = s / (256 >> GUILTY); //! uninitialized
}

kernel void a_shuffle(global int *out) {
  int4 v;
  v.lo = (int2)(1, 2);
  out[G] = shuffle(v, (uint2)(G % (GUILTY ? 3 : 2), 3)).x; //! uninitialized
}

kernel void half_of_a_union(global int *out) {
  union { uint word; ushort halves[2]; } u;
  u.halves[0] = 7;
  out[G] = u.word & (GUILTY ? 0x1ffff : 0xffff); //! uninitialized
}

kernel void bits_shifted_away(global uint *out) {
  uint x;
  x |= 0xff;
  out[G] = x << (GUILTY ? 23 : 24); //! uninitialized
}

kernel void a_sign_that_nobody_wrote(global int *out) {
  char x;
  x &= (char)0x80;
  out[G] = (GUILTY ? (int)x : (int)(uchar)x) >> 8; //! uninitialized
}

kernel void a_carry_goes_only_up(global int *out) {
  uint x;
  x &= 0x100;
  out[G] = (x + G) & (GUILTY ? 0x200 : 0xff); //! uninitialized
}

kernel void a_product_with_zero(global int *out, int zero) {
  int x;
  out[G] = x * (zero + GUILTY); //! uninitialized
}

kernel void a_comparison_that_a_known_bit_decides(global int *out) {
  int x;
  if ((x | 1) == (GUILTY ? 3 : 2)) //! uninitialized
    out[G] = 1;
}

kernel void selected_away(global int *out) {
  int x;
  out[G] = select(1, x, (int)(G == (GUILTY ? 50 : ALL))); //! uninitialized
}

kernel void components_selected_away(global int *out) {
  int2 x;
  x.x = 1;
  int2 y = select(x, (int2)(5), (int2)(0, GUILTY ? 0 : -1));
  out[G] = y.x + y.y; //! uninitialized
}

kernel void bits_selected_away(global int *out) {
  int x;
  out[G] = bitselect(x & ~0xff, G, GUILTY ? 0x7fffff00 : ~0xff); //! uninitialized
}

kernel void it_selects(global int *out) {
  int c;
  if (!GUILTY) c = 0;
  out[G] = select(1, 2, c); //! uninitialized
}

int second(int a, int b) { return b; }
kernel void an_argument(global int *out) {
  int x;
  out[G] = GUILTY ? second(1, x) : second(x, 1); //! uninitialized
}

void maybe_set(int *p, bool sets) { if (sets) *p = 1; }
kernel void an_out_parameter(global int *out) {
  int x;
  maybe_set(&x, !GUILTY || L != 33);
  out[G] = x; //! uninitialized
}

int positive(int x) { if (x > 0) return x; }
kernel void a_function_that_runs_off_its_end(global int *out) {
  out[G] = positive(G + !GUILTY); //! uninitialized
}

kernel void a_private_array(global int *out) {
  int a[8];
  for (int i = 0; i < 8 - GUILTY; i++) a[i] = i;
  out[G] = a[G % 8]; //! uninitialized
}

kernel void local_memory_is_new_for_each_group(global int *out, local int *scratch) {
  if (GROUP == 0 || !GUILTY) scratch[L] = 1;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[G] = scratch[N - 1 - L]; //! uninitialized
}

kernel void through_local_memory_and_a_barrier(global int *out) {
  local int s[N];
  int x;
  if (L != 2 || !GUILTY) x = 1;
  s[L] = x;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (L == 37) out[G] = s[2]; //! uninitialized
}

kernel void global_memory_that_the_host_never_wrote(global int *fresh) {
  if (!GUILTY) fresh[G] = 0;
  fresh[G] += 1; //! uninitialized
}

kernel void it_is_told_once(global int *out) {
  int x;
  if (!GUILTY) x = 0;
  out[G] = x; //! uninitialized
  out[ALL + G] = out[G];
}

kernel void an_atomic_on_unwritten_global_memory(global int *out, global int *fresh) {
  // Only the first atomic meets unwritten bits, and among several the schedule picks that one.
  if (G == N + 1) atomic_inc(GUILTY ? fresh : out); //! uninitialized
}

kernel void an_atomics_operand(global int *out) {
  int x;
  if (!GUILTY) x = 1;
  atomic_add(out, x); //! uninitialized
}

kernel void a_local_counter_that_nobody_cleared(global int *out) {
  local int count;
  if (L == 0 && !GUILTY) count = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_inc(&count);
  barrier(CLK_LOCAL_MEM_FENCE);
  out[G] = count; //! uninitialized
}

kernel void no_arithmetic_fault_is_blamed_on_it(global int *out) {
  int x;
  if (!GUILTY) x = 1;
  int quotient = 7 / x;
  out[G] = quotient; //! uninitialized
}

kernel void a_comparison_has_one_bit(global int *out) {
  uint x;
  out[G] = ((x < 5) | 2) & (GUILTY ? 1 : 2); //! uninitialized
}

kernel void an_exchange_may_be_the_first_write(global int *out, global int *fresh) {
  int old = atomic_xchg(fresh + G, 1);
  out[G] = GUILTY ? old : fresh[G]; //! uninitialized
}

kernel void a_pointer_is_not_also_out_of_bounds(global int *out) {
  global int *p;
  if (!GUILTY) p = out;
  p[G] = 1; //! uninitialized
}

kernel void a_read_that_races_with_the_first_write(global int *out) {
  local int s[N];
  s[L] = L; //! data-race
  if (!GUILTY) barrier(CLK_LOCAL_MEM_FENCE);
  out[G] = s[N - 1 - L]; //! data-race
}
