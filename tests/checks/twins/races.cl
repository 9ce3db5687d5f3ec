kernel void neighbours_in_lock_step(global int *out) {
  local int s[N];
  s[L] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  s[L] = L; //! data-race
  if (!GUILTY) barrier(CLK_LOCAL_MEM_FENCE);
  out[G] = s[L ^ 1]; //! data-race
}

kernel void read_before_a_neighbours_write(global int *out) {
  int v = out[G ^ 1]; //! data-race
  if (!GUILTY) barrier(CLK_GLOBAL_MEM_FENCE);
  out[G] = v + 1; //! data-race
}

kernel void two_components_of_one_store(global int *out) {
  out[GUILTY && G == 5 ? 4 : G] = G; //! data-race
}

kernel void bytes_of_one_word(global uchar *out) {
  out[G] = 1; //! data-race
  if (G == 2) out[GUILTY ? 3 : 2] = 2; //! data-race
}

kernel void a_word_over_a_neighbours_byte(global int *out) {
  local uchar s[N] __attribute__((aligned(4)));
  s[L] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  s[L] = L; //! data-race
  if (L == 4) out[G] = GUILTY ? *(local ushort *)(s + 4) : s[4]; //! data-race
}

kernel void vectors_that_overlap_by_a_component(global int *out) {
  vstore4((int4)(G), 0, out + G * (GUILTY ? 3 : 4)); //! data-race
}

kernel void the_fourth_component_is_not_touched(global int *out) {
  if (G == 0) vstore3((int3)(1), 0, out); //! data-race
  if (G == 1) out[GUILTY ? 2 : 3] = 2; //! data-race
}

kernel void components_of_one_vector(global int4 *out) {
  if (G == 0) out[0].xz = (int2)(1, 2); //! data-race
  if (G == 1 && GUILTY) out[0].z = 3; //! data-race
  if (G == 2) out[0].yw = (int2)(4, 5);
}

kernel void a_global_fence_for_local_memory(global int *out) {
  local int s[N];
  s[L] = L; //! data-race
  barrier(GUILTY ? CLK_GLOBAL_MEM_FENCE : CLK_LOCAL_MEM_FENCE);
  if (L == 1) out[G] = s[0]; //! data-race
}

kernel void a_barrier_whose_flags_are_data(global int *out, int zero) {
  out[G] = 1; //! data-race
  barrier(GUILTY ? zero : zero + CLK_GLOBAL_MEM_FENCE);
  out[G ^ 1] = 2; //! data-race
}

kernel void a_fence_is_no_barrier(global int *out) {
  out[G] = 1; //! data-race
  mem_fence(CLK_GLOBAL_MEM_FENCE);
  if (!GUILTY) barrier(CLK_GLOBAL_MEM_FENCE);
  out[ALL + G] = out[G ^ 1]; //! data-race
}

kernel void a_barrier_does_not_order_groups(global int *out) {
  out[G] = 1; //! data-race
  barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
  out[ALL + G] = out[GUILTY ? (G + N) % ALL : G ^ 1]; //! data-race
}

kernel void an_early_read_of_another_group(global int *out) {
  if (GROUP == 0) out[1 + L] = out[0]; //! data-race
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (G == (GUILTY ? ALL - 1 : N - 1)) out[0] = 1; //! data-race
}

kernel void a_write_after_many_reads(global int *out) {
  local int s;
  if (L == 0) s = 1;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[G] = s; //! data-race
  if (!GUILTY) barrier(CLK_LOCAL_MEM_FENCE);
  if (L == N - 1) s = 2; //! data-race
}

kernel void the_next_iteration(global int *out, local int *scratch) {
  for (int i = 0; i < 3; i++) {
    scratch[L] = i; //! data-race
    barrier(CLK_LOCAL_MEM_FENCE);
    out[G] += scratch[N - 1 - L]; //! data-race
    if (!GUILTY) barrier(CLK_LOCAL_MEM_FENCE);
  }
}

kernel void an_atomic_and_a_plain_read(global int *out) {
  atomic_inc(out); //! data-race
  if (G == 7) out[1] = GUILTY ? out[0] : atomic_or(out, 0); //! data-race
}

kernel void an_atomic_and_a_plain_write(global int *out) {
  local int count;
  if (L == 0) count = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&count, 0); //! data-race
  if (!GUILTY) barrier(CLK_LOCAL_MEM_FENCE);
  if (L == 3) count = 0; //! data-race
}

kernel void ones_own_atomic_is_ordered(global int *out) {
  out[G] = 1;
  atomic_add(out + G, 2);
  out[G] *= 3;
}

kernel void a_flag_that_all_set(global int *out) {
  if (GUILTY || G == 9) out[0] = 1; //! same-value-race
}

kernel void the_same_value_from_each_group(global int *out) {
  if (L == 0) out[GUILTY ? 0 : GROUP] = 7; //! same-value-race
}

kernel void one_value_differs(global int *out) {
  if (GUILTY || G == 0) out[0] = G == 77 ? 0x101 : 1; //! data-race
}

kernel void only_the_common_bytes_are_equal(global int *out) {
  if (G == 0) out[0] = 0x11223344; //! same-value-race
  if (G == 1) ((global uchar *)out)[GUILTY ? 2 : 4] = 0x22; //! same-value-race
}

kernel void storing_what_is_there_races_with_a_read(global int *out) {
  if (G == 0) out[0] = 0; //! data-race
  if (G == 1) out[1] = out[GUILTY ? 0 : 2]; //! data-race
}

