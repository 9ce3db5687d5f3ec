// The kernels of bench/kernels in SYCL, at the sizes of bench/large and bench/small. Each is a
// template over its kind of memory, and checks its result against the host's.
//
//   kernels NAME usm|accessor LAUNCHES [small]
#include "harness.hpp"
#include <map>
#include <numeric>

using std::vector;
using sycl::handler, sycl::id, sycl::local_accessor, sycl::nd_item, sycl::nd_range, sycl::range;

#define KERNEL(name) template <template <typename, int = 1> class Array> void name(Bench &bench)

float normal_cdf(float x) {
    float t = 1.0f / (1.0f + 0.2316419f * sycl::fabs(x));
    float series = -1.821255978f + t * 1.330274429f;
    series = t * (0.31938153f + t * (-0.356563782f + t * (1.781477937f + t * series)));
    float tail = 0.39894228f * sycl::exp(-0.5f * x * x) * series;
    return x > 0.0f ? 1.0f - tail : tail;
}

float price(float spot, float strike, float years, float rate, float volatility) {
    float spread = volatility * sycl::sqrt(years);
    float d1 =
        (sycl::log(spot / strike) + (rate + 0.5f * volatility * volatility) * years) / spread;
    return spot * normal_cdf(d1) - strike * sycl::exp(-rate * years) * normal_cdf(d1 - spread);
}

KERNEL(black_scholes) {
    size_t n = bench.size(1048576, 65536);
    float rate = 0.02f, volatility = 0.3f;
    auto s = uniform<float>(n, 5, 30), k = uniform<float>(n, 1, 100);
    auto t = uniform<float>(n, 0.25, 10);
    Array<float> calls(bench.queue, zeros<float>(n), n), spots(bench.queue, s, n);
    Array<float> strikes(bench.queue, k, n), terms(bench.queue, t, n);
    bench.time([&](handler &h) {
        auto call = calls.writer(h);
        auto spot = spots.reader(h), strike = strikes.reader(h), years = terms.reader(h);
        h.parallel_for(
            n, [=](id<1> i) { call[i] = price(spot[i], strike[i], years[i], rate, volatility); });
    });
    check(calls.values(), 1e-3,
          [&](size_t i) { return price(s[i], k[i], t[i], rate, volatility); });
}

KERNEL(five_ops) {
    size_t n = bench.size(2097152, 131072);
    auto a = uniform<float>(n, -50, 50), b = uniform<float>(n, -2, 2);
    Array<float> outs(bench.queue, zeros<float>(n), n), xs(bench.queue, a, n),
        ys(bench.queue, b, n);
    bench.time([&](handler &h) {
        auto out = outs.writer(h);
        auto x = xs.reader(h), y = ys.reader(h);
        h.parallel_for(n, [=](id<1> i) {
            float wave = sycl::copysign(sycl::cospi(x[i]), y[i]);
            out[i] = sycl::fmin(sycl::fmax(wave, -0.75f), sycl::ceil(y[i]));
        });
    });
    check(outs.values(), 1e-4, [&](size_t i) {
        double wave = std::copysign(std::cos(M_PI * a[i]), b[i]);
        return std::fmin(std::fmax(wave, -0.75), std::ceil(b[i]));
    });
}

void check_product(const vector<float> &c, const vector<float> &a, const vector<float> &b, int n) {
    vector<double> product(n * n);
    for (int row = 0; row < n; row++)
        for (int k = 0; k < n; k++)
            for (int column = 0; column < n; column++)
                product[row * n + column] += double(a[row * n + k]) * b[k * n + column];
    check(c, 1e-3, [&](size_t i) { return product[i]; });
}

