// Each kernel runs as one group of 8, on a buffer of 0 to 7. A comment names the finding of its line.
#include "include/sycl/library.h"

static uint next(const uint *data, size_t i) {
    return element(data, i + 1); // bounds: out-of-bounds
}

kernel void bounds(global uint *data) {
    if (next(data, get_global_id(0)) == 99) // the call of next
        data[0] = 0;
}

kernel void two_places(global uint *data) {
    uint first = element(data, 8); // two_places: out-of-bounds
    uint second = element(data, 100); // two_places: out-of-bounds
    data[get_global_id(0)] = first + second;
}

kernel void race(global uint *data) {
    local uint tile[8];
    size_t me = get_local_id(0);
    put(tile, me, data[me]); // race: data-race
    data[me] = element(tile, 7 - me); // race: data-race
}

kernel void divergence(global uint *data) {
    if (data[get_global_id(0)] < 4)
        meet(); // divergence: barrier-divergence
}

kernel void unwritten(global uint *data) {
    local uint tile[8];
    size_t me = get_local_id(0);
    if (me < 7)
        tile[me] = data[me];
    meet();
    put(data, me, tile[7 - me]); // unwritten: uninitialized
}

kernel void overflow(global int *data) {
    size_t me = get_global_id(0);
    data[me] = data[me] * 0x40000000; // overflow: signed-overflow
}

kernel void assertion(global uint *data) {
    assert(data[get_global_id(0)] != 5); // assertion: trap
}
