#include "formats/blob.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SMALL_GAP = 4096, /* reading over a gap this long costs less than another system call */
    BOUNCE_BYTES = 64 << 10
};

static rk_status refuse(const char *name) {
    return RK_FAIL(RK_ERROR_IO, "cannot read %s: %s", name, strerror(errno));
}

static rk_status read_all(int file, const char *name, size_t offset, size_t size, char *out) {
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(file, out + done, size - done, (off_t)(offset + done));
        if (got == 0)
            return RK_FAIL(RK_ERROR_DATA, "%s became shorter while it was read", name);
        if (got < 0 && errno != EINTR)
            return refuse(name);
        done += got > 0 ? (size_t)got : 0;
    }
    return RK_OK;
}

static rk_status read_strips(int file, const char *name, const rk_strips *strips) {
    size_t size = strips->size, pitch = strips->pitch;
    if (strips->count == 1 || (pitch == size && strips->out_pitch == size))
        return read_all(file, name, strips->offset, size * strips->count, strips->out);
    char bounce[BOUNCE_BYTES];
    size_t step = pitch <= size + SMALL_GAP ? rk_max(BOUNCE_BYTES / pitch, 1) : 1;
    for (size_t first = 0; first < strips->count; first += step) {
        size_t count = rk_min(step, strips->count - first);
        char *out = strips->out + first * strips->out_pitch;
        RK_TRY(read_all(file, name, strips->offset + first * pitch, (count - 1) * pitch + size,
                        count > 1 ? bounce : out));
        for (size_t i = 0; count > 1 && i < count; i++)
            memcpy(out + i * strips->out_pitch, bounce + i * pitch, size);
    }
    return RK_OK;
}

typedef struct {
    const char *path; /* absolute, as the host program may change its folder */
    struct stat opened;
} file_state;

static rk_status read_file(const rk_blob *blob, const rk_strips *strips) {
    const file_state *state = blob->state;
    int file = open(state->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return refuse(blob->name);
    struct stat now;
    bool same =
        fstat(file, &now) == 0 && now.st_dev == state->opened.st_dev && now.st_ino == state->opened.st_ino;
    rk_status status = same ? read_strips(file, blob->name, strips)
                            : RK_FAIL(RK_ERROR_DATA, "%s was replaced after it was opened", blob->name);
    close(file);
    return status;
}

rk_status rk_blob_file(rk_arena *arena, const char *path, const rk_blob **blob) {
    file_state state;
    char absolute[PATH_MAX];
    if (stat(path, &state.opened) != 0)
        return refuse(path);
    if (!S_ISREG(state.opened.st_mode))
        return RK_FAIL(RK_ERROR_IO, "cannot read %s: it is not a regular file", path);
    if (!realpath(path, absolute))
        return refuse(path);
    state.path = rk_arena_format(arena, "%s", absolute);
    rk_blob made = {rk_arena_format(arena, "%s", path), (size_t)state.opened.st_size, read_file,
                    rk_arena_copy(arena, &state, sizeof state)};
    *blob = rk_arena_copy(arena, &made, sizeof made);
    return rk_arena_check(arena);
}

rk_status rk_blob_require(const rk_blob *blob, size_t offset, size_t size) {
    if (offset <= blob->size && size <= blob->size - offset)
        return RK_OK;
    return RK_FAIL(RK_ERROR_DATA,
                   "%s is truncated: it has %zu bytes, but needs %.0f; copy or download it again", blob->name,
                   blob->size, (double)offset + (double)size);
}

rk_status rk_blob_read(const rk_blob *blob, size_t offset, size_t size, void *out) {
    RK_TRY(rk_blob_require(blob, offset, size));
    return size ? blob->read(blob, &(rk_strips){offset, size, 1, size, out, size}) : RK_OK;
}

bool rk_write_at(int file, size_t offset, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t put = pwrite(file, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (put < 0 && errno != EINTR)
            return false;
        done += put > 0 ? (size_t)put : 0;
    }
    return true;
}

static rk_status read_spool(const rk_blob *blob, const rk_strips *strips) {
    return read_strips(((const rk_spool *)blob)->file, blob->name, strips);
}

static const char *temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static rk_status refuse_spool(void) {
    return RK_FAIL(RK_ERROR_IO, "cannot unpack the traces into %s: %s; set TMPDIR to a folder with room",
                   temporary_folder(), strerror(errno));
}

rk_status rk_spool_append(rk_spool *spool, const void *bytes, size_t size) {
    if (!spool->blob.read) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/rankle-XXXXXX", temporary_folder());
        spool->file = mkostemp(path, O_CLOEXEC);
        if (spool->file < 0)
            return refuse_spool();
        unlink(path);
        spool->blob = (rk_blob){"a temporary file", 0, read_spool};
    }
    if (!rk_write_at(spool->file, spool->blob.size, bytes, size))
        return refuse_spool();
    spool->blob.size += size;
    return RK_OK;
}

void rk_spool_close(rk_spool *spool) {
    if (spool->blob.read)
        close(spool->file);
}
