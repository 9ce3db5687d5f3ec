// Sub-groups have 16 work-items, so each group's third has 8.
#define LANE ((int)get_sub_group_local_id())
#define SUB ((int)get_sub_group_id())

kernel void a_work_group_fold_that_some_skip(global int *out) {
  if ((GUILTY ? L : GROUP) != 1)
    out[G] = work_group_scan_inclusive_add(L); //! barrier-divergence
}

kernel void a_work_group_vote_in_each_arm(global int *out) {
  if (GUILTY ? SUB : GROUP)
    out[G] = work_group_all(L); //! barrier-divergence
  else
    out[G] = work_group_any(L); //! barrier-divergence
}

kernel void a_sub_group_fold_that_some_skip(global int *out) {
  if ((GUILTY ? LANE : SUB) != 1)
    out[G] = sub_group_reduce_add(L); //! barrier-divergence
}

kernel void the_non_uniform_form_needs_only_the_active(global int *out) {
  if (LANE % 3) return;
  out[G] = GUILTY ? sub_group_reduce_max(L) : sub_group_non_uniform_reduce_max(L); //! barrier-divergence
}

kernel void one_more_iteration_of_a_sub_group_barrier(global int *out) {
  for (int i = 0; i < 2 + (GUILTY ? L == 35 : SUB); i++)
    sub_group_barrier(CLK_LOCAL_MEM_FENCE); //! barrier-divergence
}

kernel void a_sub_group_barrier_in_other_iterations(global int *out) {
  for (int i = 0; i < 2; i++)
    if (i == (GUILTY ? LANE : SUB) % 2)
      sub_group_barrier(CLK_LOCAL_MEM_FENCE); //! barrier-divergence
}

int total(int x) {
  return sub_group_reduce_add(x); //! barrier-divergence
}
kernel void one_fold_by_two_calls(global int *out) {
  if ((GUILTY ? LANE : SUB) % 2) out[G] = total(1);
  else out[G] = total(2);
}

kernel void work_items_meet_again_after_a_loop(global int *out) {
  int sum = 0;
  for (int i = 0; i < LANE; i++) {
    sum += sub_group_non_uniform_reduce_add(i);
    if (GUILTY && i == 14) return;
  }
  out[G] = sub_group_reduce_add(sum); //! barrier-divergence
}

kernel void what_a_missed_sub_group_barrier_explains(global int *out, local int *scratch) {
  scratch[L] = L;
  if (!GUILTY || LANE < 4)
    sub_group_barrier(CLK_LOCAL_MEM_FENCE); //! barrier-divergence
  out[G] = scratch[L ^ 4];
}

kernel void and_what_it_does_not(global int *out, local int *scratch) {
  scratch[GUILTY ? L / 2 : L] = L; //! data-race
  if (!GUILTY || LANE < 4)
    sub_group_barrier(CLK_LOCAL_MEM_FENCE); //! barrier-divergence
}

kernel void a_trap_explains_a_missed_collective(global int *out) {
  if (GUILTY && L == 19) __builtin_trap(); //! trap
  out[G] = sub_group_reduce_add(L);
}

kernel void a_broadcast_from_two_ids(global int *out) {
  out[G] = sub_group_broadcast(L, GUILTY ? LANE / 8 : SUB); //! invalid-argument
}

kernel void a_non_uniform_broadcast_from_two_ids(global int *out) {
  if (LANE < 6 + GUILTY)
    out[G] = sub_group_non_uniform_broadcast(L, LANE / 6); //! invalid-argument
}

kernel void a_work_group_broadcast_from_two_ids(global int *out) {
  out[G] = work_group_broadcast(L, GUILTY ? SUB : GROUP); //! invalid-argument
}

kernel void a_broadcast_from_beyond_a_short_sub_group(global int *out) {
  out[G] = sub_group_broadcast(L, 7 + GUILTY); //! invalid-argument
}

kernel void a_broadcast_from_beyond_the_work_group(global int *out) {
  out[G] = work_group_broadcast(L, N - 1 + GUILTY); //! invalid-argument
}

kernel void a_rotation_by_two_distances(global int *out) {
  out[G] = sub_group_clustered_rotate(L, GUILTY ? LANE / 8 : SUB, 4); //! invalid-argument
}

kernel void two_masks_for_an_inverse_ballot(global int *out) {
  uint4 mask = (uint4)(5, 0, 0, GUILTY ? LANE == 3 : SUB);
  out[G] = sub_group_inverse_ballot(mask); //! invalid-argument
}

kernel void a_fold_of_clusters_above_the_sub_group_size(global int *out) {
  out[G] = sub_group_clustered_reduce_add(L, 16 << GUILTY); //! invalid-argument
}

kernel void a_rotation_in_such_clusters(global int *out) {
  out[G] = sub_group_clustered_rotate(L, 1, GUILTY ? 32 : 8); //! invalid-argument
}

kernel void a_shuffle_from_an_inactive_work_item(global int *out) {
  if (LANE % 2 == 0)
    out[G] = sub_group_shuffle_xor(L, GUILTY ? 1 : 2); //! uninitialized
}

kernel void a_shuffle_from_beyond_a_short_sub_group(global int *out) {
  int above = sub_group_shuffle_down(L, 1);
  if (LANE + 1 < (GUILTY ? get_max_sub_group_size() : get_sub_group_size()))
    out[G] = above; //! uninitialized
}

kernel void a_shuffle_up_does_not_wrap(global int *out) {
  int below = sub_group_shuffle_up(L, 2);
  if (LANE >= 2 - GUILTY && below > 3) //! uninitialized
    out[G] = 1;
}

