"""Checks images and samplers on the first OpenCL device, against a model of the specification.

The model follows *OpenCL C*, "Image Addressing and Filtering". Texels are arrays indexed
[z or layer, y, x, channel], with absent axes left out; coordinates are in OpenCL's order, x first.
Prints a line a check and then "N/M image checks", and exits 1 unless all pass.
"""

import itertools
import sys
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyopencl as cl

Array = Any

TYPES: dict[str, Any] = {
    "UNORM_INT8": np.uint8,
    "SNORM_INT16": np.int16,
    "HALF_FLOAT": np.float16,
    "FLOAT": np.float32,
    "SIGNED_INT8": np.int8,
    "SIGNED_INT16": np.int16,
    "UNSIGNED_INT8": np.uint8,
    "UNSIGNED_INT16": np.uint16,
    "UNSIGNED_INT32": np.uint32,
}
# Which of red, green, blue and alpha each stored channel is.
ORDERS = {"R": [0], "RGBA": [0, 1, 2, 3], "BGRA": [2, 1, 0, 3]}
# Each kind's object type and its size here, x first; an array's last size counts layers.
KINDS = {
    "image1d_buffer_t": ("IMAGE1D_BUFFER", (16,)),
    "image1d_array_t": ("IMAGE1D_ARRAY", (8, 3)),
    "image2d_t": ("IMAGE2D", (8, 4)),
    "image2d_array_t": ("IMAGE2D_ARRAY", (8, 4, 3)),
    "image3d_t": ("IMAGE3D", (8, 4, 2)),
}

warnings.simplefilter("ignore", cl.CompilerWarning)
context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)


# The model.


def colours(texels: Array, order: str, channel: str) -> Array:
    """Stored texels as the RGBA colours that a read returns, in float64."""
    values = texels.astype(np.float64)
    if "NORM" in channel:
        values = np.maximum(values / np.iinfo(texels.dtype).max, -1)
    rgba = np.zeros((*texels.shape[:-1], 4))
    rgba[..., 3] = 1
    rgba[..., ORDERS[order]] = values
    return rgba


def taps(s: float, size: int, mode: str, linear: bool, normalised: bool) -> list[tuple[int, float]]:
    """The (index, weight) pairs that coordinate s selects on an axis; outside it is the border."""
    if mode == "REPEAT":
        s -= np.floor(s)
    elif mode == "MIRRORED_REPEAT":
        s = abs(s - 2 * np.rint(s / 2))
    u = s * size if normalised else s
    if linear:
        first, weight = divmod(u - 0.5, 1)
        pairs = [(int(first), 1 - weight), (int(first) + 1, weight)]
    else:
        pairs = [(int(np.floor(u)), 1)]
    if mode == "REPEAT":
        return [(i % size, w) for i, w in pairs]
    if mode in ("CLAMP_TO_EDGE", "MIRRORED_REPEAT"):
        return [(min(max(i, 0), size - 1), w) for i, w in pairs]
    return pairs


def sample(rgba: Array, point: Array, layered: bool, border: Array, **sampler: Any) -> Array:
    """One sampled colour. A layer is rounded to even and clamped, whatever the sampler."""
    if layered:
        rgba, point = rgba[int(np.clip(np.rint(point[-1]), 0, len(rgba) - 1))], point[:-1]
    sizes = rgba.shape[:-1]
    total = np.zeros(4)
    for corner in itertools.product(*(taps(s, n, **sampler) for s, n in zip(point[::-1], sizes))):
        index, weights = zip(*corner)
        inside = all(0 <= i < n for i, n in zip(index, sizes))
        total += np.prod(weights) * (rgba[index] if inside else border)
    return total


def stored_range(values: Array, channel: str) -> tuple[Array, Array]:
    """The lowest and highest stored value that writing each of `values` may leave."""
    dtype, values = TYPES[channel], values.astype(np.float64)
    if channel == "FLOAT":
        return values, values
    if channel == "HALF_FLOAT":  # to nearest even, or towards zero
        with np.errstate(over="ignore"):
            nearest = values.astype(dtype)
        truncated = np.where(abs(nearest) > abs(values), np.nextafter(nearest, dtype(0)), nearest)
        return np.minimum(nearest, truncated), np.maximum(nearest, truncated)
    limits, slack = np.iinfo(dtype), 0.0
    if "NORM" in channel:
        values, slack = np.nan_to_num(values, nan=0, posinf=2, neginf=-2) * limits.max, 0.6
    low = np.clip(np.ceil(values - slack), limits.min, limits.max)
    high = np.clip(np.floor(values + slack), limits.min, limits.max)
    if channel.startswith("SNORM"):  # the two lowest codes both mean -1
        high = np.maximum(high, -limits.max)
    return low, high