KERNEL(gemm_naive) {
    int n = bench.size(416, 64);
    range<2> shape(n, n);
    auto left = uniform<float>(n * n, -1, 1), right = uniform<float>(n * n, -1, 1);
    Array<float, 2> cs(bench.queue, zeros<float>(n * n), shape);
    Array<float, 2> as(bench.queue, left, shape), bs(bench.queue, right, shape);
    bench.time([&](handler &h) {
        auto c = cs.writer(h);
        auto a = as.reader(h), b = bs.reader(h);
        h.parallel_for(nd_range<2>(shape, {4, 32}), [=](nd_item<2> item) {
            size_t row = item.get_global_id(0), column = item.get_global_id(1);
            float sum = 0;
            for (int k = 0; k < n; k++)
                sum += a[row][k] * b[k][column];
            c[row][column] = sum;
        });
    });
    check_product(cs.values(), left, right, n);
}

KERNEL(gemm_tiled) {
    constexpr int tile = 16;
    int n = bench.size(416, 64);
    range<2> shape(n, n), tile_shape(tile, tile);
    auto left = uniform<float>(n * n, -1, 1), right = uniform<float>(n * n, -1, 1);
    Array<float, 2> cs(bench.queue, zeros<float>(n * n), shape);
    Array<float, 2> as(bench.queue, left, shape), bs(bench.queue, right, shape);
    bench.time([&](handler &h) {
        auto c = cs.writer(h);
        auto a = as.reader(h), b = bs.reader(h);
        local_accessor<float, 2> a_tile(tile_shape, h), b_tile(tile_shape, h);
        h.parallel_for(nd_range<2>(shape, tile_shape), [=](nd_item<2> item) {
            size_t y = item.get_local_id(0), x = item.get_local_id(1);
            size_t row = item.get_global_id(0), column = item.get_global_id(1);
            float sum = 0;
            for (int t = 0; t < n; t += tile) {
                a_tile[y][x] = a[row][t + x];
                b_tile[y][x] = b[t + y][column];
                sycl::group_barrier(item.get_group());
                for (int k = 0; k < tile; k++)
                    sum += a_tile[y][k] * b_tile[k][x];
                sycl::group_barrier(item.get_group());
            }
            c[row][column] = sum;
        });
    });
    check_product(cs.values(), left, right, n);
}

KERNEL(gemv) {
    int n = bench.size(3008, 576);
    auto matrix = uniform<float>(n * n, -1, 1), factors = uniform<float>(n, -1, 1);
    Array<float> ys(bench.queue, zeros<float>(n), n), xs(bench.queue, factors, n);
    Array<float, 2> as(bench.queue, matrix, range<2>(n, n));
    bench.time([&](handler &h) {
        auto y = ys.writer(h);
        auto a = as.reader(h);
        auto x = xs.reader(h);
        h.parallel_for(nd_range<1>(n, 64), [=](nd_item<1> item) {
            size_t row = item.get_global_id(0);
            float sum = 0;
            for (int column = 0; column < n; column++)
                sum += a[row][column] * x[column];
            y[row] = sum;
        });
    });
    check(ys.values(), 1e-2, [&](size_t row) {
        return std::inner_product(factors.begin(), factors.end(), &matrix[row * n], 0.0);
    });
}

uint32_t scramble(uint32_t h, int rounds) {
    for (int round = 0; round < rounds; round++) {
        h = (h ^ (h >> 15)) * 0x2c1b3c6du;
        h = (h << 13 | h >> 19) + round;
    }
    return h;
}

KERNEL(hash) {
    size_t n = bench.size(524288, 8192);
    int rounds = 48;
    auto keys = uniform<uint32_t>(n, 0, 0x1p32);
    Array<uint32_t> outs(bench.queue, zeros<uint32_t>(n), n), ins(bench.queue, keys, n);
    bench.time([&](handler &h) {
        auto out = outs.writer(h);
        auto in = ins.reader(h);
        h.parallel_for(n, [=](id<1> i) { out[i] = scramble(in[i], rounds); });
    });
    check(outs.values(), 0, [&](size_t i) { return scramble(keys[i], rounds); });
}

template <sycl::memory_scope Scope, sycl::access::address_space Space>
using Counter = sycl::atomic_ref<uint32_t, sycl::memory_order::relaxed, Scope, Space>;

