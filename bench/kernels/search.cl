kernel void search(global int *out, global const int *sorted, global const int *keys, int count) {
    int key = keys[get_global_id(0)], low = 0, high = count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (sorted[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    out[get_global_id(0)] = low;
}