# The device.


def random_texels(kind: str, order: str, channel: str) -> Array:
    """The same texels on every run; integer ones begin with their type's extremes."""
    rng, dtype = np.random.default_rng(1), TYPES[channel]
    shape = (*KINDS[kind][1][::-1], len(ORDERS[order]))
    if "FLOAT" in channel:
        return rng.uniform(0, 1, shape).astype(dtype)
    limits = np.iinfo(dtype)
    texels = rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    texels.flat[:4] = limits.min, limits.min + 1, 0, limits.max
    return texels


def buffer_of(array: Array) -> cl.Buffer:
    return cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.ascontiguousarray(array))


def image_of(kind: str, order: str, channel: str, texels: Array) -> cl.Image:
    """An image that holds `texels`, whose strides give the host's pitches."""
    object_type, size = KINDS[kind]
    form = cl.ImageFormat(getattr(cl.channel_order, order), getattr(cl.channel_type, channel))
    desc = cl.ImageDescriptor()
    desc.image_type, desc.shape = getattr(cl.mem_object_type, object_type), size
    desc.array_size = size[-1] if "array" in kind else 0
    desc.pitches, desc.num_mip_levels, desc.num_samples = (0, 0), 0, 0
    backing = desc.buffer = buffer_of(texels) if "buffer" in kind else None
    flags, host = (
        (cl.mem_flags.READ_WRITE, None) if backing else (cl.mem_flags.COPY_HOST_PTR, texels)
    )
    return cl.Image(context, flags, form, hostbuf=host, desc=desc, _through_create_image=True)


def texels_of(image: cl.Image, like: Array) -> Array:
    texels = np.empty_like(like)
    cl.enqueue_copy(queue, texels, image, origin=(0, 0, 0), region=like.shape[-2::-1])
    return texels


def launch(source: str, count: int, *args: object) -> None:
    kernel = cl.Kernel(cl.Program(context, source).build("-cl-std=CL3.0", cache_dir=False), "k")
    kernel.set_args(*args)
    cl.enqueue_nd_range_kernel(queue, kernel, (count,), None)
    queue.finish()


def results(source: str, count: int, dtype: type, *args: object) -> Array:
    """Launch a kernel whose first argument takes a 4-vector from each work-item."""
    host: Array = np.zeros((count, 4), dtype)
    out = buffer_of(host)
    launch(source, count, out, *args)
    cl.enqueue_copy(queue, host, out)
    return host


def colour_type(channel: str) -> tuple[str, str, type]:
    """The suffix of read_image and write_image for a channel type, and the colour's two names."""
    if channel.startswith("SIGNED"):
        return "i", "int4", np.int32
    if channel.startswith("UNSIGNED"):
        return "ui", "uint4", np.uint32
    return "f", "float4", np.float32


def coordinates(points: Array, dtype: type) -> tuple[cl.Buffer, str]:
    """Points as a buffer of 4-vectors, and the swizzle that takes a coordinate out of one."""
    width = points.shape[1]
    padded: Array = np.pad(points, ((0, 0), (0, 4 - width))).astype(dtype)
    return buffer_of(padded), ["x", "xy", "xyzw"][width - 1]


def every_texel(kind: str) -> Array:
    return np.array([index[::-1] for index in np.ndindex(KINDS[kind][1][::-1])])


def require(got: Array, low: Array, high: Array = None) -> None:
    got, low, high = np.broadcast_arrays(got, low, low if high is None else high)
    wrong = np.argwhere(~((low <= got) & (got <= high)))
    if len(wrong):
        at = tuple(wrong[0].tolist())
        raise AssertionError(
            f"{len(wrong)} wrong; {got[at]} at {at} is not in [{low[at]}, {high[at]}]"
        )


