/* From a DATA operand to files, and from each file's first bytes to its reader. */
#include "formats/assemble.h"
#include "formats/formats.h"
#include "rankle/info.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum { HEAD_SIZE = 4096 };

static bool is_project(const uint8_t *head, size_t size) {
    return memmem(head, size, "[Trace Management]", 18) != NULL;
}

static bool is_segment(const uint8_t *head, size_t size) {
    return memmem(head, size, "[Trace Config]", 14) != NULL;
}

static bool is_text(const uint8_t *head, size_t size) { return !memchr(head, 0, size); }

/* The first row that fits wins. `extensions` pick the files of a folder, and name the format of one that is
 * too damaged to be known by its content. */
static const struct format {
    const char *name, *extensions, *magic;
    bool (*fits)(const uint8_t *head, size_t size);
    rk_reader *read;
} formats[] = {
    {"HDF5", ".h5 .hdf5 .hdf .ets", "\x89HDF\r\n\x1a\n", NULL, rk_read_hdf5},
    {"NumPy", ".npy", "\x93NUMPY", NULL, rk_read_npy},
    {"NumPy zip", ".npz .zip", "PK\3\4", NULL, rk_read_zip},
    {"MATLAB 7.3", "", "MATLAB 7.3", NULL, rk_read_matlab_hdf5},
    {"MATLAB", ".mat", "MATLAB", NULL, rk_read_matlab},
    {"TRS", ".trs", NULL, rk_looks_like_trs, rk_read_trs},
    {"ChipWhisperer", ".cwp", NULL, is_project, rk_read_project},
    {"ChipWhisperer", "", NULL, is_segment, rk_read_segment},
    {"CSV", ".csv .tsv", NULL, is_text, rk_read_csv},
};

/* What people have in place of their data, by its first bytes. */
static const struct {
    const char *magic, *trouble;
} impostors[] = {
    {"version https://git-lfs", "is a Git LFS pointer, not the data; fetch it with `git lfs pull`"},
    {"<!doctype html", "is a web page, not the data; download the raw file"},
    {"<html", "is a web page, not the data; download the raw file"},
    {"\x1f\x8b", "is compressed with gzip; unpack it first"},
    {"\x80\x04\x95", "is a pickle, which is never loaded; save its arrays with numpy.savez"},
    {"\x80\x05\x95", "is a pickle, which is never loaded; save its arrays with numpy.savez"},
    {"\xff\xfe", "is UTF-16 text; save it as CSV in UTF-8"},
};

static const char *extension_of(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? dot : path + strlen(path);
}

static const struct format *format_by_extension(const char *path) {
    const char *extension = extension_of(path);
    size_t length = strlen(extension);
    for (size_t i = 0; length && i < RK_COUNT(formats); i++)
        for (const char *at = formats[i].extensions; (at = strchr(at, '.')); at++)
            if (strcspn(at, " ") == length && strncasecmp(at, extension, length) == 0)
                return &formats[i];
    return NULL;
}

static const struct format *format_by_content(const uint8_t *head, size_t size) {
    for (size_t i = 0; i < RK_COUNT(formats); i++) {
        const char *magic = formats[i].magic;
        if (magic ? size >= strlen(magic) && memcmp(head, magic, strlen(magic)) == 0
                  : formats[i].fits(head, size))
            return &formats[i];
    }
    return NULL;
}

static rk_status identify(const rk_blob *blob, const struct format **format) {
    uint8_t head[HEAD_SIZE + 1] = {0};
    size_t size = rk_min(blob->size, HEAD_SIZE);
    RK_TRY(rk_blob_read(blob, 0, size, head));
    if (size == 0)
        return RK_FAIL(RK_ERROR_DATA, "%s is empty", blob->name);
    for (size_t i = 0; i < RK_COUNT(impostors); i++)
        if (strncasecmp((const char *)head, impostors[i].magic, strlen(impostors[i].magic)) == 0)
            return RK_FAIL(RK_ERROR_DATA, "%s %s", blob->name, impostors[i].trouble);
    const struct format *named = format_by_extension(blob->name);
    *format = format_by_content(head, size);
    if (!*format || (*format)->fits == is_text)
        *format = named ? named : *format;
    if (*format)
        return RK_OK;
    return RK_FAIL(
        RK_ERROR_DATA,
        "%s is in no known format; rankle reads HDF5, ETS, NumPy, TRS, ChipWhisperer, MATLAB and CSV",
        blob->name);
}

