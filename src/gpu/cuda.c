/* The CUDA driver API. Its handles and device addresses are all 64 bits wide, and are held as pointers. */
#include "base/text.h"
#include "gpu/driver.h"
#include "gpu/program.h"

#include <stdlib.h>

/* From cuda.h. */
enum {
    OUT_OF_MEMORY = 2,
    MULTIPROCESSOR_COUNT = 16,
    COMPUTE_CAPABILITY_MAJOR = 75,
    COMPUTE_CAPABILITY_MINOR = 76,
    CTX_SCHED_BLOCKING_SYNC = 4,
    STREAM_NON_BLOCKING = 1
};

static const char *const symbols[] = {"cuInit",
                                      "cuDriverGetVersion",
                                      "cuGetErrorString",
                                      "cuDeviceGet",
                                      "cuDeviceGetName",
                                      "cuDeviceGetAttribute",
                                      "cuDeviceTotalMem_v2",
                                      "cuDevicePrimaryCtxSetFlags_v2",
                                      "cuDevicePrimaryCtxRetain",
                                      "cuCtxPushCurrent_v2",
                                      "cuCtxPopCurrent_v2",
                                      "cuMemAlloc_v2",
                                      "cuMemFree_v2",
                                      "cuModuleLoadData",
                                      "cuModuleGetFunction",
                                      "cuModuleUnload",
                                      "cuStreamCreate",
                                      "cuStreamDestroy_v2",
                                      "cuStreamSynchronize",
                                      "cuMemcpyHtoDAsync_v2",
                                      "cuMemcpyDtoHAsync_v2",
                                      "cuLaunchKernel"};
static struct {
    int (*init)(unsigned flags);
    int (*version)(int *version);
    int (*describe)(int result, const char **text);
    int (*device)(int *device, int ordinal);
    int (*name)(char *name, int size, int device);
    int (*attribute)(int *value, int attribute, int device);
    int (*memory)(size_t *size, int device);
    int (*set_flags)(int device, unsigned flags);
    int (*retain)(void **context, int device);
    int (*push)(void *context);
    int (*pop)(void **context);
    int (*allocate)(void **address, size_t size);
    int (*release)(void *address);
    int (*load)(void **module, const void *image);
    int (*function)(void **function, void *module, const char *name);
    int (*unload)(void *module);
    int (*open_stream)(void **stream, unsigned flags);
    int (*close_stream)(void *stream);
    int (*wait)(void *stream);
    int (*write)(void *to, const void *from, size_t size, void *stream);
    int (*read)(void *to, void *from, size_t size, void *stream);
    int (*launch)(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                  unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream, void **arguments,
                  void **extra);
} cu;

static void *context;
static int architecture;

typedef struct {
    void *module, *function;
} cuda_kernel;

static rk_status check(int result, const char *action) {
    const char *text = NULL;
    if (result == 0)
        return RK_OK;
    cu.describe(result, &text);
    return RK_FAIL(result == OUT_OF_MEMORY ? RK_ERROR_MEMORY : RK_ERROR_IO, "CUDA cannot %s: %s (%d)", action,
                   text ? text : "unknown error", result);
}

/* A thread may have a context of the host program's, which it gets back after each call. */
static void enter(void) { cu.push(context); }

static int leave(int result) {
    void *ours;
    cu.pop(&ours);
    return result;
}

