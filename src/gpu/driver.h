/* What CUDA and OpenCL each supply. Their libraries are loaded at run time, so building needs neither.
 * Any thread may call any function. */
#ifndef RK_GPU_DRIVER_H
#define RK_GPU_DRIVER_H

#include "gpu/gpu.h"
#include "gpu/job.h"

typedef struct {
    rk_gpu_info info;
    size_t max_buffer;     /* bytes */
    size_t n_threads;      /* of a block that has a model to itself */
    size_t n_grid_threads; /* of a block that shares one */
    bool overlaps;         /* launches on different queues run side by side */
} rk_gpu_hardware;

typedef struct {
    void *kernel, *heap, *traces;
    rk_gpu_launch arguments;
    size_t n_blocks, n_threads;
} rk_gpu_grid;

typedef struct {
    const char *name; /* as in RANKLE_GPU */
    rk_status (*open)(rk_gpu_hardware *hardware);

    rk_status (*allocate)(size_t size, void **buffer);
    void (*release)(void *buffer);
    rk_status (*compile)(const char *source, void **kernel);
    void (*discard)(void *kernel);
    rk_status (*open_queue)(void **queue);
    void (*close_queue)(void *queue);

    /* A queue works in order. Only `launch` returns before its work is done. */
    rk_status (*write)(void *queue, void *buffer, size_t offset, const void *data, size_t size);
    rk_status (*read)(void *queue, void *buffer, size_t offset, void *data, size_t size);
    rk_status (*launch)(void *queue, const rk_gpu_grid *grid);
    rk_status (*finish)(void *queue);
} rk_gpu_driver;

extern const rk_gpu_driver rk_cuda_driver, rk_opencl_driver;

/* Loads the first of the libraries that exists, and fills a struct of function pointers with `n_symbols` of
 * its symbols. `files` ends with NULL. */
rk_status rk_gpu_load(const char *const *files, const char *const *symbols, size_t n_symbols,
                      void *functions);

/* Finds an NVRTC for drivers of this major version of CUDA. Call it before the next, and from one thread. */
rk_status rk_nvrtc_open(int version);

/* Compiles for an architecture such as 90. The caller frees `*cubin`. */
rk_status rk_nvrtc_compile(const char *source, int architecture, void **cubin);

#endif
