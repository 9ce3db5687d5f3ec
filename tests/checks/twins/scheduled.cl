// The schedule decides which work-items have these faults, but not where the faults are.

#define FENCE mem_fence(CLK_GLOBAL_MEM_FENCE)
// Whoever takes the last of the groups' tickets.
#define IS_LAST (atomic_inc(out) == ALL / N - 1)
// Another group's word if guilty, and otherwise the group's own.
#define THEIRS (1 + (GROUP + GUILTY) % (ALL / N))

kernel void a_hand_off(global int *out) {
  if (L != 0) return;
  out[1 + GROUP] = 42; //! data-race hand-off
  FENCE;
  if (IS_LAST) out[8] = out[THEIRS]; //! data-race hand-off
}

kernel void a_hand_off_to_a_whole_group(global int *out) {
  local int is_last;
  if (L == 0) out[1 + GROUP] = 42; //! data-race hand-off
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (L == 1) is_last = IS_LAST;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (is_last) out[8 + L] = out[THEIRS]; //! data-race hand-off
}

kernel void a_fence_that_a_barrier_passes_on(global int *out) {
  if (L == 0) out[1 + GROUP] = 42; //! data-race hand-off
  FENCE;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (L == 1 && IS_LAST && GUILTY) out[8] = out[THEIRS]; //! data-race hand-off
}

kernel void a_hand_off_of_a_copy(global int *out, local int *scratch) {
  scratch[L] = 42;
  barrier(CLK_LOCAL_MEM_FENCE);
  event_t e = async_work_group_copy(out + 1 + GROUP, scratch, 1, 0); //! data-race hand-off
  wait_group_events(1, &e);
  FENCE;
  if (L == 0 && IS_LAST) out[8] = out[THEIRS]; //! data-race hand-off
}

kernel void a_copy_that_is_still_under_way(global int *out, local int *scratch) {
  scratch[L] = 42;
  barrier(CLK_LOCAL_MEM_FENCE);
  event_t e = async_work_group_copy(out + 1 + GROUP, scratch, 1, 0); //! data-race
  FENCE;
  bool is_last = L == 0 && IS_LAST;
  wait_group_events(1, &e);
  if (is_last) out[8] = out[THEIRS]; //! data-race
}

kernel void no_fence(global int *out) {
  if (L != 0) return;
  out[1 + GROUP] = 42; //! data-race
  if (IS_LAST) out[8] = out[THEIRS]; //! data-race
}

kernel void a_fence_that_never_runs(global int *out, int zero) {
  if (L != 0) return;
  out[1 + GROUP] = 42; //! data-race
  if (zero) FENCE;
  if (IS_LAST) out[8] = out[THEIRS]; //! data-race
}

kernel void a_fence_on_local_memory(global int *out) {
  if (L != 0) return;
  out[1 + GROUP] = 42; //! data-race
  mem_fence(CLK_LOCAL_MEM_FENCE);
  if (IS_LAST) out[8] = out[THEIRS]; //! data-race
}

kernel void a_ticket_that_nobody_looks_at(global int *out) {
  if (L != 0) return;
  out[1 + GROUP] = 42; //! data-race
  FENCE;
  atomic_inc(out);
  out[8 + GROUP] = out[THEIRS]; //! data-race
}

kernel void a_hand_off_excuses_no_unwritten_value(global int *out, global int *fresh) {
  if (L != 0) return;
  int2 pair;
  pair.x = 1;
  ((global int2 *)fresh)[1 + GROUP] = pair; //! data-race hand-off
  FENCE;
  if (IS_LAST) out[8] = fresh[2 * THEIRS + GUILTY]; //! data-race hand-off; uninitialized
}

kernel void no_hand_off_within_a_group(global int *out) {
  if (G >= 2) return;
  out[1 + G] = 42; //! data-race
  FENCE;
  if (atomic_inc(out) == 1) {
    if (!GUILTY) read_mem_fence(CLK_GLOBAL_MEM_FENCE);
    out[8] = out[2 - G]; //! data-race
  }
}

kernel void a_lock_for_a_group_or_for_all(global int *out) {
  global int *lock = out + (GUILTY ? 0 : 2 * GROUP);
  while (atomic_cmpxchg(lock, 0, 1)) {}
  FENCE;
  lock[1] += 1; //! data-race hand-off
  FENCE;
  atomic_xchg(lock, 0);
}

kernel void a_lock_in_local_memory(global int *out) {
  local int lock, count;
  if (L == 0) lock = count = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  while (atomic_cmpxchg(&lock, 0, 1)) {}
  mem_fence(CLK_LOCAL_MEM_FENCE);
  count += 1; //! data-race
  mem_fence(GUILTY ? CLK_GLOBAL_MEM_FENCE : CLK_LOCAL_MEM_FENCE);
  atomic_xchg(&lock, 0);
}

kernel void float_add_by_compare_and_swap(global uint *out) {
  uint old, seen = GUILTY ? *out : *(volatile global uint *)out; //! data-race
  do {
    old = seen;
    seen = atomic_cmpxchg(out, old, as_uint(as_float(old) + 1.0f)); //! data-race
  } while (seen != old);
}

kernel void a_race_before_a_time_out(global int *out, volatile global int *in) {
  out[GUILTY ? 0 : G] = G; //! data-race
  barrier(CLK_GLOBAL_MEM_FENCE);
  while (in[!GUILTY] == 0) {} //! timeout
}

kernel void a_race_in_the_round_of_a_time_out(global int *out, volatile global int *in) {
  out[GUILTY ? 0 : G] = G; //! data-race
  while (G == N - 1 && in[!GUILTY] == 0) {} //! timeout
}

kernel void a_raced_component_excuses_no_other(global int *out) {
  local int s[4];
  if (L == 0) s[3] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (L == 1) s[0] = 1; //! data-race
  if (!GUILTY) barrier(CLK_LOCAL_MEM_FENCE);
  int4 v = vload4(0, s); //! data-race
  out[G] = GUILTY ? v.z : v.w; //! uninitialized
}

kernel void one_groups_race_excuses_no_other_group(global int *out) {
  local int s;
  if (L == 1 && (GROUP == 0 || !GUILTY)) s = 1; //! data-race
  if (!GUILTY) barrier(CLK_LOCAL_MEM_FENCE);
  int v = s; //! data-race
  out[G] = v; //! uninitialized
}

kernel void a_later_race_excuses_no_earlier_read(global int *out) {
  local int s;
  for (int round = !GUILTY; round < 2; round++) {
    if (L == 1 && round == 1) s = 1; //! data-race
    if (!GUILTY) barrier(CLK_LOCAL_MEM_FENCE);
    int v = s; //! data-race
    out[G] = v; //! uninitialized
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
