// Generic pointers. Each kernel runs in groups of 8.

typedef struct { int *to; int step; } Cursor;
typedef struct { char tag; float4 wide; short last[3]; } Record;

int *pick(int which, int *a, int *b, int *c) {
    if (which == 0) return a;
    if (which == 1) return b;
    return c;
}

void advance(Cursor *cursor) {
    *cursor->to += cursor->step;
    cursor->to++;
}

int space(const int *p) { return (to_global(p) != 0) + 2 * (to_local(p) != 0) + 4 * (to_private(p) != 0); }

int sum(const int *first, const int *end) {
    int total = 0;
    for (const int *p = first; p != end; p++) total += *p;
    return total + 1000 * (end - first);
}

kernel void one_helper_for_each_space(global long *out, global const int *in) {
    local int tile[8];
    int own[3] = {X, 2, 3};
    tile[LID] = X;
    barrier(CLK_LOCAL_MEM_FENCE);
    ROW[0] = sum(in, in + LID);
    ROW[1] = sum(tile, tile + LID);
    ROW[2] = sum(own, own + LID % 4);
    ROW[3] = space(in) * 100 + space(tile) * 10 + space(own);
    ROW[4] = space(0);
}

kernel void through_structs(global long *out, global const int *in) {
    local int tile[8][2];
    int own[2] = {5, 6};
    global int *shared = (global int *)(ROW + 8);
    tile[LID][0] = 7, tile[LID][1] = 8;
    Cursor cursor = {pick(X % 3, shared, tile[LID], own), X}, copy = cursor;
    advance(&copy);
    advance(&copy);
    ROW[0] = own[0] * 1000 + own[1];
    ROW[1] = tile[LID][0] * 1000 + tile[LID][1];
    ROW[2] = copy.to - cursor.to;
    ROW[3] = space(cursor.to);
}

kernel void through_numbers(global long *out, global const int *in) {
    local int tile[16];
    int own[2] = {X, -X};
    tile[LID] = 3 * X, tile[LID + 8] = 4 * X;
    struct { ulong address; } held = {(ulong)pick(X % 3, (int *)in + LID, tile + LID, own)};
    ROW[0] = *(int *)(held.address + (X % 3 == 1 ? 32 : 4));
    ROW[1] = held.address % sizeof(int);
    ROW[2] = space((int *)held.address);
    ROW[3] = *(local int *)(ulong)(tile + LID);
}

kernel void through_shared_memory(global long *out, global const int *in) {
    local int tile[8];
    const int *local pointers[8];
    tile[LID] = 1000 + X;
    pointers[LID] = X % 2 ? (const int *)(tile + LID) : (const int *)(in + GID);
    barrier(CLK_LOCAL_MEM_FENCE);
    const int *next = pointers[(LID + 1) % 8];
    ROW[0] = *next;
    ROW[1] = to_local(next) ? *(local const int *)next : -*(global const int *)next;
}

kernel void pointers_to_pointers(global long *out, global const int *in) {
    local int tile[8];
    int *local slots[8];
    int own = 1, *mine = 0;
    tile[LID] = 2;
    int **holder = X % 2 ? (int **)&mine : (int **)(slots + LID);
    *holder = X % 3 ? (int *)&own : (int *)(tile + LID);
    **holder += X;
    ROW[0] = own;
    ROW[1] = tile[LID];
    ROW[2] = mine == 0;
}

kernel void null_and_swaps(global long *out, global const int *in) {
    local int ping[8], pong[8];
    int own = 0, *maybe = 0, *from = ping, *to = pong;
    if (X % 2) maybe = ping + LID;
    ping[LID] = X;
    ROW[0] = maybe ? *maybe : -1;
    for (int round = 0; round < 3; round++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        to[LID] = from[(LID + 1) % 8] + round;
        int *old = from;
        from = to, to = old;
    }
    int *last = X % 3 ? from + LID : (int *)&own;
    ROW[1] = *last;
    ROW[2] = last == &own;
}

kernel void wider_accesses(global long *out, global const int *in) {
    local Record tile[8];
    Record own;
    Record *record = X % 3 == 0 ? (Record *)&own : X % 3 == 1 ? (Record *)(tile + LID) : (Record *)(ROW + 16);
    record->tag = X;
    record->wide = (float4)(X, 1.5f, 2, 3);
    record->wide.z = fract(2.25f, (float *)&record->wide);
    vstore3((short3)(1, 2, X), 0, record->last);
    vstore_half(0.5f * X, 1, (half *)record->last);
    Record copy = *record;
    ROW[0] = copy.tag + copy.last[2];
    ROW[1] = 4 * (copy.wide.x + copy.wide.y + copy.wide.z) + 2 * vload_half(1, (half *)record->last);
    for (int at = 16; at < 22; at++) ROW[at] = 0;
}

void count(atomic_int *counter, atomic_float *total, int x) {
    atomic_fetch_add_explicit(counter, x, memory_order_acq_rel, memory_scope_work_group);
    atomic_fetch_add_explicit(total, 0.5f * x, memory_order_relaxed, memory_scope_work_group);
}

kernel void atomics_in_two_spaces(global long *out, global const int *in) {
    local atomic_int near;
    local atomic_float near_total;
    global long *first = ROW - 64 * LID;
    if (LID == 0) atomic_init(&near, 0), atomic_init(&near_total, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    count(X % 2 ? (atomic_int *)&near : (atomic_int *)(first + 8),
          X % 3 ? (atomic_float *)&near_total : (atomic_float *)(first + 9), X);
    barrier(CLK_LOCAL_MEM_FENCE);
    ROW[0] = atomic_load(&near);
    ROW[1] = 2 * atomic_load(&near_total);
}