static rk_status open_cuda(rk_gpu_hardware *hardware) {
    int version, device, major, minor, n_units;
    char name[128];
    RK_TRY(rk_gpu_load((const char *[]){"libcuda.so.1", NULL}, symbols, RK_COUNT(symbols), &cu));
    RK_TRY(check(cu.init(0), "start"));
    RK_TRY(check(cu.version(&version), "give its version"));
    RK_TRY(check(cu.device(&device, 0), "find a device"));
    RK_TRY(rk_nvrtc_open(version / 1000));
    RK_TRY(check(cu.name(name, sizeof name, device), "describe the device"));
    RK_TRY(check(cu.attribute(&major, COMPUTE_CAPABILITY_MAJOR, device), "describe the device"));
    RK_TRY(check(cu.attribute(&minor, COMPUTE_CAPABILITY_MINOR, device), "describe the device"));
    RK_TRY(check(cu.attribute(&n_units, MULTIPROCESSOR_COUNT, device), "describe the device"));
    RK_TRY(check(cu.memory(&hardware->info.n_bytes, device), "describe the device"));
    cu.set_flags(device, CTX_SCHED_BLOCKING_SYNC); /* waiting threads sleep; without it they only spin */
    RK_TRY(check(cu.retain(&context, device), "open the device"));
    architecture = 10 * major + minor;
    rk_format(hardware->info.name, sizeof hardware->info.name, "%s (CUDA)", name);
    hardware->info.n_units = (size_t)n_units;
    hardware->max_buffer = hardware->info.n_bytes;
    hardware->n_threads = RK_GPU_MAX_THREADS;
    hardware->n_grid_threads = 128;
    hardware->overlaps = true;
    return RK_OK;
}

static rk_status allocate(size_t size, void **buffer) {
    enter();
    return check(leave(cu.allocate(buffer, size)), "allocate memory");
}

static void release(void *buffer) {
    enter();
    leave(cu.release(buffer));
}

static void discard(void *kernel) {
    cuda_kernel *loaded = kernel;
    if (loaded->module) {
        enter();
        leave(cu.unload(loaded->module));
    }
    free(loaded);
}

static rk_status load(const void *cubin, void **kernel) {
    cuda_kernel *loaded = calloc(1, sizeof *loaded);
    if (!loaded)
        return RK_FAIL(RK_ERROR_MEMORY, "out of memory for the GPU's program");
    enter();
    int result = cu.load(&loaded->module, cubin);
    result = leave(result ? result : cu.function(&loaded->function, loaded->module, "run"));
    if (result)
        discard(loaded);
    else
        *kernel = loaded;
    return check(result, "load the program");
}

static rk_status compile(const char *source, void **kernel) {
    void *cubin;
    RK_TRY(rk_nvrtc_compile(source, architecture, &cubin));
    rk_status status = load(cubin, kernel);
    free(cubin);
    return status;
}

static rk_status open_queue(void **queue) {
    enter();
    return check(leave(cu.open_stream(queue, STREAM_NON_BLOCKING)), "open a stream");
}

static void close_queue(void *queue) {
    enter();
    leave(cu.close_stream(queue));
}

static rk_status write_buffer(void *queue, void *buffer, size_t offset, const void *data, size_t size) {
    enter();
    int result = cu.write((char *)buffer + offset, data, size, queue);
    return check(leave(result ? result : cu.wait(queue)), "copy to the device");
}

static rk_status read_buffer(void *queue, void *buffer, size_t offset, void *data, size_t size) {
    enter();
    int result = cu.read(data, (char *)buffer + offset, size, queue);
    return check(leave(result ? result : cu.wait(queue)), "copy from the device");
}

static rk_status launch(void *queue, const rk_gpu_grid *grid) {
    rk_gpu_grid g = *grid;
    void *function = ((cuda_kernel *)g.kernel)->function, *arguments[] = {&g.heap, &g.traces, &g.arguments};
    enter();
    int result = cu.launch(function, (unsigned)g.n_blocks, 1, 1, (unsigned)g.n_threads, 1, 1, 0, queue,
                           arguments, NULL);
    return check(leave(result), "launch the kernel");
}

static rk_status finish(void *queue) {
    enter();
    return check(leave(cu.wait(queue)), "run the kernel");
}

const rk_gpu_driver rk_cuda_driver = {"cuda",     open_cuda,   allocate,     release,     compile, discard,
                                      open_queue, close_queue, write_buffer, read_buffer, launch,  finish};