KERNEL(histogram) {
    using Scope = sycl::memory_scope;
    using Space = sycl::access::address_space;
    size_t n = bench.size(262144, 8192);
    int each = 24;
    auto text = uniform<uint8_t>(n * each, 0, 256);
    Array<uint32_t> totals(bench.queue, zeros<uint32_t>(256), 256);
    Array<uint8_t> input(bench.queue, text, text.size());
    bench.time([&](handler &h) {
        auto bins = totals.writer(h);
        auto bytes = input.reader(h);
        local_accessor<uint32_t> ours(256, h);
        h.parallel_for(nd_range<1>(n, 256), [=](nd_item<1> item) {
            size_t me = item.get_local_id(0);
            ours[me] = 0;
            sycl::group_barrier(item.get_group());
            for (int k = 0; k < each; k++) {
                uint8_t byte = bytes[k * item.get_global_range(0) + item.get_global_id(0)];
                Counter<Scope::work_group, Space::local_space>(ours[byte]).fetch_add(1);
            }
            sycl::group_barrier(item.get_group());
            Counter<Scope::device, Space::global_space>(bins[me]).fetch_add(ours[me]);
        });
    });
    vector<uint32_t> counts(256);
    for (uint8_t byte : text)
        counts[byte] += 1 + bench.launches;
    check(totals.values(), 0, [&](size_t i) { return counts[i]; });
}

int escape(int x, int y, int width, int limit) {
    float cr = 3.0f * x / width - 2.0f, ci = 3.0f * y / width - 1.5f;
    float re = 0, im = 0;
    int n = 0;
    while (n < limit && re * re + im * im <= 4.0f) {
        float next = re * re - im * im + cr;
        im = 2.0f * re * im + ci;
        re = next;
        n++;
    }
    return n;
}

KERNEL(mandelbrot) {
    int n = bench.size(512, 64), limit = 256;
    range<2> shape(n, n);
    Array<int, 2> image(bench.queue, zeros<int>(n * n), shape);
    bench.time([&](handler &h) {
        auto steps = image.writer(h);
        h.parallel_for(nd_range<2>(shape, {4, 32}), [=](nd_item<2> item) {
            size_t y = item.get_global_id(0), x = item.get_global_id(1);
            steps[y][x] = escape(x, y, n, limit);
        });
    });
    // At the set's edge, one rounding changes the count.
    check(image.values(), 0, [&](size_t i) { return escape(i % n, i / n, n, limit); }, n * n / 200);
}

KERNEL(nbody) {
    using sycl::float3, sycl::float4;
    int n = bench.size(3072, 320);
    auto p = uniform<float>(4 * n, 0, 1);
    vector<float4> start;
    for (int i = 0; i < 4 * n; i += 4)
        start.emplace_back(p[i], p[i + 1], p[i + 2], p[i + 3]);
    Array<float4> forces(bench.queue, zeros<float4>(n), n), bodies(bench.queue, start, n);
    bench.time([&](handler &h) {
        auto force = forces.writer(h);
        auto body = bodies.reader(h);
        h.parallel_for(nd_range<1>(n, 64), [=](nd_item<1> item) {
            float4 me = body[item.get_global_id(0)];
            float3 sum(0);
            for (int j = 0; j < n; j++) {
                float4 other = body[j];
                float3 d(other.x() - me.x(), other.y() - me.y(), other.z() - me.z());
                float inverse = 1.0f / sycl::sqrt(sycl::dot(d, d) + 0.01f);
                sum += d * (other.w() * inverse * inverse * inverse);
            }
            force[item.get_global_id(0)] = float4(sum, 0.0f);
        });
    });
    vector<float> components;
    for (float4 force : forces.values())
        components.insert(components.end(), {force.x(), force.y(), force.z()});
    check(components, 0.1, [&](size_t i) {
        size_t me = i / 3 * 4, axis = i % 3;
        double sum = 0;
        for (int j = 0; j < 4 * n; j += 4) {
            double d[] = {p[j] - p[me], p[j + 1] - p[me + 1], p[j + 2] - p[me + 2]};
            double square = d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + 0.01;
            sum += d[axis] * p[j + 3] / (square * std::sqrt(square));
        }
        return sum;
    });
}

