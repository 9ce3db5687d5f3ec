kernel void past_an_argument(global int *out, global int *in) {
  out[LENGTH - ALL + G + GUILTY] = in[G]; //! out-of-bounds
}

kernel void into_the_next_local_array(global int *out) {
  local int a[N], b[N];
  a[L] = 1;
  b[L] = 2;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[G] = a[GUILTY ? b - a + L : L]; //! out-of-bounds
}

kernel void into_the_next_private_array(global int *out) {
  int a[4] = {0}, b[4] = {0};
  a[GUILTY ? b - a : G % 4] = 1; //! out-of-bounds
  out[G] = a[0] + b[0];
}

constant int FIRST[2] = {1, 2}, SECOND[2] = {3, 4};
kernel void into_the_next_constant(global int *out) {
  out[G] = FIRST[G % (2 + GUILTY)] + SECOND[G % 2]; //! out-of-bounds
}

kernel void past_a_local_argument(local int *scratch) {
  scratch[L + GUILTY] = 1; //! out-of-bounds
}

kernel void one_component_past_the_end(global int *out, global const int *in) {
  out[G] = vload4(0, in + LENGTH - 4 + GUILTY).x; //! out-of-bounds
}

kernel void a_faulting_load_is_defined(global int *out, global int *fresh) {
  if (GUILTY) out[G] = fresh[-1]; //! out-of-bounds
}

kernel void out_of_bounds_is_not_also_misaligned(global int *out) {
  if (G == 0) *(global int *)((global char *)out - GUILTY) = 1; //! out-of-bounds
}

kernel void dropped_stores_do_not_race(global int *out) {
  out[GUILTY ? LENGTH : G] = G; //! out-of-bounds
}

kernel void a_null_pointer(global int *out) {
  global int *p = GUILTY && G == 3 ? 0 : out;
  p[G] = 1; //! out-of-bounds
}

kernel void a_pointer_out_of_its_block(global int *out) {
  int outer = 1, *p = &outer;
  {
    int inner = 2;
    if (GUILTY && G % 7 == 0) p = &inner;
    out[G] = *p;
  }
  out[G] = *p; //! use-after-free
}

kernel void a_pointer_out_of_a_macros_block(global int *out) {
  int outer = 1, *p = &outer;
  do { int inner[2] = {2, 3}; if (GUILTY) p = inner; } while (0);
  out[G] = *p; //! use-after-free
}

int *escape(int *given) {
  int own = 1;
  return GUILTY ? &own : given;
}
kernel void a_pointer_out_of_its_function(global int *out) {
  int x = 0;
  *escape(&x) = 2; //! use-after-free
  out[G] = x;
}

kernel void a_pointer_out_of_a_loop_that_was_left(global int *out) {
  int outer = 1, *p = &outer;
  for (int i = 0;; i++) {
    int inner = i;
    if (GUILTY) p = &inner;
    if (i == G % 3) break;
    out[G] = *p;
  }
  out[G] = *p; //! use-after-free
}

typedef struct { int *p; } Holder;
kernel void a_dangling_pointer_in_memory(global int *out) {
  int outer = 1;
  Holder holders[2] = {{&outer}, {&outer}};
  {
    int inner = 2;
    holders[1].p = &inner;
  }
  out[G] = *holders[GUILTY ? G % 2 : 0].p; //! use-after-free
}

kernel void a_word_at_an_odd_address(global int *out, global const char *in) {
  out[G] = *(global const int *)(in + 4 * G + (G == 41 && GUILTY)); //! misaligned
}

kernel void a_vector_store_to_local_memory(global int *out) {
  local int4 s[N + 1];
  *(local int4 *)((local int *)(s + L) + 2 * GUILTY) = 1; //! misaligned
}

kernel void a_private_word(global int *out) {
  int a[2] = {1, 2};
  out[G] = *(int *)((short *)a + (GUILTY ? 1 : 2)); //! misaligned
}

kernel void vload_needs_only_its_components_alignment(global int *out, global const char *in) {
  out[G] = vload4(0, (global const int *)(in + (GUILTY ? 2 : 4))).w; //! misaligned
}

typedef struct __attribute__((packed)) { char tag; int value; } Packed;
kernel void a_packed_member(global Packed *out) {
  out[G].value = G;
  if (GUILTY) *(global int *)((global char *)(out + G) + 1) = 1; //! misaligned
}

kernel void a_misaligned_atomic(global char *out) {
  atomic_inc((global int *)(out + (GUILTY ? 2 : 4))); //! misaligned
}

kernel void a_write_to_a_read_only_buffer(global int *out, global int *locked) {
  (GUILTY ? locked : out)[G] = locked[0]; //! const-write
}

kernel void a_write_to_a_constant_table(global int *out) {
  global int *p = GUILTY ? (global int *)(size_t)FIRST : out;
  if (G == 0) p[1] = 5; //! const-write
}
