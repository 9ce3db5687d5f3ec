kernel void one_more_iteration(global int *out) {
  for (int i = 0; i < 2 + (GUILTY ? L == 35 : GROUP); i++)
    barrier(CLK_LOCAL_MEM_FENCE); //! barrier-divergence
}

kernel void a_barrier_in_each_arm(global int *out) {
  if (GUILTY ? L < 32 : GROUP < 1)
    barrier(CLK_LOCAL_MEM_FENCE); //! barrier-divergence
  else
    barrier(CLK_LOCAL_MEM_FENCE); //! barrier-divergence
}

void meet(void) {
  barrier(CLK_LOCAL_MEM_FENCE); //! barrier-divergence
}
kernel void one_barrier_by_two_calls(global int *out) {
  if ((GUILTY ? L : GROUP) % 2) meet();
  else meet();
}

kernel void a_copy_that_some_skip(global const int *in, local int *scratch) {
  event_t e = 0;
  if (!GUILTY || L == 0)
    e = async_work_group_copy(scratch, in, N, 0); //! barrier-divergence
  if (!GUILTY) wait_group_events(1, &e);
}

kernel void a_copy_with_unequal_arguments(global const int *in, local int *scratch) {
  int from = GUILTY ? L == 39 : GROUP;
  event_t e = async_work_group_copy(scratch, in + from, N, 0); //! barrier-divergence
  wait_group_events(1, &e);
}

kernel void a_wait_that_some_skip(global const int *in, local int *scratch) {
  event_t e = async_work_group_copy(scratch, in, N, 0);
  if (!GUILTY || L > 0) wait_group_events(1, &e); //! barrier-divergence
}

kernel void a_copy_that_nobody_waits_for(global const int *in, local int *scratch) {
  event_t e = async_work_group_copy(scratch, in, N, 0); //! unawaited-copy
  if (!GUILTY || GROUP != 1) wait_group_events(1, &e);
}

kernel void the_second_of_two_events(global const int *in, local int *scratch) {
  event_t e[2];
  e[0] = async_work_group_copy(scratch, in, 8, 0);
  e[1] = async_work_group_copy(scratch + 8, in, 8, 0); //! unawaited-copy
  wait_group_events(2 - GUILTY, e);
}

kernel void one_event_for_two_copies(global const int *in, local int *scratch) {
  event_t none = 0;
  event_t e = async_work_group_copy(scratch, in, 8, 0); //! unawaited-copy
  if (GUILTY) e = none;
  e = async_work_group_copy(scratch + 8, in, 8, e);
  wait_group_events(1, &e);
}

kernel void a_read_before_the_wait(global int *out, global const int *in, local int *scratch) {
  event_t e = async_work_group_copy(scratch, in, N, 0); //! data-race
  barrier(CLK_LOCAL_MEM_FENCE);
  if (GUILTY && L == 0) out[G] = scratch[0]; //! data-race
  wait_group_events(1, &e);
  out[G] = scratch[N - 1 - L];
}

kernel void a_copy_of_what_was_just_written(global int *out, local int *scratch) {
  scratch[L] = L; //! data-race
  if (!GUILTY) barrier(CLK_LOCAL_MEM_FENCE);
  event_t e = async_work_group_copy(out + GROUP * N, scratch, N, 0); //! data-race
  wait_group_events(1, &e);
  scratch[L] = out[G ^ 1];
}

kernel void a_wait_is_no_barrier(global int *out, global const int *in, local int *scratch) {
  out[G] = 1; //! data-race
  event_t e = async_work_group_copy(scratch, in, N, 0);
  wait_group_events(1, &e);
  out[G ^ GUILTY] = 2; //! data-race
}

kernel void two_copies_at_once(global const int *in, local int *scratch) {
  event_t e = async_work_group_copy(scratch, in, 8, 0); //! data-race
  e = async_work_group_copy(scratch + 8 - GUILTY, in + 100, 8, e); //! data-race
  wait_group_events(1, &e);
}

kernel void strided_copies_of_two_groups(global int *out, local int *scratch) {
  scratch[L] = G;
  barrier(CLK_LOCAL_MEM_FENCE);
  event_t e = async_work_group_strided_copy(out + GROUP, scratch, N, 3 - GUILTY, 0); //! data-race
  wait_group_events(1, &e);
}

kernel void a_copy_past_the_end(global const int *in, local int *scratch) {
  event_t e = async_work_group_copy(scratch, in, N + GUILTY, 0); //! out-of-bounds
  wait_group_events(1, &e);
}

kernel void a_copy_carries_unwritten_bits(global int *out, global int *fresh, local int *scratch) {
  if (L != 6 || !GUILTY) fresh[G] = 1;
  barrier(CLK_GLOBAL_MEM_FENCE);
  event_t e = async_work_group_copy(scratch, fresh + GROUP * N, N, 0);
  wait_group_events(1, &e);
  out[G] = scratch[L]; //! uninitialized
}

void fence(int flags) {
  barrier(flags); //! barrier-divergence
}
kernel void flags_that_differ(global int *out) {
  fence((GUILTY ? L == 38 : GROUP == 1) ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE);
}

kernel void flags_that_nobody_wrote(global int *out) {
  int flags;
  if (!GUILTY) flags = CLK_LOCAL_MEM_FENCE;
  barrier(flags); //! uninitialized
}

kernel void a_stride_of_zero(global const int *in, local int *scratch, int zero) {
  event_t e = async_work_group_strided_copy(scratch, in, N, zero + !GUILTY, 0); //! invalid-argument
  wait_group_events(1, &e);
}
