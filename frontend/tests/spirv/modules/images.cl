// Every image instruction. All the images are 4 wide, and 4 high where they have a height.

constant sampler_t edge = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

float4 between(read_only image2d_t image, sampler_t sampler, int i) {
    return read_imagef(image, sampler, (float2)(i * 0.13f - 0.4f, i * 0.07f));
}

kernel void images(global float4 *out, read_only image2d_t first, read_only image2d_t second,
                   read_only image3d_t signs, read_only image1d_array_t counts,
                   read_only image2d_depth_t depths, read_write image2d_t canvas, sampler_t given) {
    int i = get_global_id(0);
    int2 at = (int2)(i % 4, i / 4);
    out += 7 * i;
    out[0] = between(first, given, i) + between(second, edge, i);
    out[1] = convert_float4(read_imagei(signs, (int4)(at, i & 1, 0)));
    out[2] = convert_float4(read_imageui(counts, edge, (int2)(i - 2, i - 7)));
    out[3] = read_imagef(depths, given, convert_float2(at) * 0.3f);
    out[4] = convert_float4(get_image_dim(signs) + (int4)(get_image_width(first), get_image_height(depths),
                                                          (int)get_image_array_size(counts), 0));
    out[5] = (float4)(get_image_channel_order(second), get_image_channel_data_type(signs), 0, 0);
    write_imagef(canvas, at, out[0]);
    work_group_barrier(CLK_IMAGE_MEM_FENCE);
    out[6] = read_imagef(canvas, at.yx);
}
