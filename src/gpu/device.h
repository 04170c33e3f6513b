/* The process's device, and what its engines share: memory, compiled programs, traces and launches.
 * All of it may be used from any thread, once rk_gpu_open has succeeded. */
#ifndef RK_GPU_DEVICE_H
#define RK_GPU_DEVICE_H

#include "gpu/driver.h"
#include "gpu/program.h"

typedef struct {
    const rk_gpu_driver *driver;
    rk_gpu_hardware hardware;
} rk_gpu_device;

const rk_gpu_device *rk_gpu_get(void);

/* Memory. Blocks are cut from a few large buffers, since a launch reaches only the buffers that it names. */
typedef struct rk_gpu_block {
    void *buffer;
    size_t offset, size; /* bytes, in whole grains */
    size_t buffer_size;
    struct rk_gpu_block *next;
} rk_gpu_block;

rk_status rk_gpu_take(size_t size, rk_gpu_block **block);
void rk_gpu_give_back(rk_gpu_block *block); /* accepts NULL, as do the two below */

/* Kernels. Equal sources get the same one, and the last few are kept after their engines have gone. */
rk_status rk_gpu_kernel_acquire(const char *source, void **kernel);
void rk_gpu_kernel_release(void *kernel);

/* Traces on the device, packed. Integers of up to 16 bits keep their type, and the rest become floats. */
typedef struct rk_gpu_traces {
    rk_feed feed;
    size_t n_samples;
    rk_dtype dtype;
    rk_gpu_block *block; /* a mean and a gain for each trace, then the samples */
    size_t samples;      /* their offset in it */
    size_t n_users;
    struct rk_gpu_traces *next;
} rk_gpu_traces;

/* A `shared` copy also serves others who ask for the same feed while it is held. */
rk_status rk_gpu_traces_acquire(void *queue, const rk_feed *feed, size_t n_samples, bool shared,
                                rk_gpu_traces **traces);
void rk_gpu_traces_release(rk_gpu_traces *traces);

/* Whether the feed's traces are among these, and from which on. */
bool rk_gpu_traces_hold(const rk_gpu_traces *traces, const rk_feed *feed, size_t *first);

/* Launches. */
typedef struct {
    const rk_gpu_program *program;
    void *kernel, *queue;
    const rk_gpu_block *workspace, *traces;
    rk_gpu_job job;
} rk_gpu_request;

/* Runs all of a job's steps, along with those of other threads that have the same kernel and buffers. */
rk_status rk_gpu_run(const rk_gpu_request *request);

/* A model has one block, which runs many steps a launch, or is spread over many, with a launch for each
 * phase. Both give the same bits. Tests and benchmarks can force either, while no engine runs. */
typedef enum { RK_GPU_EITHER, RK_GPU_ONE_BLOCK, RK_GPU_SPREAD } rk_gpu_layout;

void rk_gpu_force(rk_gpu_layout layout);

#endif
