/* Zips of NumPy arrays, as .npz files are, and zipped ChipWhisperer projects. A stored member is read in
 * place; a compressed one is inflated to the spool when its data is first needed. */
#include "formats/formats.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <zip.h>

enum { HEAD_BYTES = 4096, PIECE = 64 << 10 };

/* libzip serves one thread at a time, and the members of several zips may share a spool. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

typedef struct {
    rk_catalog *catalog;
    zip_t *zip;
} archive;

typedef struct {
    archive from;
    zip_uint64_t index;
    bool stored, spooled;
    size_t offset; /* in the spool */
} member;

static rk_status refuse(const rk_blob *blob, zip_error_t *error) {
    return RK_FAIL(RK_ERROR_DATA, "%s is damaged or truncated: %s", blob->name,
                   zip_error_code_zip(error) ? zip_error_strerror(error)
                                             : "it is not as long as the zip says");
}

static rk_status take(const rk_blob *blob, zip_file_t *file, void *out, size_t size) {
    return zip_fread(file, out, size) == (zip_int64_t)size ? RK_OK : refuse(blob, zip_file_get_error(file));
}

static rk_status read_in_place(const rk_blob *blob, zip_file_t *file, const rk_strips *strips) {
    bool dense = strips->pitch == strips->size && strips->out_pitch == strips->size;
    for (size_t i = 0; i < (dense ? 1 : strips->count); i++) {
        if (zip_fseek(file, (zip_int64_t)(strips->offset + i * strips->pitch), SEEK_SET) != 0)
            return refuse(blob, zip_file_get_error(file));
        RK_TRY(take(blob, file, strips->out + i * strips->out_pitch,
                    strips->size * (dense ? strips->count : 1)));
    }
    return RK_OK;
}

static rk_status read_head(const rk_blob *blob, zip_file_t *file, const rk_strips *strips) {
    char head[HEAD_BYTES];
    RK_TRY(take(blob, file, head, strips->offset + strips->size));
    memcpy(strips->out, head + strips->offset, strips->size);
    return RK_OK;
}

static rk_status inflate_all(const rk_blob *blob, zip_file_t *file) {
    member *entry = blob->state;
    rk_spool *spool = &entry->from.catalog->spool;
    char piece[PIECE];
    entry->offset = spool->blob.size;
    for (size_t done = 0; done < blob->size; done += PIECE) {
        RK_TRY(take(blob, file, piece, rk_min(PIECE, blob->size - done)));
        RK_TRY(rk_spool_append(spool, piece, rk_min(PIECE, blob->size - done)));
    }
    /* Reading the end makes libzip compare the checksum. */
    entry->spooled = zip_fread(file, piece, 1) == 0;
    return entry->spooled ? RK_OK : refuse(blob, zip_file_get_error(file));
}

static rk_status read_locked(const rk_blob *blob, const rk_strips *strips) {
    const member *entry = blob->state;
    zip_file_t *file = zip_fopen_index(entry->from.zip, entry->index, 0);
    if (!file)
        return refuse(blob, zip_get_error(entry->from.zip));
    bool in_head = strips->count == 1 && strips->offset + strips->size <= HEAD_BYTES &&
                   strips->offset + strips->size < blob->size;
    rk_status status = entry->stored ? read_in_place(blob, file, strips)
                       : in_head     ? read_head(blob, file, strips)
                                     : inflate_all(blob, file);
    zip_fclose(file);
    return status;
}

static rk_status read_member(const rk_blob *blob, const rk_strips *strips) {
    const member *entry = blob->state;
    pthread_mutex_lock(&lock);
    rk_status status = entry->spooled ? RK_OK : read_locked(blob, strips);
    bool spooled = entry->spooled;
    pthread_mutex_unlock(&lock);
    if (!spooled)
        return status;
    rk_strips moved = *strips;
    moved.offset += entry->offset;
    const rk_blob *spool = &entry->from.catalog->spool.blob;
    return spool->read(spool, &moved);
}

