/* Files that are written whole or not at all: to a temporary name beside the target, synced, then renamed. */
#ifndef RK_BASE_OUTPUT_H
#define RK_BASE_OUTPUT_H

#include "base/error.h"

#include <limits.h>
#include <stdio.h>

typedef struct {
    FILE *stream;
    char path[PATH_MAX];
    char temporary[PATH_MAX + 48]; /* for libraries that open files by name */
} rk_output;

rk_status rk_output_open(const char *path, rk_output *output);

/* Puts the file in place if `status` is RK_OK and every write succeeded; else removes it. Returns the first
 * failure. */
rk_status rk_output_close(rk_output *output, rk_status status);

rk_status rk_output_write(const char *path, const void *data, size_t size);

/* Makes a folder and its parents; one that exists is fine. */
rk_status rk_output_folder(const char *path);

#endif