# The checks.


def read(kind: str, order: str, channel: str) -> None:
    """Every texel, with no sampler: exact, but for 1.5 ulp on normalised fractions."""
    texels, points = random_texels(kind, order, channel), every_texel(kind)
    suffix, vector, dtype = colour_type(channel)
    at, swizzle = coordinates(points, np.int32)
    source = f"""kernel void k(global {vector} *out, read_only {kind} image, global int4 *at) {{
        out[get_global_id(0)] = read_image{suffix}(image, at[get_global_id(0)].{swizzle});
    }}"""
    got = results(source, len(points), dtype, image_of(kind, order, channel, texels), at)
    want = colours(texels, order, channel).reshape(-1, 4)
    inexact = ("NORM" in channel) & (want != np.rint(want))
    slack = inexact * 1.5 * np.spacing(abs(want).astype(np.float32))
    require(got, want - slack, want + slack)


def sampled(
    kind: str, order: str, channel: str, mode: str, filtering: str, normalised: bool
) -> None:
    """In and around the image. A normalised sampler is the host's, another the source's.

    Coordinates are odd multiples of 1/16 texel, so none is near the edge between two texels.
    """
    texels, size = random_texels(kind, order, channel), np.array(KINDS[kind][1])
    rng, layered = np.random.default_rng(2), "array" in kind
    reach = 0 if mode == "NONE" else 2
    points = (rng.integers(-reach * size * 8, (reach + 1) * size * 8, (256, len(size))) + 0.5) / 8
    points[:128] = points[:128] % (size + reach) - reach / 2  # half stay close to the image
    if normalised:
        points /= size
    if layered:
        points[:, -1] = rng.integers(-4, 4 * size[-1] + 4, len(points)) / 4
    at, swizzle = coordinates(points, np.float32)
    args = [image_of(kind, order, channel, texels), at]
    if normalised:
        args.append(
            cl.Sampler(
                context, True, getattr(cl.addressing_mode, mode), getattr(cl.filter_mode, filtering)
            )
        )
        constant, parameter = "", ", sampler_t s"
    else:
        state = f"CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_{mode} | CLK_FILTER_{filtering}"
        constant = f"constant sampler_t s = {state};"
        parameter = ""
    suffix, vector, dtype = colour_type(channel)
    source = f"""{constant}
    kernel void k(global {vector} *out, read_only {kind} image, global float4 *at{parameter}) {{
        out[get_global_id(0)] = read_image{suffix}(image, s, at[get_global_id(0)].{swizzle});
    }}"""
    got = results(source, len(points), dtype, *args)
    rgba, border = colours(texels, order, channel), np.array([0, 0, 0, order == "R"])
    sampler = {"mode": mode, "linear": filtering == "LINEAR", "normalised": normalised}
    want = np.array([sample(rgba, point, layered, border, **sampler) for point in points])
    # The specification gives linear filtering no bound; 1/256 is this script's.
    slack = 1 / 256 if filtering == "LINEAR" else 2**-23 if "NORM" in channel else 0
    require(got, want - slack, want + slack)


def write(kind: str, order: str, channel: str, edges: list[float]) -> None:
    """Write `edges` and then random colours, some out of range, and look at the stored texels."""
    texels, points = random_texels(kind, order, channel), every_texel(kind)
    suffix, vector, dtype = colour_type(channel)
    top = 1.25 if suffix == "f" else 2 * np.iinfo(texels.dtype).max
    values: Array = (
        np.random.default_rng(3)
        .uniform(0 if suffix == "ui" else -top, top, (len(points), 4))
        .astype(dtype)
    )
    values.flat[: len(edges)] = edges
    at, swizzle = coordinates(points, np.int32)
    source = f"""kernel void k(write_only {kind} image, global int4 *at, global {vector} *values) {{
        write_image{suffix}(image, at[get_global_id(0)].{swizzle}, values[get_global_id(0)]);
    }}"""
    image = image_of(kind, order, channel, texels)
    launch(source, len(points), image, at, buffer_of(values))
    require(
        texels_of(image, texels).reshape(len(points), -1),
        *stored_range(values[:, ORDERS[order]], channel),
    )


