/* First fit. The list holds each buffer's blocks in order, after an empty block at offset 0 that stands for
 * it. */
#include "gpu/device.h"

#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static rk_gpu_block *blocks;

static size_t usual_buffer_size(void) {
    const rk_gpu_hardware *hardware = &rk_gpu_get()->hardware;
    return rk_min(rk_min(hardware->info.n_bytes / 32, hardware->max_buffer), (size_t)2 << 30);
}

static bool ends_buffer(const rk_gpu_block *block) { return !block->next || block->next->size == 0; }

static size_t room_after(const rk_gpu_block *block) {
    return (ends_buffer(block) ? block->buffer_size : block->next->offset) - block->offset - block->size;
}

/* Where memory is short, a buffer of just the size that is needed may still fit. */
static rk_status add_buffer(size_t size, rk_gpu_block **link) {
    const rk_gpu_device *device = rk_gpu_get();
    rk_gpu_block head = {.buffer_size = rk_max(size, usual_buffer_size())};
    if (size > device->hardware.max_buffer)
        return RK_FAIL(RK_ERROR_MEMORY, "its limit is %.0f MB in one piece",
                       (double)device->hardware.max_buffer / 1e6);
    if (device->driver->allocate(head.buffer_size, &head.buffer) != RK_OK) {
        head.buffer_size = size;
        RK_TRY(device->driver->allocate(size, &head.buffer));
    }
    *link = malloc(sizeof head);
    if (!*link) {
        device->driver->release(head.buffer);
        return RK_FAIL(RK_ERROR_MEMORY, "the host is out of memory");
    }
    **link = head;
    return RK_OK;
}

static rk_status take(size_t size, rk_gpu_block **block) {
    rk_gpu_block **link = &blocks;
    while (*link && room_after(*link) < size)
        link = &(*link)->next;
    if (!*link)
        RK_TRY(add_buffer(size, link));
    rk_gpu_block *before = *link, *made = malloc(sizeof *made);
    if (!made)
        return RK_FAIL(RK_ERROR_MEMORY, "the host is out of memory");
    *made = (rk_gpu_block){before->buffer, before->offset + before->size, size, before->buffer_size,
                           before->next};
    *block = before->next = made;
    return RK_OK;
}

rk_status rk_gpu_take(size_t size, rk_gpu_block **block) {
    pthread_mutex_lock(&lock);
    rk_status status = take(rk_round_up(rk_max(size, 1), RK_GPU_GRAIN), block);
    pthread_mutex_unlock(&lock);
    if (status != RK_OK)
        return RK_FAIL(
            status, "cannot take %.0f MB on %s (%s); use fewer traces, a narrower --window or --device cpu",
            (double)size / 1e6, rk_gpu_get()->hardware.info.name, rk_last_error());
    return RK_OK;
}

/* An empty buffer goes back to the driver, but for a first one of the usual size: the next engine will want
 * it. */
void rk_gpu_give_back(rk_gpu_block *block) {
    if (!block)
        return;
    pthread_mutex_lock(&lock);
    rk_gpu_block **link = &blocks;
    while ((*link)->next != block)
        link = &(*link)->next;
    rk_gpu_block *before = *link;
    before->next = block->next;
    free(block);
    if (before->size == 0 && ends_buffer(before) &&
        (before != blocks || before->buffer_size > usual_buffer_size())) {
        *link = before->next;
        rk_gpu_get()->driver->release(before->buffer);
        free(before);
    }
    pthread_mutex_unlock(&lock);
}
