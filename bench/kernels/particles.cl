typedef struct {
    float x, y, z, vx, vy, vz;
    int bounces;
} Particle;

kernel void particles(global Particle *out, global const Particle *in, float dt) {
    Particle p = in[get_global_id(0)];
    p.vy -= 9.81f * dt;
    p.x += p.vx * dt;
    p.y += p.vy * dt;
    p.z += p.vz * dt;
    if (p.y < 0.0f) {
        p.y = -p.y;
        p.vy *= -0.9f;
        p.bounces = 1;
    }
    out[get_global_id(0)] = p;
}
