kernel void a_sum(global int *out) {
  out[G] = INT_MAX - ALL + 1 + GUILTY + G; //! signed-overflow
}

kernel void a_difference_of_longs(global long *out) {
  out[G] = LONG_MIN + ALL - 1 - GUILTY - G; //! signed-overflow
}

kernel void a_product_of_longs(global long *out, int zero) {
  out[G] = (0x100000000L + zero) * (GUILTY ? 0x80000000L : -0x80000000L); //! signed-overflow
}

kernel void a_negation(global int *out) {
  int x = INT_MIN + !GUILTY + G;
  out[G] = -x; //! signed-overflow
}

kernel void an_increment(global int *out, int zero) {
  int x = INT_MAX - !GUILTY + zero;
  x++; //! signed-overflow
  out[G] = x;
}

kernel void one_component_of_a_product(global int4 *out, int zero) {
  int4 v = (int4)(1, 2, 46340 + GUILTY + zero, 3);
  out[G] = v * v; //! signed-overflow
}

kernel void the_least_over_minus_one(global int *out) {
  out[G] = (INT_MIN + !GUILTY + G) / (G - 1 - 2 * (G > 0) * G); //! signed-overflow
}

kernel void the_least_modulo_minus_one(global long *out, int zero) {
  out[G] = (LONG_MIN + !GUILTY + G) % (zero - 1); //! signed-overflow
}

kernel void an_unused_result(int zero) {
  int x = INT_MAX + (zero + GUILTY); //! signed-overflow
}

kernel void only_where_the_branch_is_taken(global int *out) {
  if (G < 2 + GUILTY) out[G] = G * 0x40000000; //! signed-overflow
}

kernel void these_never_overflow(global int *out, int zero) {
  int most = INT_MAX + zero;
  short narrow = most;
  narrow += 32767;
  out[G] = most;
  atomic_add(out + G, most);
  out[G] ^= (most << 3) ^ narrow ^ ((uint)most * 9u) ^ add_sat(most, most) ^ hadd(most, most);
  out[G] ^= abs(-most - 1) ^ abs_diff(most, -most) ^ mad_sat(most, most, most);
  out[G] ^= mad_hi(most, most, most) ^ rhadd(most, most) ^ sub_sat(-most, most);
}

kernel void a_division(global int *out) {
  if (GUILTY || G != 60) out[G] = 7 / (G - 60); //! divide-by-zero
}

kernel void one_component_of_a_remainder(global uchar4 *out, int zero) {
  out[G] = (uchar4)(9) % (uchar4)(1, 2, zero + !GUILTY, 3); //! divide-by-zero
}

kernel void floats_may_be_divided_by_zero(global float *out, int zero) {
  out[G] = G / (float)zero;
}

kernel void the_edge_of_int(global int *out, int zero) {
  out[G] = (int)(zero + (GUILTY ? 0x1p31f : -0x1p31f)); //! invalid-conversion
}

kernel void the_edge_of_ulong(global ulong *out, int zero) {
  out[G] = (ulong)(zero + (GUILTY ? 0x1p64 : 0x1.fffffffffffffp63)); //! invalid-conversion
}

kernel void just_below_zero(global uint *out, int zero) {
  out[G] = (uint)(zero - (GUILTY ? 1.0f : 0.99f)); //! invalid-conversion
}

kernel void rounded_out_of_range(global uchar *out, int zero) {
  float x = zero + 255.5f;
  out[G] = GUILTY ? convert_uchar_rte(x) : convert_uchar_rtn(x); //! invalid-conversion
}

kernel void a_nan(global int2 *out, int zero) {
  float2 x = (float2)(1, zero / (float)zero);
  out[G] = GUILTY ? convert_int2(x) : convert_int2_sat(x); //! invalid-conversion
}