typedef struct {
    archive from;
    const rk_blob *file;
} listing;

static rk_status open_member(const listing *list, zip_uint64_t index, const rk_blob **blob) {
    zip_stat_t found;
    if (zip_stat_index(list->from.zip, index, 0, &found) != 0)
        return refuse(list->file, zip_get_error(list->from.zip));
    member entry = {list->from, index, found.comp_method == ZIP_CM_STORE};
    if (found.comp_size > list->file->size ||
        found.size > rk_product(found.comp_size, entry.stored ? 1 : RK_MAX_INFLATION))
        return RK_FAIL(RK_ERROR_DATA, "%s claims more data for %s than it holds", list->file->name,
                       found.name);
    rk_arena *arena = &list->from.catalog->arena;
    rk_blob made = {rk_arena_format(arena, "%s (%s)", list->file->name, found.name), found.size, read_member,
                    rk_arena_copy(arena, &entry, sizeof entry)};
    *blob = rk_arena_copy(arena, &made, sizeof made);
    return rk_arena_check(arena);
}

static rk_status open_named(void *context, const char *path, const rk_blob **blob) {
    const listing *list = context;
    zip_int64_t index = zip_name_locate(list->from.zip, path, 0);
    *blob = NULL;
    return index < 0 ? RK_OK : open_member(list, (zip_uint64_t)index, blob);
}

static rk_status add_members(listing *list, const char *extension) {
    rk_catalog *catalog = list->from.catalog;
    for (zip_int64_t i = 0; i < zip_get_num_entries(list->from.zip, 0); i++) {
        const char *name = zip_get_name(list->from.zip, (zip_uint64_t)i, 0),
                   *dot = name ? strrchr(name, '.') : NULL;
        if (!dot || strcasecmp(dot, extension) != 0 || strncmp(name, "__MACOSX/", 9) == 0)
            continue;
        const rk_blob *blob;
        char stem[PATH_MAX];
        snprintf(stem, sizeof stem, "%.*s", (int)(dot - name), name);
        RK_TRY(open_member(list, (zip_uint64_t)i, &blob));
        RK_TRY(strcmp(extension, ".cwp") == 0
                   ? rk_read_project_tree(catalog, blob, name, (rk_tree){open_named, list})
                   : rk_read_npy(catalog, blob, stem));
    }
    return RK_OK;
}

static void mention_unlisted(const listing *list, size_t n_read) {
    size_t n_segments = 0;
    for (zip_int64_t i = 0; i < zip_get_num_entries(list->from.zip, 0); i++) {
        const char *name = zip_get_name(list->from.zip, (zip_uint64_t)i, 0);
        n_segments += name && strstr(name, "/config_") && strstr(name, ".cfg");
    }
    if (n_read && n_segments > n_read)
        rk_progress_notice(list->from.catalog->options,
                           "%s holds %zu segments, of which its project enables %zu", list->file->name,
                           n_segments, n_read);
}

static void close_zip(void *zip) { zip_discard(zip); }

rk_status rk_read_zip(rk_catalog *catalog, const rk_blob *blob, const char *stem) {
    (void)stem;
    int code;
    listing list = {{catalog, zip_open(blob->name, ZIP_RDONLY, &code)}, blob};
    if (!list.from.zip) {
        zip_error_t error;
        zip_error_init_with_code(&error, code);
        rk_status status = refuse(blob, &error);
        zip_error_fini(&error);
        return status;
    }
    RK_TRY(rk_catalog_defer(catalog, close_zip, list.from.zip));
    size_t before = catalog->n_arrays, first_unit = catalog->unit;
    RK_TRY(add_members(&list, ".cwp"));
    mention_unlisted(&list, catalog->unit - first_unit);
    if (catalog->n_arrays == before)
        RK_TRY(add_members(&list, ".npy"));
    if (catalog->n_arrays == before)
        return RK_FAIL(RK_ERROR_DATA, "%s holds no .npy array and no ChipWhisperer project; unpack it first",
                       blob->name);
    return RK_OK;
}
