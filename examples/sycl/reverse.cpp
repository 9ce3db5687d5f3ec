// Reverses an array through local memory, and lacks a barrier.
#include <sycl/sycl.hpp>

class Reverse;

int main() {
    constexpr size_t size = 64;
    sycl::queue queue;
    int *data = sycl::malloc_shared<int>(size, queue);
    for (size_t i = 0; i < size; i++)
        data[i] = i;

    queue.submit([&](sycl::handler &handler) {
        sycl::local_accessor<int> tile(size, handler);
        handler.parallel_for<Reverse>(sycl::nd_range<1>(size, size), [=](auto item) {
            size_t i = item.get_local_id(0);
            tile[i] = data[i];
            // sycl::group_barrier(item.get_group()) belongs here.
            data[i] = tile[size - 1 - i];
        });
    });
    queue.wait();
    sycl::free(data, queue);
}