static rk_status add_file(rk_catalog *catalog, const char *path) {
    const rk_blob *blob;
    const struct format *format;
    RK_TRY(rk_catalog_open(catalog, path, &blob));
    RK_TRY(identify(blob, &format));
    const char *slash = strrchr(path, '/'), *base = slash ? slash + 1 : path;
    char stem[NAME_MAX + 1];
    snprintf(stem, sizeof stem, "%.*s", (int)(extension_of(base) - base), base);
    catalog->file = blob->name;
    catalog->format = format->name;
    catalog->unit++;
    return format->read(catalog, blob, stem);
}

/* A .txt file counts only if its name is a role's, so that a folder's README does not. */
static int is_member(const struct dirent *entry) {
    const char *name = entry->d_name, *extension = extension_of(name);
    bool named = strcasecmp(extension, ".txt") == 0 && rk_name_is_telling(name);
    return *name != '.' && (named || format_by_extension(name));
}

/* In a project's own folder of traces, only these tell how many rows of the arrays were filled. */
static int lists_segment(const struct dirent *entry) {
    return fnmatch("config_*.cfg", entry->d_name, 0) == 0;
}

static rk_status add_folder(rk_catalog *catalog, const char *path) {
    struct dirent **entries;
    int count = scandir(path, &entries, lists_segment, versionsort);
    if (count == 0) {
        free((void *)entries);
        count = scandir(path, &entries, is_member, versionsort);
    }
    if (count < 0)
        return RK_FAIL(RK_ERROR_IO, "cannot read %s: %s", path, strerror(errno));
    rk_status status =
        count ? RK_OK
              : RK_FAIL(RK_ERROR_DATA,
                        "the folder %s holds no trace files; folders within it are not searched", path);
    for (int i = 0; i < count; i++) {
        char member[PATH_MAX + NAME_MAX + 2];
        snprintf(member, sizeof member, "%s%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/",
                 entries[i]->d_name);
        if (status == RK_OK)
            status = add_file(catalog, member);
        free(entries[i]);
    }
    free((void *)entries);
    return status;
}

static rk_status add_path(rk_catalog *catalog, const char *path) {
    struct stat found;
    return stat(path, &found) == 0 && S_ISDIR(found.st_mode) ? add_folder(catalog, path)
                                                             : add_file(catalog, path);
}

static int by_version(const void *one, const void *other) {
    return strverscmp(*(char *const *)one, *(char *const *)other);
}

static rk_status add_pattern(rk_catalog *catalog, const char *pattern) {
    struct stat found;
    glob_t matches;
    if (stat(pattern, &found) == 0 || glob(pattern, GLOB_NOSORT, NULL, &matches) != 0)
        return add_path(catalog, pattern);
    qsort((void *)matches.gl_pathv, matches.gl_pathc, sizeof(char *), by_version);
    rk_status status = RK_OK;
    for (size_t i = 0; status == RK_OK && i < matches.gl_pathc; i++)
        status = add_path(catalog, matches.gl_pathv[i]);
    globfree(&matches);
    return status;
}

/* A file that really has a comma or a star in its name comes first. */
static rk_status add_operand(rk_catalog *catalog, const char *operand) {
    struct stat found;
    if (stat(operand, &found) == 0 || !strchr(operand, ','))
        return add_pattern(catalog, operand);
    char *list = rk_arena_format(&catalog->arena, "%s", operand), *rest;
    RK_TRY(rk_arena_check(&catalog->arena));
    for (char *item = strtok_r(list, ",", &rest); item; item = strtok_r(NULL, ",", &rest))
        RK_TRY(add_pattern(catalog, item));
    return RK_OK;
}

rk_status rk_traces_open(const char *path, rk_part part, const rk_options *options, rk_traces **traces) {
    rk_catalog *catalog;
    RK_TRY(rk_catalog_create(options, &catalog));
    rk_status status = add_operand(catalog, path);
    if (status == RK_OK)
        status = rk_assemble(catalog, path, part, traces);
    catalog->options = NULL;
    rk_catalog_release(catalog);
    return status;
}

rk_status rk_inspect_path(const char *path, const rk_options *options, rk_info **info) {
    rk_traces *traces, *attack = NULL;
    RK_TRY(rk_traces_open(path, RK_PART_PROFILING, options, &traces));
    rk_status status =
        traces->part == RK_PART_WHOLE ? RK_OK : rk_traces_open(path, RK_PART_ATTACK, options, &attack);
    if (status == RK_OK)
        status = rk_inspect(traces, attack, options, info);
    rk_traces_free(attack);
    rk_traces_free(traces);
    return status;
}
