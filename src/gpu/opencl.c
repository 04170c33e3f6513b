/* OpenCL 1.2. All engines share one queue: the standard leaves it undefined what happens when two queues
 * change one buffer, even in different places. */
#include "base/text.h"
#include "gpu/driver.h"

#include <pthread.h>
#include <stdlib.h>

/* From cl.h. */
enum {
    MEM_OBJECT_ALLOCATION_FAILURE = -4,
    MEM_READ_WRITE = 1,
    DEVICE_TYPE_CPU = 2,
    DEVICE_TYPE_GPU = 4,
    DEVICE_TYPE_ACCELERATOR = 8,
    DEVICE_TYPE = 0x1000,
    DEVICE_MAX_COMPUTE_UNITS = 0x1002,
    DEVICE_MAX_MEM_ALLOC_SIZE = 0x1010,
    DEVICE_GLOBAL_MEM_SIZE = 0x101F,
    DEVICE_COMPILER_AVAILABLE = 0x1028,
    DEVICE_NAME = 0x102B,
    DEVICE_HOST_UNIFIED_MEMORY = 0x1035,
    PROGRAM_BUILD_LOG = 0x1183,
    KERNEL_WORK_GROUP_SIZE = 0x11B0
};

enum { MAX_LISTED = 32 };

static const char *const symbols[] = {"clGetPlatformIDs",
                                      "clGetDeviceIDs",
                                      "clGetDeviceInfo",
                                      "clCreateContext",
                                      "clCreateCommandQueue",
                                      "clCreateBuffer",
                                      "clReleaseMemObject",
                                      "clCreateProgramWithSource",
                                      "clBuildProgram",
                                      "clGetProgramBuildInfo",
                                      "clReleaseProgram",
                                      "clCreateKernel",
                                      "clGetKernelWorkGroupInfo",
                                      "clSetKernelArg",
                                      "clReleaseKernel",
                                      "clEnqueueWriteBuffer",
                                      "clEnqueueReadBuffer",
                                      "clEnqueueNDRangeKernel",
                                      "clFinish"};
static struct {
    int (*platforms)(unsigned capacity, void **platforms, unsigned *count);
    int (*devices)(void *platform, uint64_t type, unsigned capacity, void **devices, unsigned *count);
    int (*device_info)(void *device, unsigned what, size_t capacity, void *value, size_t *size);
    void *(*create_context)(const intptr_t *properties, unsigned n_devices, void *const *devices,
                            void *notify, void *data, int *result);
    void *(*create_queue)(void *context, void *device, uint64_t properties, int *result);
    void *(*create_buffer)(void *context, uint64_t flags, size_t size, void *host, int *result);
    int (*release_buffer)(void *buffer);
    void *(*create_program)(void *context, unsigned count, const char **sources, const size_t *lengths,
                            int *result);
    int (*build)(void *program, unsigned n_devices, void *const *devices, const char *options, void *notify,
                 void *data);
    int (*build_info)(void *program, void *device, unsigned what, size_t capacity, void *value, size_t *size);
    int (*release_program)(void *program);
    void *(*create_kernel)(void *program, const char *name, int *result);
    int (*kernel_info)(void *kernel, void *device, unsigned what, size_t capacity, void *value, size_t *size);
    int (*set_argument)(void *kernel, unsigned index, size_t size, const void *value);
    int (*release_kernel)(void *kernel);
    int (*write)(void *queue, void *buffer, unsigned blocking, size_t offset, size_t size, const void *data,
                 unsigned n_events, void *const *events, void **event);
    int (*read)(void *queue, void *buffer, unsigned blocking, size_t offset, size_t size, void *data,
                unsigned n_events, void *const *events, void **event);
    int (*launch)(void *queue, void *kernel, unsigned n_axes, const size_t *offset, const size_t *global,
                  const size_t *local, unsigned n_events, void *const *events, void **event);
    int (*finish)(void *queue);
} cl;

static void *device, *context, *the_queue;

static rk_status check(int result, const char *action) {
    if (result == 0)
        return RK_OK;
    return RK_FAIL(result == MEM_OBJECT_ALLOCATION_FAILURE ? RK_ERROR_MEMORY : RK_ERROR_IO,
                   "OpenCL cannot %s: error %d", action, result);
}

/* A number of 32 or 64 bits, on a little-endian host; 0 if the device does not say. */
static size_t property(void *of, unsigned what) {
    uint64_t value = 0;
    cl.device_info(of, what, sizeof value, &value, NULL);
    return value;
}

/* A card with its own memory, then a built-in one, then the rest; among equals, the one with more units. */
static size_t merit(void *of) {
    size_t kind =
        property(of, DEVICE_TYPE) & DEVICE_TYPE_GPU ? 3 - !!property(of, DEVICE_HOST_UNIFIED_MEMORY) : 1;
    return property(of, DEVICE_COMPILER_AVAILABLE) ? kind << 32 | property(of, DEVICE_MAX_COMPUTE_UNITS) : 0;
}

