kernel void sepia(global uchar4 *out, global const uchar4 *in) {
    size_t i = get_global_id(0);
    float4 p = convert_float4(in[i]);
    float4 toned = (float4)(0.393f * p.x + 0.769f * p.y + 0.189f * p.z,
                            0.349f * p.x + 0.686f * p.y + 0.168f * p.z,
                            0.272f * p.x + 0.534f * p.y + 0.131f * p.z, p.w);
    out[i] = convert_uchar4_sat(toned);
}
