// Accesses that lie in their object, and are wrong all the same.

typedef struct { int before, a[2], after; } Four;
kernel void into_the_next_member(global Four *out) {
  out[G].a[G % (2 + GUILTY)] = 1; //! out-of-bounds
}

kernel void into_the_member_before(global int *out) {
  Four four = {0};
  out[G] = four.a[-GUILTY]; //! out-of-bounds
}

kernel void what_it_loads_is_no_second_fault(global int *out) {
  Four four;
  four.a[0] = four.a[1] = 0;
  out[G] = four.a[G % 2 + GUILTY]; //! out-of-bounds
}

int total(global const int *p, int count) {
  int sum = 0;
  while (count--) sum += *p++; //! out-of-bounds
  return sum;
}
kernel void a_pointer_keeps_its_member(global int *out, global const Four *in) {
  out[G] = total(in[G].a, 2 + (GUILTY && G == 100));
}

kernel void a_vector_across_two_members(global int2 *out, global const Four *in) {
  out[G] = vload2(0, in[G].a + GUILTY); //! out-of-bounds
}

kernel void an_atomic_on_the_next_member(global Four *out) {
  atomic_inc(&out->a[1 + GUILTY]); //! out-of-bounds
}

kernel void a_copy_into_the_next_member(global const int *in, local Four *scratch) {
  event_t e = async_work_group_copy(scratch->a, in, 2 + GUILTY, 0); //! out-of-bounds
  wait_group_events(1, &e);
}

typedef struct { int rows[2][3], count, tail[1]; } Table;
kernel void rows_run_on_within_their_array(global int *out, global const Table *in) {
  out[G] = in->rows[0][G % (6 + GUILTY)]; //! out-of-bounds
}

kernel void a_last_member_runs_on(global int *out, global const Table *in) {
  out[G] = in->tail[G - GUILTY]; //! out-of-bounds
}

typedef struct { Four fours[2]; int spare[4]; } Nest;
kernel void an_outer_index(global int *out, global const Nest *in) {
  out[G] = in->fours[G % (2 + GUILTY)].a[1]; //! out-of-bounds
}

kernel void casts_lead_back_to_the_struct(global int *out, global const Four *in) {
  global const char *bytes = (global const char *)in[G].a;
  out[G] = bytes[9] + ((global const Four *)(in[G].a - 1))->after;
  out[G] += ((global const int *)&in[G].a)[2];
}

kernel void a_union_has_no_next_member(global int *out) {
  union { int few[2]; int all[4]; } u = {.all = {1, 2, 3, 4}};
  out[G] = u.few[G % 4];
}

kernel void an_index_that_wraps(global int *out, int zero) {
  out[G + ((long)(GUILTY + zero) << 62)] = 1; //! out-of-bounds
}

kernel void a_loaded_index_that_wraps(global long *out, global const int *in) {
  out[in[G] + ((ulong)(GUILTY && in[G] == 7) << 61)] = 1; //! out-of-bounds
}

kernel void two_steps_that_wrap_together(global char *out, int zero) {
  ulong half_way = (ulong)(GUILTY + zero) << 63;
  (out + G + half_way)[half_way] = 1; //! out-of-bounds
}

kernel void a_wrapped_pointer_that_is_not_used(global int *out, int zero) {
  global int *p = out + (G % 2 ? LONG_MAX / 2 + 1 + zero : G);
  if (G % 2 == 0 || GUILTY && G == 1) *(p + G % 2) = 1; //! out-of-bounds
}

kernel void a_negative_size_t_does_not_wrap(global int *out, int zero) {
  (out + 1 + G)[(size_t)(zero - 1)] = 1;
}

kernel void a_variable_of_the_iteration_before(global int *out, int zero) {
  int outer = 0, *p = &outer;
  for (int i = 0; i < 3 + zero; i++) {
    int x = i;
    if (!GUILTY) p = &x;
    out[G] = *p; //! use-after-free
    p = &x;
  }
}

kernel void in_a_loop_that_is_unrolled(global int *out) {
  int *p;
  for (int i = 0; i < 2; i++) {
    int x;
    if (i == 1 && GUILTY) out[G] = *p; //! use-after-free
    p = &x;
  }
}

kernel void an_inner_loop_keeps_it_alive(global int *out, int zero) {
  int *kept[2];
  for (int i = 0; i < 2 + zero; i++) {
    int x = i;
    if (i == 0 || !GUILTY) kept[G % 2] = &x;
    for (int j = 0; j < G % 3; j++) out[G] += *kept[G % 2]; //! use-after-free
  }
}

int *again(int *earlier, global int *out) {
  int own = 1;
  if (earlier) *out = *earlier; //! use-after-free
  return GUILTY ? &own : 0;
}
kernel void a_variable_of_the_call_before(global int *out, int zero) {
  int *p = 0;
  for (int i = 0; i < 2 + zero; i++) p = again(p, out + G);
}