kernel void aliased_arguments(global int *out, global const int *also_out) {
  int v = also_out[G + GUILTY]; //! data-race
  out[G] = v + 1; //! data-race
}

kernel void through_a_number(global int *out) {
  global int *p = (global int *)((size_t)out + 4 * (G + GUILTY));
  int v = *p; //! data-race
  out[G] = v + 1; //! data-race
}

void put(local int *s, int at, int value) {
  s[at] = value; //! data-race
}
kernel void in_a_helper(local int *scratch) {
  put(scratch, L, 1);
  put(scratch, L ^ GUILTY, 2);
}

typedef struct { int key; short low, high; } Pair;
kernel void a_whole_struct_and_a_field(global Pair *out) {
  Pair pair = {1, 2, 3};
  if (G == 0) out[0] = pair; //! data-race
  if (G == N) out[GUILTY ? 0 : 1].high = 4; //! data-race
}

kernel void two_readers_and_a_writer(global int *out) {
  if (G == 1) out[1] = out[0]; //! data-race first
  if (G == 2) out[2] = out[0]; //! data-race second
  if (G == 3 && GUILTY) out[0] = 1; //! data-race first; data-race second
}

kernel void one_of_several_writers_reads_back(global uchar *out, global const int *in) {
  if (G < (GUILTY ? 4 : 1)) out[in[G] / 4] = 1; //! same-value-race; data-race
  if (G == 0) out[64] = out[0]; //! data-race
}

kernel void a_read_of_ones_own_byte_after_others_stored_to_it(global uchar *out, global int *in) {
  out[G] = 1; //! same-value-race own
  if (GROUP == 0 && G < 5) out[GUILTY ? in[G] / 4 : G] = 1; //! same-value-race own; same-value-race; data-race
  if (G != 1) out[ALL + G] = out[G]; //! data-race
}

kernel void a_raced_read_of_unwritten_memory(global int *out, local int *scratch) {
  scratch[L] = L; //! data-race
  if (!GUILTY) barrier(CLK_LOCAL_MEM_FENCE);
  out[G] = scratch[N - 1 - L]; //! data-race
}

kernel void a_raced_read_of_a_later_groups_write(global int *out, global int *fresh) {
  if (GUILTY && G == 0) out[0] += fresh[0]; //! data-race
  if (G == ALL - 1) fresh[0] = 1; //! data-race
}

kernel void a_raced_atomic_on_unwritten_memory(global int *fresh) {
  if (G == N - 1) fresh[0] = 0; //! data-race
  if (!GUILTY) barrier(CLK_GLOBAL_MEM_FENCE);
  if (GROUP == 0) atomic_inc(fresh); //! data-race
}

kernel void an_unwritten_variable_beside_a_race(global int *out, local int *scratch) {
  int x;
  if (!GUILTY) x = 1;
  scratch[L] = L; //! data-race
  if (!GUILTY) barrier(CLK_LOCAL_MEM_FENCE);
  out[G] = scratch[N - 1 - L]; //! data-race
  out[ALL + G] = x; //! uninitialized
}

kernel void a_raced_place_also_reads_what_nobody_writes(global int *out, local int *scratch) {
  if (!GUILTY || L != 7) scratch[L] = L; //! data-race
  if (!GUILTY) barrier(CLK_LOCAL_MEM_FENCE);
  out[G] = scratch[N - 1 - L]; //! data-race; uninitialized
}

kernel void a_race_that_causes_a_divergence(global int *out) {
  local int go;
  if (L == 0) go = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (L == N - 1) go = 1; //! data-race
  if (!GUILTY) barrier(CLK_LOCAL_MEM_FENCE);
  if (go) //! data-race
    barrier(CLK_LOCAL_MEM_FENCE); //! barrier-divergence
}

kernel void a_race_that_follows_from_a_divergence(global int *out, local int *scratch) {
  scratch[L] = L;
  if (!GUILTY || L < 16) barrier(CLK_LOCAL_MEM_FENCE); //! barrier-divergence
  out[G] = scratch[N - 1 - L];
}

kernel void a_race_in_a_round_before_a_divergence(global int *out, local int *scratch) {
  scratch[GUILTY ? 0 : L] = L; //! data-race
  barrier(CLK_LOCAL_MEM_FENCE);
  if (!GUILTY || L < 16) barrier(CLK_LOCAL_MEM_FENCE); //! barrier-divergence
}

kernel void races_within_and_after_a_loop_that_diverges(global int *out, local int *scratch) {
  for (int i = 0; i < 2 + (GUILTY && L < 2); i++) {
    scratch[i == 2 ? 0 : L] = L; //! data-race
    barrier(CLK_LOCAL_MEM_FENCE); //! barrier-divergence
  }
  out[G] = scratch[0];
}

void note(local int *scratch, int at) {
  scratch[at] = L;
}
kernel void a_helper_before_and_beyond_a_missed_barrier(local int *scratch) {
  note(scratch, L);
  if (!GUILTY || L < 16) barrier(CLK_LOCAL_MEM_FENCE); //! barrier-divergence
  note(scratch, N - 1 - L);
}

kernel void groups_race_beyond_a_missed_barrier(global int *out) {
  if (!GUILTY || L < 16) barrier(CLK_GLOBAL_MEM_FENCE); //! barrier-divergence
  if (L == N - 1) out[GUILTY ? 0 : GROUP] = G; //! data-race
}