kernel void a_vector_from_an_inactive_work_item(global int *out) {
  if (LANE != 2)
    vstore2(sub_group_non_uniform_broadcast((int2)L, 1 + GUILTY), G, out); //! uninitialized
}

kernel void a_shuffle_copies_undefined_bits(global int *out, global int *fresh) {
  int x = LANE == 3 ? fresh[G] & 0xff00 : L;
  out[G] = sub_group_shuffle(x, 3) & (GUILTY ? 0x100 : 0xff); //! uninitialized
}

kernel void a_broadcast_takes_only_its_source(global int *out) {
  int x;
  if (L == 5) x = G;
  out[G] = work_group_broadcast(x, 5 + GUILTY); //! uninitialized
}

kernel void a_fold_computes_from_undefined_bits(global int *out, global int *fresh) {
  int sum = sub_group_scan_exclusive_add(LANE == 3 ? fresh[G] : L);
  if (LANE <= 3 + GUILTY)
    out[G] = sum; //! uninitialized
}

kernel void so_does_a_work_group_fold(global int *out, global int *fresh) {
  int most = work_group_scan_inclusive_max(L == 20 ? fresh[G] : L);
  if (L < 20 + GUILTY)
    out[G] = most; //! uninitialized
}

kernel void a_cluster_keeps_them_to_itself(global int *out, global int *fresh) {
  int sum = sub_group_clustered_reduce_add(LANE == 3 ? fresh[G] : L, 4 << GUILTY);
  if (LANE >= 4)
    out[G] = sum; //! uninitialized
}

kernel void an_undefined_vote_spoils_its_own_bit(global int *out, global int *fresh) {
  int vote = LANE == 3 ? fresh[G] : L;
  out[G] = sub_group_ballot(vote).x & (4 << GUILTY); //! uninitialized
}

kernel void an_undefined_id(global int *out, global int *fresh) {
  sub_group_shuffle(L, fresh[G] & GUILTY); //! uninitialized
}

kernel void an_undefined_id_is_not_also_unequal(global int *out, global int *fresh) {
  out[G] = sub_group_broadcast(L, GUILTY ? (fresh[G] + L) & 1 : 0); //! uninitialized
}

kernel void an_undefined_operand_that_must_be_uniform(global int *out, global int *fresh) {
  sub_group_inverse_ballot((uint4)(fresh[G] & GUILTY)); //! uninitialized
}

kernel void a_conversion_out_of_range_stays_to_blame(global int *out) {
  int x = (int)(LANE == 3 ? 1e20f : 1.0f); //! invalid-conversion
  out[G] = sub_group_shuffle(x, 2 + GUILTY);
}

kernel void an_empty_ballot_has_no_lowest_bit(global int *out) {
  uint4 votes = sub_group_ballot(L == 19);
  uint first = sub_group_ballot_find_lsb(votes); //! invalid-argument
  if (GUILTY || votes.x)
    out[G] = first;
}

kernel void a_bitfield_past_the_end(global int *out) {
  int field = bitfield_extract_signed(G, L, 4); //! invalid-argument
  if (L <= 28 + GUILTY)
    out[G] = field;
}

kernel void lock_step_orders_nothing(global int *out, local int *scratch) {
  volatile local int *row = scratch;
  row[L] = L; //! data-race
  if (!GUILTY) sub_group_barrier(CLK_LOCAL_MEM_FENCE);
  out[G] = row[L ^ 1]; //! data-race
}

kernel void a_barrier_orders_global_memory_within_its_scope(global int *out, local int *scratch) {
  scratch[L] = L;
  out[G] = G; //! data-race
  work_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, memory_scope_sub_group);
  out[ALL + G] = scratch[0] + out[G - (GUILTY ? L : LANE)]; //! data-race
}

kernel void nor_does_a_sub_group_collective(global int *out, local int *scratch) {
  scratch[L] = L; //! data-race
  int all = sub_group_all(1);
  out[G] = scratch[L ^ (GUILTY & all)]; //! data-race
}

kernel void nor_does_a_work_group_collective(global int *out, local int *scratch) {
  scratch[L] = L; //! data-race
  int last = work_group_reduce_max(L);
  if (!GUILTY) barrier(CLK_LOCAL_MEM_FENCE);
  out[G] = scratch[last]; //! data-race
}

kernel void a_sub_group_barrier_orders_only_its_sub_group(global int *out, local int *scratch) {
  scratch[L] = L; //! data-race
  sub_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_work_group);
  out[G] = scratch[GUILTY ? (L + 1) % N : L ^ 1]; //! data-race
}

kernel void and_only_the_memory_that_it_names(global int *out) {
  out[G] = L; //! data-race
  sub_group_barrier(GUILTY ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE);
  out[ALL + G] = out[GROUP * N + (L ^ 1)]; //! data-race
}

kernel void a_round_needs_a_barrier_on_each_side(global int *out, local int *scratch) {
  int x = L;
  for (int i = 0; i <= SUB; i++) {
    scratch[L] = x; //! data-race
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    x += scratch[L ^ 1]; //! data-race
    if (!GUILTY) sub_group_barrier(CLK_LOCAL_MEM_FENCE);
  }
}

kernel void a_counter_of_sub_group_scope(global int *out) {
  global atomic_int *counter = (global atomic_int *)out + 3 * GROUP + (GUILTY ? 0 : SUB);
  atomic_fetch_add_explicit(counter, 1, memory_order_relaxed, memory_scope_sub_group); //! data-race
}