KERNEL(reduce) {
    size_t n = bench.size(4194304, 32768), groups = n / 256;
    auto terms = uniform<float>(n, -1, 1);
    Array<float> totals(bench.queue, zeros<float>(groups), groups), ins(bench.queue, terms, n);
    bench.time([&](handler &h) {
        auto sums = totals.writer(h);
        auto in = ins.reader(h);
        local_accessor<float> part(256, h);
        h.parallel_for(nd_range<1>(n, 256), [=](nd_item<1> item) {
            size_t me = item.get_local_id(0);
            part[me] = in[item.get_global_id(0)];
            sycl::group_barrier(item.get_group());
            for (size_t step = item.get_local_range(0) / 2; step > 0; step /= 2) {
                if (me < step)
                    part[me] += part[me + step];
                sycl::group_barrier(item.get_group());
            }
            if (me == 0)
                sums[item.get_group(0)] = part[0];
        });
    });
    check(totals.values(), 1e-3, [&](size_t group) {
        auto first = terms.begin() + group * 256;
        return std::accumulate(first, first + 256, 0.0);
    });
}

KERNEL(saxpy) {
    size_t n = bench.size(8388605, 262141);
    float a = 1.5f;
    auto u = uniform<float>(n, -1, 1), v = uniform<float>(n, -1, 1);
    Array<float> outs(bench.queue, zeros<float>(n), n), xs(bench.queue, u, n),
        ys(bench.queue, v, n);
    bench.time([&](handler &h) {
        auto out = outs.writer(h);
        auto x = xs.reader(h), y = ys.reader(h);
        h.parallel_for(n, [=](id<1> i) { out[i] = a * x[i] + y[i]; });
    });
    check(outs.values(), 1e-6, [&](size_t i) { return a * u[i] + v[i]; });
}

KERNEL(scan) {
    size_t n = bench.size(2097152, 16384);
    auto terms = uniform<uint32_t>(n, 0, 1000);
    Array<uint32_t> outs(bench.queue, zeros<uint32_t>(n), n), ins(bench.queue, terms, n);
    bench.time([&](handler &h) {
        auto out = outs.writer(h);
        auto in = ins.reader(h);
        local_accessor<uint32_t> part(256, h);
        h.parallel_for(nd_range<1>(n, 256), [=](nd_item<1> item) {
            size_t me = item.get_local_id(0);
            part[me] = in[item.get_global_id(0)];
            for (size_t step = 1; step < item.get_local_range(0); step *= 2) {
                sycl::group_barrier(item.get_group());
                uint32_t left = me >= step ? part[me - step] : 0;
                sycl::group_barrier(item.get_group());
                part[me] += left;
            }
            out[item.get_global_id(0)] = part[me];
        });
    });
    for (auto group = terms.begin(); group != terms.end(); group += 256)
        std::partial_sum(group, group + 256, group);
    check(outs.values(), 0, [&](size_t i) { return terms[i]; });
}

KERNEL(spmv) {
    int n = bench.size(200000, 16000), per_row = 16;
    range<2> shape(per_row, n);
    auto entries = uniform<double>(shape.size(), -1, 1), factors = uniform<double>(n, -1, 1);
    auto places = uniform<int>(shape.size(), 0, n);
    Array<double> ys(bench.queue, zeros<double>(n), n), xs(bench.queue, factors, n);
    Array<double, 2> values(bench.queue, entries, shape);
    Array<int, 2> columns(bench.queue, places, shape);
    bench.time([&](handler &h) {
        auto y = ys.writer(h);
        auto value = values.reader(h);
        auto column = columns.reader(h);
        auto x = xs.reader(h);
        h.parallel_for(nd_range<1>(n, 64), [=](nd_item<1> item) {
            size_t row = item.get_global_id(0);
            double sum = 0;
            for (int k = 0; k < per_row; k++)
                sum += value[k][row] * x[column[k][row]];
            y[row] = sum;
        });
    });
    check(ys.values(), 1e-12, [&](size_t row) {
        double sum = 0;
        for (size_t at = row; at < entries.size(); at += n)
            sum += entries[at] * factors[places[at]];
        return sum;
    });
}