typedef struct { int *p; } Holder;
typedef struct { int count; global int *p; } View;
kernel void a_pointer_keeps_its_object_in_private_memory(global int *out, global int *in) {
  View views[2] = {{0, in - 5000}, {0, out + 5000}};
  View copy = views[G % 2];
  if (G % 2 == 0) out[G] = copy.p[5000 - GUILTY]; //! out-of-bounds
}

kernel void a_promoted_struct_keeps_a_private_array(global int *out) {
  int a[4] = {1, 2, 3, 4};
  Holder holder = {a - 1};
  out[G] = holder.p[4 + GUILTY]; //! out-of-bounds
}

kernel void even_where_it_lands_in_a_neighbour(global int *out) {
  int a[4] = {0}, b[4] = {0};
  int *both[2] = {a, GUILTY ? a + (b - a) : b};
  out[G] = *both[G % 2]; //! out-of-bounds
}

typedef struct { View views[40]; } Views;
int first_of(Views all, int at) { return all.views[at].p[1 - GUILTY]; } //! out-of-bounds
kernel void also_in_a_large_struct(global int *out, global int *in) {
  Views all;
  all.views[L].p = in - 1;
  out[G] = first_of(all, L);
}

kernel void also_behind_a_pointer(global int *out, global int *in) {
  global int *x = in - 3, *y = in - 3;
  global int **chosen = G % 2 ? &x : &y;
  *chosen += 1;
  out[G] = (*chosen)[2 - GUILTY]; //! out-of-bounds
}

kernel void a_pointer_that_was_written_as_a_number(global int *out, global int *in) {
  union { global int *p; ulong bits; } u[2];
  u[G % 2].p = out;
  u[G % 2].bits = (ulong)in;
  out[G] = u[G % 2].p[LENGTH - 1 + GUILTY]; //! out-of-bounds
}

kernel void a_member_is_kept_in_private_memory(global int *out, global Four *in) {
  View views[2] = {{0, in[0].a}, {0, in[1].a}};
  out[G] = views[G % 2].p[1 + GUILTY]; //! out-of-bounds
}

typedef struct { int length; uchar bytes[4]; } Text;
typedef struct { Text text; union { int words[2]; char raw[4]; }; int after; Text last; } Outer;
kernel void an_inner_last_member_ends_with_its_struct(global int *out, global const Outer *in) {
  out[G] = in->text.bytes[G % (4 + GUILTY)]; //! out-of-bounds struct
  out[G] = in->raw[G % (8 + GUILTY)]; //! out-of-bounds union
  out[G] = in->last.bytes[G];
}

typedef struct { struct { int length, data[0]; } header; int storage[4]; } Packet;
kernel void an_inner_flexible_member_runs_on(global int *out, global const Packet *in) {
  out[G] = in->header.data[G % 4];
}

typedef struct { char name[4]; int id; } Named;
kernel void bytes_stay_in_their_member(global int *out, global const Named *in) {
  out[G] = ((global const uchar *)in->name)[G % (4 + GUILTY)]; //! out-of-bounds
}

#define CONTAINER(p, T, at) ((global const T *)((global const char *)(p) - (at)))
kernel void a_member_leads_back_to_its_container(global int *out, global const Outer *in) {
  out[G] = ((global const Outer *)&in->text)->after;
  out[G] = CONTAINER(in->text.bytes, Outer, 4)->after;
  out[G] = CONTAINER(in->raw, Outer, 8)->after;
}

kernel void a_memcpy_stays_in_its_member(global Four *out) {
  Named named = {0};
  __builtin_memcpy(out[G].a + GUILTY, &named, sizeof named); //! out-of-bounds
}

constant int table[2] = {1, 2};
constant int *constant outside[2] = {table - 1, table + 3};
kernel void a_constant_pointer_may_start_outside(global int *out, int zero) {
  out[G] = outside[zero][1 - GUILTY]; //! out-of-bounds before
  out[G] = outside[zero + 1][GUILTY - 2]; //! out-of-bounds after
}

kernel void a_round_trip_through_a_number(global int *out, global int *in, int zero) {
  int a[2] = {1, 2};
  ulong own = (ulong)(a - 1) + zero, shared = (ulong)(in - 1);
  out[G] = ((int *)own)[1 - GUILTY]; //! out-of-bounds private
  out[G] = ((global int *)shared)[1 - GUILTY]; //! out-of-bounds global
}

kernel void a_memcpy_keeps_a_pointer_whole(global int *out, global int *in) {
  global int *p = in - 3, *q;
  View from[2] = {{0, p}, {0, p}}, to[2];
  __builtin_memcpy(&q, &p, sizeof p);
  __builtin_memcpy(to, from, sizeof to);
  out[G] = q[3 - GUILTY]; //! out-of-bounds pointer
  out[G] = to[G % 2].p[3 - GUILTY]; //! out-of-bounds struct
}
