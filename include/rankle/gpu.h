/* The device that the option device=gpu uses. */
#ifndef RANKLE_GPU_H
#define RANKLE_GPU_H

#include "rankle/status.h"

/* Opens it, or fails with the reason why there is none. `*name`, such as "NVIDIA H100 (CUDA)", lasts as long
 * as the process. Any thread may call it. */
RK_API rk_status rk_gpu_name(const char **name);

#endif
