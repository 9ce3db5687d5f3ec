#define I get_global_id(0)

kernel void axpy(global float *y, global const float *x) {
  y[I] = 1.7f * x[I] + y[I];
}

kernel void gemv(global float *y, global const float *m, global const float *x) {
  float sum = 0;
  for (int k = 0; k < 64; k++) sum += m[I * 64 + k] * x[k];
  y[I] = sum;
}

kernel void gemv_double(global double *y, global const double *m, global const double *x) {
  double sum = 0;
  for (int k = 0; k < 16; k++) sum += m[I * 16 + k] * x[k];
  y[I] = sum;
}

// Run with small weights, as gradients are.
kernel void gradient(global float *y, global const float *m, global const float *x) {
  float sum = 0;
  for (int k = 0; k < 16; k++) sum += m[I * 16 + k] * x[k];
  y[I] = -sum;
}

kernel void softmax(global float *y, global const float *x) {
  float top = -INFINITY, sum = 0;
  for (int k = 0; k < 8; k++) top = fmax(top, x[I * 8 + k]);
  for (int k = 0; k < 8; k++) sum += exp(x[I * 8 + k] - top);
  for (int k = 0; k < 8; k++) y[I * 8 + k] = exp(x[I * 8 + k] - top) / sum;
}

kernel void variance(global float *y, global const float *x) {
  float sum = 0, squares = 0;
  for (int k = 0; k < 8; k++) {
    sum += x[I * 8 + k];
    squares += x[I * 8 + k] * x[I * 8 + k];
  }
  y[I] = squares / 8 - sum / 8 * (sum / 8);
}

kernel void series(global float *y, global const float *x) {
  float term = 1, sum = 1;
  for (int k = 1; k < 8; k++) {
    term *= x[I] / k;
    sum += term;
  }
  y[I] = sum;
}

kernel void stencil(global float *y, global const float *x) {
  y[I] = 0.3f * x[I] + 0.4f * x[I + 1] + 0.3f * x[I + 2];
}

kernel void twiddles(global float *y) {
  y[2 * I] = cospi(I / 32.0f);
  y[2 * I + 1] = -sinpi(I / 32.0f);
}

kernel void hann(global float *y, global const float *x) {
  y[I] = x[I] * (0.5f - 0.5f * cospi(I / 31.5f));
}

kernel void limit(global float *y, global const float *x) {
  y[I] = -fmin(x[I], 6.0f);
}

kernel void gaussian(global float *y, global const float *x) {
  y[I] = exp(-x[I] * x[I]);
}

kernel void gravity(global float *y, global const float2 *p) {
  float2 force = 0;
  for (int k = 0; k < 16; k++) {
    float2 d = p[k] - p[I];
    float r = rsqrt(d.x * d.x + d.y * d.y + 1e-3f);
    force += d * (r * r * r);
  }
  vstore2(force, I, y);
}

kernel void reduce(global float *y, global const float *x) {
  local float part[16];
  int l = get_local_id(0);
  part[l] = x[I] * x[I];
  for (int s = 8; s > 0; s /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l < s) part[l] += part[l + s];
  }
  if (l == 0) y[get_group_id(0)] = part[0];
}

kernel void quantize(global int *y, global const float *x) {
  y[I] = convert_int_sat(x[I] / 0.1f);
}

kernel void compact(global float *y, global const float *x, global int *count) {
  if (x[I] > 0) y[atomic_inc(count)] = x[I];
}