KERNEL(stencil) {
    size_t n = bench.size(2048, 384), width = n + 2;
    range<2> shape(width, width);
    auto u = uniform<float>(shape.size(), -1, 1);
    Array<float, 2> outs(bench.queue, zeros<float>(shape.size()), shape),
        ins(bench.queue, u, shape);
    bench.time([&](handler &h) {
        auto out = outs.writer(h);
        auto in = ins.reader(h);
        h.parallel_for(range<2>(n, n), [=](id<2> inner) {
            size_t y = inner[0] + 1, x = inner[1] + 1;
            out[y][x] =
                0.2f * (in[y][x] + in[y][x - 1] + in[y][x + 1] + in[y - 1][x] + in[y + 1][x]);
        });
    });
    check(outs.values(), 1e-6, [&](size_t i) {
        size_t y = i / width, x = i % width;
        if (y == 0 || x == 0 || y > n || x > n)
            return 0.0;
        return 0.2 * (u[i] + u[i - 1] + u[i + 1] + u[i - width] + u[i + width]);
    });
}

KERNEL(transpose) {
    size_t n = bench.size(2048, 320), pitch = n + 24;
    range<2> shape(n, pitch);
    auto u = uniform<float>(shape.size(), -1, 1);
    Array<float, 2> outs(bench.queue, zeros<float>(shape.size()), shape),
        ins(bench.queue, u, shape);
    bench.time([&](handler &h) {
        auto out = outs.writer(h);
        auto in = ins.reader(h);
        local_accessor<float, 2> tile({16, 17}, h);
        h.parallel_for(nd_range<2>({n, n}, {16, 16}), [=](nd_item<2> item) {
            size_t y = item.get_local_id(0), x = item.get_local_id(1);
            size_t top = item.get_group(0) * 16, left = item.get_group(1) * 16;
            tile[y][x] = in[top + y][left + x];
            sycl::group_barrier(item.get_group());
            out[left + y][top + x] = tile[x][y];
        });
    });
    check(outs.values(), 0, [&](size_t i) {
        size_t y = i / pitch, x = i % pitch;
        return x < n ? u[x * pitch + y] : 0;
    });
}

#define BOTH(name)                                                                                 \
    {#name " usm", name<Usm>}, { #name " accessor", name<Buffer> }

const std::map<std::string, void (*)(Bench &)> cases = {
    BOTH(black_scholes), BOTH(five_ops),  BOTH(gemm_naive), BOTH(gemm_tiled), BOTH(gemv),
    BOTH(hash),          BOTH(histogram), BOTH(mandelbrot), BOTH(nbody),      BOTH(reduce),
    BOTH(saxpy),         BOTH(scan),      BOTH(spmv),       BOTH(stencil),    BOTH(transpose),
};

int main(int count, char **words) try {
    if (count == 1) {
        for (auto &[name, _] : cases)
            std::puts(name.c_str());
        return 0;
    }
    auto found = count < 4 ? cases.end() : cases.find(words[1] + std::string(" ") + words[2]);
    if (found == cases.end() || count > 5 || (count == 5 && words[4] != std::string("small")))
        throw std::runtime_error("usage: kernels NAME usm|accessor LAUNCHES [small]\n"
                                 "With no arguments, it lists the cases.");
    Bench bench{sycl::queue(), std::stoi(words[3]), count == 5};
    std::puts(
        bench.queue.get_device().get_platform().get_info<sycl::info::platform::name>().c_str());
    found->second(bench);
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
