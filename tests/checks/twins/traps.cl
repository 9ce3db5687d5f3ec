kernel void a_trap(global int *out) {
  if (G >= ALL - GUILTY) __builtin_trap(); //! trap
  out[G] = 1;
}

int checked(int x) {
  if (x < 0) __builtin_unreachable(); //! trap
  return x;
}
kernel void it_ends_the_work_item(global int *out) {
  out[checked(G - GUILTY)] = 1;
}

kernel void the_missed_barrier_is_no_second_fault(global int *out, local int *scratch) {
  if (GUILTY && L == 33) __builtin_trap(); //! trap
  scratch[L] = L;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[G] = scratch[33];
}

kernel void nor_is_the_missed_wait(global const int *in, local int *scratch) {
  event_t e = async_work_group_copy(scratch, in, N, 0);
  if (GUILTY && GROUP == 1) __builtin_trap(); //! trap
  wait_group_events(1, &e);
}

kernel void it_hides_no_other_divergence(global int *out) {
  if (GUILTY && L == 0) __builtin_trap(); //! trap
  if (GUILTY && L == 39) return;
  barrier(CLK_LOCAL_MEM_FENCE); //! barrier-divergence
}
