// A float that is out of range for an integer is a fault once the result has an effect.
#define HUGE(zero) (G % 5 == 4 ? 1e20f : G + (zero))

kernel void it_is_selected_away(global int *out, int zero) {
  float x = HUGE(zero);
  int n = (int)x; //! invalid-conversion
  out[G] = x < 1e9f || GUILTY ? n : -1;
}

kernel void one_component_is_selected_away(global int4 *out, int zero) {
  float4 x = (float4)(1, HUGE(zero), 3, 4);
  int4 n = convert_int4(x) + 1; //! invalid-conversion
  out[G] = select(n, (int4)(0), x > (GUILTY ? 1e30f : 1e9f));
}

kernel void it_is_masked_away(global uint *out, int zero) {
  uint n = (uchar)HUGE(zero); //! invalid-conversion
  out[G] = n & (GUILTY ? 0x180 : 0x100);
}

kernel void it_decides_a_branch(global int *out, int zero) {
  int n = (int)HUGE(zero); //! invalid-conversion
  if ((GUILTY || G % 5 != 4) && n > 3) out[G] = 1;
}

kernel void it_decides_an_address(global int *out, global int *in, int zero) {
  uint n = (uint)HUGE(zero); //! invalid-conversion
  if (GUILTY || G % 5 != 4) out[G] = in[n % LENGTH];
}

kernel void it_is_a_divisor(int zero) {
  int n = (int)(1 + HUGE(zero)); //! invalid-conversion
  int unused = GUILTY ? 7 / n : n / 7;
}

kernel void it_is_printed(int zero) {
  long n = (long)HUGE(zero); //! invalid-conversion
  if (G == 3 + GUILTY) printf("%ld", n);
}

kernel void only_the_one_that_is_used(global int *out, int zero) {
  int first = (int)HUGE(zero); //! invalid-conversion
  int second = (int)(2 * HUGE(zero));
  out[G] = G % 5 != 4 ? second : GUILTY ? first : 0;
}

kernel void through_a_loop(global float *out, int zero) {
  int sum = 0;
  for (int i = 0; i < 3 + zero; i++) {
    if (i == 1 && !GUILTY) sum = 0;
    sum += (int)(i == 0 ? HUGE(zero) : 1.0f); //! invalid-conversion
  }
  out[G] = sum;
}

kernel void through_a_private_array(global int *out, int zero) {
  int a[4] = {0};
  a[G % 4] = (int)HUGE(zero); //! invalid-conversion
  out[G] = a[(G + !GUILTY) % 4];
}

kernel void through_local_memory(global int *out, local int *scratch, int zero) {
  scratch[L] = (int)HUGE(zero); //! invalid-conversion
  barrier(CLK_LOCAL_MEM_FENCE);
  out[G] = scratch[3 + GUILTY];
}

kernel void through_an_asynchronous_copy(global int *out, local int *scratch, int zero) {
  scratch[L] = (int)HUGE(zero); //! invalid-conversion
  barrier(CLK_LOCAL_MEM_FENCE);
  event_t e = async_work_group_copy(out + GROUP * N, scratch, 4 + GUILTY, 0);
  wait_group_events(1, &e);
}

kernel void it_is_given_to_an_atomic(global int *out, int zero) {
  local int total;
  if (L == 0) total = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  int n = (int)HUGE(zero); //! invalid-conversion
  if (GUILTY || G % 5 != 4) atomic_max(&total, n);
  barrier(CLK_LOCAL_MEM_FENCE);
  out[G] = total;
}

kernel void it_hides_no_unwritten_value(global int *out, int zero) {
  int unwritten, n = (int)HUGE(zero);
  if (GUILTY) out[G] = n + unwritten; //! uninitialized
}

kernel void a_division_by_zero_is_a_fault_though_selected_away(global int *out, int zero) {
  int quotient = 7 / (zero + !GUILTY); //! divide-by-zero
  out[G] = zero ? quotient : 0;
}

typedef struct { char small; int n, unused; } Partial;
kernel void unwritten_neighbours_are_no_second_fault(global Partial *out, int zero) {
  Partial s;
  s.n = (int)HUGE(zero); //! invalid-conversion
  if (GUILTY || G % 5 != 4) out[G] = s;
}

typedef struct { int words[100]; } Large;
kernel void nor_in_a_large_struct(global Large *out, int zero) {
  Large s;
  s.words[G % 100] = (int)HUGE(zero); //! invalid-conversion
  if (G == 3 + GUILTY) *out = s;
}
