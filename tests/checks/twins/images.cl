// Images are N by 3. `picture` and `canvas` hold RGBA UNORM_INT8, `numbers` R SIGNED_INT32,
// `reals` R FLOAT with an infinity in its last texel, and `blank` is a `canvas` that nobody wrote.

#define HERE (int2)(L, GROUP)
#define NEIGHBOUR (int2)((L + 1) % N, GROUP)
#define SAMPLER(addressing, filter) (CLK_ADDRESS_##addressing | CLK_FILTER_##filter)

kernel void write_outside(write_only image2d_t canvas) {
    write_imagef(canvas, (int2)(L + GUILTY, GROUP), (float4)(0.5f)); //! out-of-bounds
}

kernel void read_outside(global float *out, read_only image2d_t picture) {
    out[G] = read_imagef(picture, (int2)(L, GROUP - GUILTY)).x; //! out-of-bounds
}

kernel void read_outside_with_no_addressing(global float *out, read_only image2d_t picture) {
    sampler_t nearest = GUILTY ? SAMPLER(NONE, NEAREST) : SAMPLER(CLAMP, NEAREST);
    out[G] = read_imagef(picture, nearest, (float2)(L - 0.25f, 0)).x; //! out-of-bounds a
    out[G] += read_imagef(picture, SAMPLER(NONE, LINEAR), (float2)(L + 0.5f + GUILTY * 0.25f, 0.5f)).x; //! out-of-bounds b
}

kernel void layer_outside(global float *out, read_only image1d_array_t layers) {
#if GUILTY
    out[G] = read_imagef(layers, (int2)(L, 3)).x; //! out-of-bounds
#else
    out[G] = read_imagef(layers, SAMPLER(NONE, NEAREST), (int2)(L, 3)).x;
#endif
}

kernel void wrong_function(global int *out, read_only image2d_t picture, write_only image2d_t numbers) {
#if GUILTY
    out[G] = read_imageui(picture, HERE).x; //! invalid-argument a
    write_imageui(numbers, HERE, (uint4)(1)); //! invalid-argument b
#else
    out[G] = read_imagef(picture, HERE).x;
    write_imagei(numbers, HERE, (int4)(1));
#endif
}

kernel void function_chosen_by_format(global int *out, read_only image2d_t numbers) {
    if ((get_image_channel_data_type(numbers) == CLK_SIGNED_INT32) != GUILTY)
        out[G] = read_imagei(numbers, HERE).x;
    else
        out[G] = read_imagef(numbers, HERE).x; //! invalid-argument
}

kernel void samplers_for_integer_coordinates(global float *out, read_only image2d_t picture) {
    out[G] = read_imagef(picture, GUILTY ? SAMPLER(CLAMP, LINEAR) : SAMPLER(CLAMP, NEAREST), HERE).x; //! invalid-argument a
    out[G] += read_imagef(picture, SAMPLER(CLAMP, NEAREST) | GUILTY * CLK_NORMALIZED_COORDS_TRUE, HERE).x; //! invalid-argument b
}

kernel void repeat_unnormalised(global float *out, read_only image2d_t picture) {
    sampler_t sampler = SAMPLER(REPEAT, NEAREST) | !GUILTY * CLK_NORMALIZED_COORDS_TRUE;
    out[G] = read_imagef(picture, sampler, (float2)(L, 0)).x; //! invalid-argument
}

kernel void filtered_integers(global int *out, read_only image2d_t numbers, sampler_t linear) {
    sampler_t nearest = SAMPLER(CLAMP, NEAREST);
    out[G] = read_imagei(numbers, L == 7 && GUILTY ? linear : nearest, (float2)(L, 0)).x; //! invalid-argument
}

kernel void wild_coordinates(global float *out, read_only image2d_t picture, sampler_t linear) {
    float4 colour = read_imagef(picture, linear, (float2)(1.0f / L, 0)); //! invalid-argument
    out[G] = L > 0 || GUILTY ? colour.x : 0;
}

kernel void filtered_infinity(global float *out, read_only image2d_t reals, sampler_t linear) {
    out[G] = read_imagef(reals, linear, (float2)(N - 1.5f + GUILTY * 0.25f, 2.5f)).x; //! invalid-argument
}

kernel void unwritten_texel(read_only image2d_t blank, write_only image2d_t canvas) {
    float4 colour = read_imagef(blank, SAMPLER(CLAMP, NEAREST), (int2)(GUILTY ? L : -1, 0));
    write_imagef(canvas, HERE, colour); //! uninitialized
}

