/* OpenCL's functions, forwarded to a library that is found at run time.
 * forwarders.rs appends one for each row of signatures.rs. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stddef.h>
#include <stdint.h>

enum { INVALID_OPERATION = -59, PLATFORM_NOT_FOUND = -1001 };

struct cl_image_format;
struct cl_image_desc;
typedef void (*context_callback)(const char *, const void *, size_t, void *);
typedef void (*object_callback)(void *, void *);
typedef void (*event_callback)(void *, int32_t, void *);
typedef void (*free_callback)(void *, uint32_t, const void *const *, void *);
typedef void (*native_kernel)(void *);

/* Weak, so that a program's own definitions win; hidden, so that no driver binds to these. */
#define STAND_IN __attribute__((weak, visibility("hidden")))

static void *loader;

static void open_loader(void) { loader = dlopen("libOpenCL.so.1", RTLD_LAZY | RTLD_LOCAL); }

/* A library that is already there comes first: Oclgrind and tracing tools preload theirs. */
static void *find(void **cache, const char *name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    void *function = __atomic_load_n(cache, __ATOMIC_ACQUIRE);
    if (function) return function;
    function = dlsym(RTLD_NEXT, name);
    if (!function) {
        pthread_once(&once, open_loader);
        function = loader ? dlsym(loader, name) : 0;
    }
    __atomic_store_n(cache, function, __ATOMIC_RELEASE);
    return function;
}

/* With no library or no driver there are no platforms, which is not an error. */
STAND_IN int32_t clGetPlatformIDs(uint32_t room, void **platforms, uint32_t *count) {
    static void *cache;
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    int32_t (*real)(uint32_t, void **, uint32_t *) = find(&cache, "clGetPlatformIDs");
    /* A loader that is still starting tells other threads that it has no platform. */
    pthread_mutex_lock(&turn);
    int32_t status = real ? real(room, platforms, count) : PLATFORM_NOT_FOUND;
    pthread_mutex_unlock(&turn);
    if (status != PLATFORM_NOT_FOUND) return status;
    if (count) *count = 0;
    return 0;
}

/* What a function that makes an object does where the library lacks it. */
static void *refuse(int32_t *status) {
    if (status) *status = INVALID_OPERATION;
    return NULL;
}

#define FORWARD(result, name, params, args, if_missing) \
    STAND_IN result name params {                       \
        static void *cache;                             \
        result(*real) params = find(&cache, #name);     \
        return real ? real args : if_missing;           \
    }

#define FORWARD_VOID(name, params, args)          \
    STAND_IN void name params {                   \
        static void *cache;                       \
        void(*real) params = find(&cache, #name); \
        if (real) real args;                      \
    }

