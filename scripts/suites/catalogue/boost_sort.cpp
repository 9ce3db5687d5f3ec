// Sorts random numbers on the default device, by the algorithm that the argument names.
#define CL_TARGET_OPENCL_VERSION 120

#include <algorithm>
#include <boost/compute/algorithm/sort.hpp>
#include <boost/compute/container/vector.hpp>
#include <iostream>
#include <random>
#include <string>
#include <vector>

namespace compute = boost::compute;

int main(int argc, char **argv) {
    const std::string algorithm = argc > 1 ? argv[1] : "sort";
    std::vector<int> input(100003), output(input.size());
    std::generate(input.begin(), input.end(), std::mt19937(1));

    compute::command_queue queue = compute::system::default_queue();
    compute::vector<int> data(input.begin(), input.end(), queue);
    // On a CPU, `sort` never chooses the two that use local memory and barriers.
    if (algorithm == "radix-sort") {
        compute::detail::radix_sort(data.begin(), data.end(), queue);
    } else if (algorithm == "gpu-merge-sort") {
        compute::detail::merge_sort_on_gpu(data.begin(), data.end(), compute::less<int>(), queue);
    } else {
        compute::sort(data.begin(), data.end(), queue);
    }
    compute::copy(data.begin(), data.end(), output.begin(), queue);

    std::sort(input.begin(), input.end());
    std::cout << (output == input ? "equal to std::sort" : "WRONG") << std::endl;
    return output != input;
}
