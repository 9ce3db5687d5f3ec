// A matrix times a vector in shared USM, a work-group for each row.
#include <iostream>
#include <sycl/sycl.hpp>

class Gemv;

int main() {
    constexpr size_t rows = 96, columns = 300, group_size = 64;
    sycl::queue queue;
    float *a = sycl::malloc_shared<float>(rows * columns, queue);
    float *x = sycl::malloc_shared<float>(columns, queue);
    float *y = sycl::malloc_shared<float>(rows, queue);
    // Small integers, so that every order of summing gives the same floats.
    for (size_t i = 0; i < rows * columns; i++)
        a[i] = int(i % 7) - 3;
    for (size_t i = 0; i < columns; i++)
        x[i] = int(i % 5) - 2;

    sycl::nd_range<1> range(rows * group_size, group_size);
    queue.parallel_for<Gemv>(range, [=](sycl::nd_item<1> item) {
        size_t row = item.get_group(0);
        float sum = 0;
        for (size_t column = item.get_local_id(0); column < columns; column += group_size)
            sum += a[row * columns + column] * x[column];
        sum = sycl::reduce_over_group(item.get_group(), sum, sycl::plus<>());
        if (item.get_group().leader())
            y[row] = sum;
    });
    queue.wait();

    size_t wrong = 0;
    for (size_t row = 0; row < rows; row++) {
        float sum = 0;
        for (size_t column = 0; column < columns; column++)
            sum += a[row * columns + column] * x[column];
        wrong += y[row] != sum;
    }
    std::cout << wrong << " of " << rows << " rows are wrong\n";
    for (float *array : {a, x, y})
        sycl::free(array, queue);
    return wrong != 0;
}
