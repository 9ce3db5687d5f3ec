// What the kernels share: arrays in either kind of memory, inputs, the clock and the check.
#pragma once
#include <chrono>
#include <cmath>
#include <cstdio>
#include <random>
#include <stdexcept>
#include <string>
#include <sycl/sycl.hpp>
#include <vector>

// A matrix behind a pointer, indexed as an accessor of two dimensions is.
template <typename T> struct Rows {
    T *data;
    size_t width;
    T *operator[](size_t row) const { return data + row * width; }
};

// An array in device USM. Kernels capture its pointer.
template <typename T, int Dimensions = 1> class Usm {
  public:
    Usm(sycl::queue &queue, const std::vector<T> &values, sycl::range<Dimensions> shape)
        : queue(queue), shape(shape), data(sycl::malloc_device<T>(shape.size(), queue)) {
        queue.copy(values.data(), data, shape.size()).wait();
    }
    Usm(const Usm &) = delete;
    ~Usm() { sycl::free(data, queue); }

    auto reader(sycl::handler &) { return view<const T>(); }
    auto writer(sycl::handler &) { return view<T>(); }
    std::vector<T> values() {
        std::vector<T> values(shape.size());
        queue.copy(data, values.data(), shape.size()).wait();
        return values;
    }

  private:
    template <typename Element> auto view() {
        if constexpr (Dimensions == 1)
            return static_cast<Element *>(data);
        else
            return Rows<Element>{data, shape[1]};
    }
    sycl::queue queue;
    sycl::range<Dimensions> shape;
    T *data;
};

// An array in a buffer. Kernels capture an accessor.
template <typename T, int Dimensions = 1> class Buffer {
  public:
    Buffer(sycl::queue &queue, const std::vector<T> &values, sycl::range<Dimensions> shape)
        : buffer(shape) {
        // Copied now, so that the first launch does not pay for it.
        queue.submit([&](sycl::handler &h) {
            h.copy(values.data(), sycl::accessor(buffer, h, sycl::write_only, sycl::no_init));
        });
        queue.wait();
    }

    auto reader(sycl::handler &h) { return sycl::accessor(buffer, h, sycl::read_only); }
    auto writer(sycl::handler &h) { return sycl::accessor(buffer, h, sycl::read_write); }
    std::vector<T> values() {
        sycl::host_accessor all(buffer, sycl::read_only);
        return {all.begin(), all.end()};
    }

  private:
    sycl::buffer<T, Dimensions> buffer;
};

template <typename T> std::vector<T> zeros(size_t count) { return std::vector<T>(count); }

// Uniform in [low, high), and the same in every run.
template <typename T> std::vector<T> uniform(size_t count, double low, double high) {
    static std::mt19937 bits;
    std::vector<T> values(count);
    for (T &value : values)
        value = T(low + (high - low) * (bits() * 0x1p-32));
    return values;
}

// Throws unless each value is within `tolerance` of `expected(index)`, but for `spared` of them.
template <typename T, typename Expected>
void check(const std::vector<T> &values, double tolerance, Expected expected, size_t spared = 0) {
    for (size_t i = 0; i < values.size(); i++) {
        double got = values[i], right = expected(i);
        if (!(std::abs(got - right) <= tolerance) && spared-- == 0)
            throw std::runtime_error("element " + std::to_string(i) + " is " + std::to_string(got) +
                                     ", and should be " + std::to_string(right));
    }
}

struct Bench {
    sycl::queue queue;
    int launches;
    bool small;

    int size(int if_large, int if_small) const { return small ? if_small : if_large; }

    // Submits the command group once and then `launches` times more, and prints each one's
    // milliseconds on a line.
    template <typename CommandGroup> void time(CommandGroup group) {
        for (int launch = 0; launch <= launches; launch++) {
            auto start = std::chrono::steady_clock::now();
            queue.submit(group).wait_and_throw();
            auto end = std::chrono::steady_clock::now();
            std::printf("%.4f\n", std::chrono::duration<double, std::milli>(end - start).count());
        }
    }
};
