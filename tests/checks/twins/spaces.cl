int *pick(int which, int *first, int *second, int *third) {
  return which == 0 ? first : which == 1 ? second : third;
}

kernel void a_cast_to_the_wrong_space(global int *out, local int *scratch) {
  int own = 0, *p = pick(L % 3, out + G, scratch + L, &own);
  if (L % 3 == 1 || (GUILTY && L == 36))
    *(local int *)p = 1; //! invalid-conversion
}

kernel void it_is_a_fault_with_no_access(global int *out) {
  int own = 0, *p = pick(L % 2, out + G, &own, 0);
  if (L % 2 != GUILTY) return;
  global int *q = (global int *)p; //! invalid-conversion
}

kernel void null_has_every_space(global int *out, local int *scratch) {
  int *p = pick(GUILTY && L == 5, 0, scratch, 0);
  out[G] = (private int *)p == 0; //! invalid-conversion
}

kernel void the_wrong_space_gives_null(global int *out, local int *scratch) {
  local int *p = to_local(pick(L % 2, out + G, scratch + L, 0));
  if (GUILTY || p)
    *p = 1; //! out-of-bounds
}

kernel void a_generic_pointer_keeps_its_bounds(global int *out, local int *scratch) {
  int own[N - 1];
  pick(L % 3, scratch, out + GROUP * N, own)[GUILTY && L == 38 ? N - 1 : L % 3 == 2 ? 0 : L] = 1; //! out-of-bounds
}

kernel void and_its_life(global int *out) {
  int *p = out + G;
  {
    int own = 0;
    if (GUILTY && L % 2) p = &own;
  }
  *p = 1; //! use-after-free
}

kernel void and_its_races(global int *out, local int *scratch) {
  int own = 0;
  *pick(L % 3, out + G, scratch + (GUILTY ? 0 : L), &own) = L; //! data-race
}

kernel void a_barrier_names_the_space_that_it_leads_to(global int *out, local int *scratch) {
  int *row = pick(GUILTY && GROUP == 1, scratch, out + ALL, 0);
  row[L] = L; //! data-race
  barrier(CLK_LOCAL_MEM_FENCE);
  out[G] = row[L ^ 1]; //! data-race
}

kernel void only_a_store_to_global_memory_is_an_effect(global int *out, local int *scratch) {
  int own, unset;
  *pick(L % 2 + !GUILTY, out + G, scratch + L, &own) = unset; //! uninitialized
}

kernel void a_generic_pointer_in_local_memory(global int *out, local int *scratch) {
  int *local rows[N];
  rows[L] = pick(L % 2, out + LENGTH - ALL + G, scratch + L, 0);
  barrier(CLK_LOCAL_MEM_FENCE);
  rows[L ^ 1][GUILTY && L == N - 2] = 1; //! out-of-bounds
}

kernel void an_atomic_on_private_memory(global int *out) {
  int own = 0;
  atomic_fetch_add((atomic_int *)pick(GUILTY && L == 7, out, &own, 0), 1); //! invalid-argument
}

kernel void an_atomic_load_of_it(global int *out) {
  int own = 0;
  out[1 + G] = atomic_load((atomic_int *)pick(GUILTY, out, &own, 0)); //! invalid-argument
}

kernel void an_atomic_store_to_it(global int *out) {
  int own = 0;
  atomic_store((atomic_int *)pick(GUILTY, out, &own, 0), 1); //! invalid-argument
}

kernel void a_volatile_read_of_it_is_no_atomic(global int *out) {
  int own = 0;
  out[G] = ((volatile int *)&own)[GUILTY]; //! out-of-bounds
}

kernel void initialising_an_atomic_is_a_plain_store(global int *out) {
  local atomic_int count;
  if (L == 0) atomic_init(&count, 0); //! data-race
  if (!GUILTY) barrier(CLK_LOCAL_MEM_FENCE);
  atomic_fetch_add_explicit(&count, 1, memory_order_relaxed); //! data-race
}

kernel void a_float_atomic_on_unwritten_memory(global int *out, global int *fresh) {
  atomic_fetch_max((global atomic_float *)(GUILTY ? fresh : out) + G, 1.0f); //! uninitialized
}

kernel void a_misaligned_double_atomic(global int *out) {
  atomic_fetch_add((global atomic_double *)(out + 2 - GUILTY), 1.0); //! misaligned
}

global int row[ALL], next_row[ALL];

kernel void a_program_scope_variable_has_bounds(global int *out) {
  out[G] = row[G + GUILTY]; //! out-of-bounds
}

kernel void even_where_the_next_one_lies(global int *out) {
  next_row[G] = 1;
  row[GUILTY ? ALL + 4 + G : G] = 2; //! out-of-bounds
}

global int *global into_row = row + ALL - 1;

kernel void and_through_a_pointer_that_it_starts_with(global int *out) {
  out[G] = into_row[GUILTY]; //! out-of-bounds
}

kernel void a_static_variable_is_shared_by_all(global int *out) {
  static global int owners[3];
  if (L == 0) owners[GUILTY ? 0 : GROUP] = GROUP; //! data-race
}

kernel void it_can_hold_undefined_bits(global int *out) {
  static global int2 pairs[ALL];
  int2 pair;
  pair.x = 1;
  pairs[G] = pair;
  out[G] = GUILTY ? pairs[G].y : pairs[G].x; //! uninitialized
}

constant int table[4] = {1, 2, 3, 4};
constant int *global into_table = table;

kernel void a_constant_that_a_variable_points_to_is_read_only(global int *out) {
  global int *p = GUILTY ? (global int *)(ulong)into_table : out;
  if (G == 0) *p = 5; //! const-write
}

global const int fixed[2] = {2, 3};
global int unfixed[2] = {2, 3};

kernel void a_const_variable_is_read_only(global int *out) {
  global int *p = GUILTY ? (global int *)fixed : unfixed;
  if (G == 0) p[1] = 5; //! const-write
  out[G] = fixed[0];
}

kernel void a_private_pointer_passes_through_local_memory(global int *out) {
  int own = G;
  int *local pointers[N];
  pointers[L] = &own;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[G] = *pointers[GUILTY ? 0 : L]; //! out-of-bounds
}

kernel void a_private_pointer_passes_in_a_struct(global int *out) {
  int own[2] = {G, L};
  struct { int *to; long more[40]; } mine = {own + 1};
  local __typeof__(mine) all[N];
  all[L] = mine;
  barrier(CLK_LOCAL_MEM_FENCE);
  *all[GUILTY ? L ^ 1 : L].to = 7; //! out-of-bounds
  out[G] = own[1];
}

kernel void a_private_pointer_passes_through_a_shuffle(global int *out) {
  int own = G;
  ulong address = sub_group_shuffle((ulong)&own, get_sub_group_local_id() ^ GUILTY);
  out[G] = *(private int *)address; //! out-of-bounds
}

kernel void a_private_pointer_passes_through_a_broadcast(global int *out) {
  int own = G;
  local int common;
  if (L == 0) common = 1;
  barrier(CLK_LOCAL_MEM_FENCE);
  int *p = GUILTY ? (int *)&own : (int *)&common;
  out[G] = *(int *)work_group_broadcast((ulong)p, 0); //! out-of-bounds
}

kernel void a_local_argument_passes_through_global_memory(global int *out, local int *scratch) {
  global ulong *addresses = (global ulong *)(out + ALL);
  scratch[L] = G;
  addresses[G] = (ulong)(scratch + L);
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  local int *p = (local int *)addresses[G ^ 1];
  out[G] = p[GUILTY ? N : 0] + (p - scratch); //! out-of-bounds
}
