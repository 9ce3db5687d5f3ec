// Stands for a header of SYCL's: by its path, findings pass over its lines.

static inline uint fetch(const uint *from, size_t index) { return from[index]; }
static inline uint element(const uint *from, size_t index) { return fetch(from, index); }
static inline void put(uint *to, size_t index, uint value) { to[index] = value; }
static inline void meet(void) { barrier(CLK_LOCAL_MEM_FENCE); }

void __assert_fail(constant char *expression, constant char *file, int line);
#define assert(holds) ((holds) ? (void)0 : __assert_fail(#holds, __FILE__, __LINE__))