kernel void unwritten_texel_decides(global int *out, read_write image2d_t blank) {
    if (L > 0 || !GUILTY)
        write_imagef(blank, HERE, (float4)(1));
    atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
    if (read_imagef(blank, HERE).y > 0) //! uninitialized
        out[G] = 1;
}

kernel void unwritten_component(write_only image2d_t numbers) {
    int4 colour;
    colour.y = L;
    if (!GUILTY)
        colour.x = L;
    write_imagei(numbers, HERE, colour); //! uninitialized
}

kernel void unwritten_coordinate(global float *out, read_only image2d_t picture, sampler_t linear) {
    float2 at;
    at.x = L;
    if (!GUILTY)
        at.y = 1;
    float4 colour = read_imagef(picture, linear, at); //! uninitialized
    out[G] = colour.x;
}

kernel void two_write_one_texel(write_only image2d_t numbers) {
    write_imagei(numbers, (int2)(L >> GUILTY, GROUP), (int4)(L)); //! data-race
}

kernel void groups_write_one_colour(write_only image2d_t canvas) {
    write_imagef(canvas, (int2)(L, GUILTY ? 0 : GROUP), (float4)(1)); //! same-value-race
}

kernel void own_write_with_no_fence(global int *out, read_write image2d_t numbers) {
    write_imagei(numbers, HERE, (int4)(L)); //! data-race
    if (!GUILTY)
        atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
    out[G] = read_imagei(numbers, HERE).x; //! data-race
}

kernel void own_write_with_a_relaxed_fence(global int *out, read_write image2d_t numbers) {
    write_imagei(numbers, HERE, (int4)(L)); //! data-race
    atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, GUILTY ? memory_order_relaxed : memory_order_acq_rel, memory_scope_work_item);
    out[G] = read_imagei(numbers, HERE).x; //! data-race
}

kernel void barrier_on_other_memory(global int *out, read_write image2d_t numbers) {
    write_imagei(numbers, HERE, (int4)(L)); //! data-race
    work_group_barrier(GUILTY ? CLK_GLOBAL_MEM_FENCE : CLK_IMAGE_MEM_FENCE);
    out[G] = read_imagei(numbers, NEIGHBOUR).x; //! data-race
}

kernel void image_barrier_orders_no_buffer(global int *out, read_write image2d_t numbers) {
    out[G] = L; //! data-race
    work_group_barrier(CLK_IMAGE_MEM_FENCE | !GUILTY * CLK_GLOBAL_MEM_FENCE);
    write_imagei(numbers, HERE, (int4)(out[GROUP * N + (L + 1) % N])); //! data-race
}

kernel void rounds_in_place(read_write image2d_t numbers) {
    for (int round = 0; round < 3; round++) {
        int4 next = read_imagei(numbers, NEIGHBOUR); //! data-race
        if (!GUILTY)
            work_group_barrier(CLK_IMAGE_MEM_FENCE);
        write_imagei(numbers, HERE, next + 1); //! data-race
        work_group_barrier(CLK_IMAGE_MEM_FENCE);
    }
}

kernel void one_image_given_twice(read_only image2d_t canvas, write_only image2d_t also_canvas) {
    write_imagef(also_canvas, HERE, (float4)(0.25f)); //! data-race
    if (GUILTY)
        write_imagef(also_canvas, HERE, read_imagef(canvas, HERE)); //! data-race
}

kernel void sub_group_barrier_on_other_memory(global int *out, read_write image2d_t numbers) {
    write_imagei(numbers, HERE, (int4)(L)); //! data-race
    sub_group_barrier(GUILTY ? CLK_GLOBAL_MEM_FENCE : CLK_IMAGE_MEM_FENCE);
    out[G] = read_imagei(numbers, (int2)(L ^ 1, GROUP)).x; //! data-race
}

kernel void sub_group_image_barrier_orders_no_buffer(global int *out, write_only image2d_t numbers) {
    out[G] = L; //! data-race
    sub_group_barrier(CLK_IMAGE_MEM_FENCE | !GUILTY * CLK_GLOBAL_MEM_FENCE);
    write_imagei(numbers, HERE, (int4)(out[G ^ 1])); //! data-race
}

kernel void atomics_publish_no_texel(global atomic_int *out, read_write image2d_t numbers) {
    write_imagei(numbers, HERE, (int4)(L)); //! data-race
    if (!GUILTY)
        work_group_barrier(CLK_IMAGE_MEM_FENCE);
    if (L < 2 && atomic_fetch_add(out + GROUP, 1) == 1)
        atomic_store(out + 8 + GROUP, read_imagei(numbers, (int2)(L ^ 1, GROUP)).x); //! data-race
}
