#include "base/output.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static rk_status refuse(const char *path, int error) {
    return RK_FAIL(RK_ERROR_IO, "cannot write %s: %s", path, strerror(error));
}

rk_status rk_output_open(const char *path, rk_output *output) {
    /* Renaming would replace a device, a pipe or a link instead of writing through it. */
    struct stat existing;
    if (stat(path, &existing) == 0 && !S_ISREG(existing.st_mode))
        return RK_FAIL(RK_ERROR_IO, "cannot write %s: it is not a regular file; choose another name", path);
    if (!realpath(path, output->path) && snprintf(output->path, PATH_MAX, "%s", path) >= PATH_MAX)
        return refuse(path, ENAMETOOLONG);

    static atomic_uint serial;
    do {
        snprintf(output->temporary, sizeof output->temporary, "%s.%d-%u.part", output->path, getpid(),
                 serial++);
        output->stream = fopen(output->temporary, "wbxe");
    } while (!output->stream && errno == EEXIST);
    return output->stream ? RK_OK : refuse(path, errno);
}

rk_status rk_output_close(rk_output *output, rk_status status) {
    FILE *stream = output->stream;
    if (status == RK_OK && (fflush(stream) != 0 || ferror(stream) || fsync(fileno(stream)) != 0))
        status = refuse(output->path, errno);
    if (fclose(stream) != 0 && status == RK_OK)
        status = refuse(output->path, errno);
    if (status == RK_OK && rename(output->temporary, output->path) != 0)
        status = refuse(output->path, errno);
    if (status != RK_OK)
        unlink(output->temporary);
    return status;
}

rk_status rk_output_write(const char *path, const void *data, size_t size) {
    rk_output output;
    RK_TRY(rk_output_open(path, &output));
    fwrite(data, 1, size, output.stream);
    return rk_output_close(&output, RK_OK);
}

rk_status rk_output_folder(const char *path) {
    char parent[PATH_MAX];
    if (snprintf(parent, sizeof parent, "%s/", path) >= PATH_MAX)
        return refuse(path, ENAMETOOLONG);
    for (char *slash = strchr(parent + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(parent, 0777) != 0 && errno != EEXIST)
            return refuse(path, errno);
        *slash = '/';
    }
    return access(parent, W_OK) == 0 ? RK_OK : refuse(path, errno);
}