def read_after_fenced_write() -> None:
    texels = random_texels("image2d_t", "RGBA", "UNSIGNED_INT16")
    source = """kernel void k(global uint4 *out, read_write image2d_t image) {
        int i = get_global_id(0);
        int2 at = (int2)(i % 8, i / 8);
        write_imageui(image, at, 2 * read_imageui(image, at));
        atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
        out[i] = read_imageui(image, at);
    }"""
    got = results(source, 32, np.uint32, image_of("image2d_t", "RGBA", "UNSIGNED_INT16", texels))
    require(got, np.minimum(2 * texels.astype(np.uint32), 65535).reshape(-1, 4))


def queries() -> None:
    source = """kernel void k(global int4 *out, read_only image2d_array_t image) {
        bool format = get_image_channel_order(image) == CLK_BGRA
            && get_image_channel_data_type(image) == CLK_UNORM_INT8;
        *out = (int4)(get_image_dim(image), (int)get_image_array_size(image), (int)format);
    }"""
    form = "image2d_array_t", "BGRA", "UNORM_INT8"
    require(
        results(source, 1, np.int32, image_of(*form, random_texels(*form))), np.array([8, 4, 3, 1])
    )


def fill() -> None:
    """A fill's colour is RGBA floats, converted as a write would; texels outside the region stay."""
    form = "image2d_t", "BGRA", "UNORM_INT8"
    texels = random_texels(*form)
    image = image_of(*form, texels)
    cl.enqueue_fill_image(queue, image, np.array([0.2, 1.5, -1, 100.8 / 255], "f4"), (2, 1), (5, 2))
    texels[1:3, 2:7] = 0, 255, 51, 101
    require(texels_of(image, texels), texels)


def copy_between_images() -> None:
    """A rectangle of a 2D image goes into one slice of a 3D image."""
    flat, solid = ("image2d_t", "RGBA", "SIGNED_INT16"), ("image3d_t", "RGBA", "SIGNED_INT16")
    source, target = ~random_texels(*flat), random_texels(*solid)
    image = image_of(*solid, target)
    cl.enqueue_copy(
        queue,
        image,
        image_of(*flat, source),
        src_origin=(1, 2, 0),
        dest_origin=(3, 1, 1),
        region=(4, 2, 1),
    )
    target[1, 1:3, 3:7] = source[2:4, 1:5]
    require(texels_of(image, target), target)


def copy_through_buffer() -> None:
    """A box is packed into a buffer at an offset, and unpacked somewhere else."""
    form = "image3d_t", "RGBA", "UNSIGNED_INT8"
    texels, packed = random_texels(*form), np.zeros(64, np.uint8)
    image, buffer = image_of(*form, texels), buffer_of(packed)
    cl.enqueue_copy(queue, buffer, image, offset=8, origin=(1, 0, 0), region=(3, 2, 2))
    cl.enqueue_copy(queue, image, buffer, offset=8, origin=(5, 2, 0), region=(3, 2, 2))
    cl.enqueue_copy(queue, packed, buffer)
    require(packed, np.pad(texels[:, 0:2, 1:4].ravel(), 8))
    texels[:, 2:4, 5:8] = texels[:, 0:2, 1:4]
    require(texels_of(image, texels), texels)


def host_pitches() -> None:
    """A box is written from, and read into, host memory with padded rows and slices."""
    form = "image3d_t", "RGBA", "FLOAT"
    texels = random_texels(*form)
    image = image_of(*form, texels)
    source = np.arange(2 * 3 * 5 * 4, dtype=np.float32).reshape(2, 3, 5, 4)
    cl.enqueue_copy(
        queue, image, source, origin=(4, 1, 0), region=(3, 2, 2), pitches=source.strides[1::-1]
    )
    texels[:, 1:3, 4:7] = source[:, :2, :3]
    got, want = np.full((2, 2, 5, 9, 4), -1, np.float32)
    cl.enqueue_copy(
        queue, got, image, origin=(1, 0, 0), region=(7, 4, 2), pitches=got.strides[1::-1]
    )
    want[:, :4, :7] = texels[:, :, 1:]
    require(got, want)