static void *best_device(void) {
    void *platforms[MAX_LISTED], *best = NULL;
    unsigned n_platforms = 0;
    cl.platforms(MAX_LISTED, platforms, &n_platforms);
    for (size_t i = 0; i < rk_min(n_platforms, MAX_LISTED); i++) {
        void *devices[MAX_LISTED];
        unsigned n_devices = 0;
        cl.devices(platforms[i], DEVICE_TYPE_CPU | DEVICE_TYPE_GPU | DEVICE_TYPE_ACCELERATOR, MAX_LISTED,
                   devices, &n_devices);
        for (size_t j = 0; j < rk_min(n_devices, MAX_LISTED); j++)
            best = merit(devices[j]) > (best ? merit(best) : 0) ? devices[j] : best;
    }
    return best;
}

static rk_status open_opencl(rk_gpu_hardware *hardware) {
    RK_TRY(rk_gpu_load((const char *[]){"libOpenCL.so.1", NULL}, symbols, RK_COUNT(symbols), &cl));
    device = best_device();
    if (!device)
        return RK_FAIL(RK_ERROR_IO, "no driver lists a device");
    int result;
    context = cl.create_context(NULL, 1, &device, NULL, NULL, &result);
    RK_TRY(check(result, "open the device"));
    the_queue = cl.create_queue(context, device, 0, &result);
    RK_TRY(check(result, "open a queue"));

    char name[256] = "";
    bool is_gpu = property(device, DEVICE_TYPE) & DEVICE_TYPE_GPU;
    cl.device_info(device, DEVICE_NAME, sizeof name - 1, name, NULL);
    rk_format(hardware->info.name, sizeof hardware->info.name, "%.120s (OpenCL%s)", name,
              is_gpu ? "" : ", not a GPU");
    hardware->info.n_units = rk_max(1, property(device, DEVICE_MAX_COMPUTE_UNITS));
    hardware->info.n_bytes = property(device, DEVICE_GLOBAL_MEM_SIZE);
    hardware->max_buffer = property(device, DEVICE_MAX_MEM_ALLOC_SIZE);
    /* A CPU runs a block's threads one after another, and compiles again for each size of block. */
    hardware->n_threads = is_gpu ? 256 : 1;
    hardware->n_grid_threads = is_gpu ? 128 : 1;
    return RK_OK;
}

static rk_status allocate(size_t size, void **buffer) {
    int result;
    *buffer = cl.create_buffer(context, MEM_READ_WRITE, size, NULL, &result);
    return check(result, "allocate memory");
}

static void release(void *buffer) { cl.release_buffer(buffer); }

static rk_status refuse(void *program, int result) {
    size_t size = 0;
    cl.build_info(program, device, PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log)
        cl.build_info(program, device, PROGRAM_BUILD_LOG, size, log, NULL);
    rk_error_set("OpenCL cannot compile the network (error %d): %s", result, log ? log : "");
    free(log);
    return RK_ERROR_IO;
}

static rk_status compile(const char *source, void **kernel) {
    int result;
    void *program = cl.create_program(context, 1, &source, NULL, &result);
    RK_TRY(check(result, "read the program"));
    result = cl.build(program, 1, &device, "-w -cl-denorms-are-zero", NULL, NULL);
    if (result == 0)
        *kernel = cl.create_kernel(program, "run", &result);
    rk_status status = result ? refuse(program, result) : RK_OK;
    cl.release_program(program); /* the kernel holds it */
    return status;
}

static void discard(void *kernel) { cl.release_kernel(kernel); }

static rk_status open_queue(void **queue) {
    *queue = the_queue;
    return RK_OK;
}

static void close_queue(void *queue) { (void)queue; }

static rk_status write_buffer(void *queue, void *buffer, size_t offset, const void *data, size_t size) {
    return check(cl.write(queue, buffer, true, offset, size, data, 0, NULL, NULL), "copy to the device");
}

static rk_status read_buffer(void *queue, void *buffer, size_t offset, void *data, size_t size) {
    return check(cl.read(queue, buffer, true, offset, size, data, 0, NULL, NULL), "copy from the device");
}

/* Blocks shrink if the kernel's registers leave room for fewer threads; it works with any number. */
static int enqueue(void *queue, const rk_gpu_grid *grid) {
    size_t limit = 1;
    int result = cl.kernel_info(grid->kernel, device, KERNEL_WORK_GROUP_SIZE, sizeof limit, &limit, NULL);
    result = result ? result : cl.set_argument(grid->kernel, 0, sizeof grid->heap, &grid->heap);
    result = result ? result : cl.set_argument(grid->kernel, 1, sizeof grid->traces, &grid->traces);
    result = result ? result : cl.set_argument(grid->kernel, 2, sizeof grid->arguments, &grid->arguments);
    size_t local = rk_min(grid->n_threads, limit), global = grid->n_blocks * local;
    return result ? result : cl.launch(queue, grid->kernel, 1, NULL, &global, &local, 0, NULL, NULL);
}

static rk_status launch(void *queue, const rk_gpu_grid *grid) {
    /* Arguments belong to the kernel, which is shared. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    int result = enqueue(queue, grid);
    pthread_mutex_unlock(&lock);
    return check(result, "launch the kernel");
}

static rk_status finish(void *queue) { return check(cl.finish(queue), "run the kernel"); }

const rk_gpu_driver rk_opencl_driver = {"opencl",   open_opencl, allocate,     release,     compile, discard,
                                        open_queue, close_queue, write_buffer, read_buffer, launch,  finish};
