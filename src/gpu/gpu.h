/* The GPU engine. The process has one device, opened at first use: CUDA's first if there is one, else the
 * best OpenCL device, which may be a CPU. RANKLE_GPU=cuda or opencl tries only that interface.
 *
 * Each engine belongs to one thread, and calls that engines make at the same time share launches. To train
 * many models at once, give each a thread; these sleep while the device works. Results do not depend on what
 * else runs. A fault of the device or its compiler is RK_ERROR_IO. */
#ifndef RK_GPU_GPU_H
#define RK_GPU_GPU_H

#include "net/engine.h"

typedef struct {
    char name[160]; /* such as "NVIDIA H100 (CUDA)" */
    size_t n_units; /* multiprocessors: this many small models fill the device */
    size_t n_bytes; /* of memory */
} rk_gpu_info;

/* Opens the device, or says why there is none. `*info` lasts as long as the process. */
rk_status rk_gpu_open(const rk_gpu_info **info);

/* As rk_engine_create, but with no saliency; `setup->pool` is unused. A call to the engine moves the
 * parameters there and back, so give it hundreds of steps at a time. */
rk_status rk_gpu_engine_create(rk_net *net, const rk_engine_setup *setup, rk_engine **engine);

/* Promises that the feed's samples stay in place and unchanged until the engine is freed. They then cross to
 * the device once for all engines, instead of at each call. Does nothing to another kind of engine. */
rk_status rk_gpu_keep(rk_engine *engine, const rk_feed *feed);

#endif