def mapped() -> None:
    """A mapped box is laid out by the pitches that the map returns, and unmapping stores changes."""
    form = "image3d_t", "RGBA", "UNSIGNED_INT8"
    texels = random_texels(*form)
    image = image_of(*form, texels)
    flags = cl.map_flags.READ | cl.map_flags.WRITE
    first, _, row_pitch, slice_pitch = cl.enqueue_map_image(
        queue, image, flags, (2, 1, 0), (5, 2, 2), (4,), np.uint8
    )
    box = np.lib.stride_tricks.as_strided(first, (2, 2, 5, 4), (slice_pitch, row_pitch, 4, 1))
    require(box, texels[:, 1:3, 2:7])
    box ^= 0x5A
    first.base.release(queue)
    texels[:, 1:3, 2:7] ^= 0x5A
    require(texels_of(image, texels), texels)


HALF_EDGES = [1 + 2**-11, 1 + 3 * 2**-11, 65504, 1e5, -1e5, np.inf, -np.inf, 2**-14]
CHECKS: list[Callable[[], None]] = [
    partial(read, "image2d_t", "RGBA", "UNORM_INT8"),
    partial(read, "image2d_t", "BGRA", "UNORM_INT8"),
    partial(read, "image2d_t", "RGBA", "SNORM_INT16"),
    partial(read, "image2d_array_t", "RGBA", "HALF_FLOAT"),
    partial(read, "image3d_t", "R", "FLOAT"),
    partial(read, "image1d_array_t", "RGBA", "SIGNED_INT8"),
    partial(read, "image1d_buffer_t", "RGBA", "UNSIGNED_INT32"),
    partial(sampled, "image2d_t", "RGBA", "FLOAT", "NONE", "NEAREST", normalised=False),
    partial(
        sampled, "image3d_t", "RGBA", "SIGNED_INT16", "CLAMP_TO_EDGE", "NEAREST", normalised=False
    ),
    partial(sampled, "image2d_t", "RGBA", "UNORM_INT8", "CLAMP", "NEAREST", normalised=False),
    partial(sampled, "image2d_t", "R", "FLOAT", "CLAMP", "NEAREST", normalised=True),
    partial(sampled, "image2d_array_t", "RGBA", "FLOAT", "REPEAT", "NEAREST", normalised=True),
    partial(sampled, "image2d_t", "RGBA", "FLOAT", "MIRRORED_REPEAT", "NEAREST", normalised=True),
    partial(sampled, "image2d_t", "RGBA", "UNORM_INT8", "CLAMP", "LINEAR", normalised=False),
    partial(sampled, "image2d_t", "RGBA", "FLOAT", "REPEAT", "LINEAR", normalised=True),
    partial(sampled, "image3d_t", "RGBA", "FLOAT", "MIRRORED_REPEAT", "LINEAR", normalised=True),
    partial(
        write,
        "image2d_t",
        "BGRA",
        "UNORM_INT8",
        [0, 1, 0.35 / 255, 0.65 / 255, np.inf, -np.inf, 0.5],
    ),
    partial(
        write,
        "image2d_t",
        "RGBA",
        "SNORM_INT16",
        [0, 1, -1, -2, 0.65 / 32767, -0.65 / 32767, 1e3, 0.5],
    ),
    partial(write, "image2d_array_t", "RGBA", "HALF_FLOAT", HALF_EDGES),
    partial(write, "image3d_t", "RGBA", "SIGNED_INT8", [127, 128, -128, -129, 2**31 - 1, -(2**31)]),
    partial(write, "image2d_t", "RGBA", "UNSIGNED_INT16", [65535, 65536, 2**31, 2**32 - 1]),
    read_after_fenced_write,
    queries,
    fill,
    copy_between_images,
    copy_through_buffer,
    host_pitches,
    mapped,
]


def name_of(check: Callable[[], None]) -> str:
    if isinstance(check, partial):
        return " ".join([check.func.__name__, *(arg for arg in check.args if isinstance(arg, str))])
    return check.__name__


def main() -> int:
    passed = 0
    for check in CHECKS:
        try:
            check()
        except (AssertionError, cl.Error) as error:
            print(f"FAIL {name_of(check)}: {error}", flush=True)
        else:
            print(f"ok   {name_of(check)}", flush=True)
            passed += 1
    print(f"{passed}/{len(CHECKS)} image checks")
    return int(passed < len(CHECKS))


if __name__ == "__main__":
    sys.exit(main())
