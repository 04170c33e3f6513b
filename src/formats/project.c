/* ChipWhisperer projects: NAME.cwp lists segments, each a .cfg file beside its .npy arrays. */
#include "base/text.h"
#include "formats/formats.h"

#include <ini.h>
#include <limits.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { MAX_SEGMENTS = 10000, LONGEST_FILE = 4 << 20, LONGEST_VALUE = 256 };

typedef struct {
    rk_arena arena;
    const char *paths[MAX_SEGMENTS];
    bool disabled[MAX_SEGMENTS], overflows;
} listing;

typedef struct {
    char prefix[LONGEST_VALUE];
    size_t n_traces;
    bool counted;
} segment;

/* Backslashes become slashes, and quotes go. */
static void clean_value(const char *value, char text[LONGEST_VALUE]) {
    size_t length = 0;
    for (; *value && length + 1 < LONGEST_VALUE; value++)
        if (*value != '"')
            text[length++] = (char)(*value == '\\' ? '/' : *value);
    text[length] = '\0';
}

static bool is_numbered(const char *name, const char *word, size_t *number) {
    size_t length = strlen(word);
    if (strncasecmp(name, word, length) != 0)
        return false;
    name += length;
    return rk_scan_size(&name, number) && !*name;
}

static int list_segment(void *context, const char *section, const char *name, const char *value) {
    (void)section;
    listing *list = context;
    size_t number;
    char text[LONGEST_VALUE];
    clean_value(value ? value : "", text);
    if (is_numbered(name, "enabled", &number) && number < MAX_SEGMENTS)
        list->disabled[number] = strcasecmp(text, "false") == 0 || strcmp(text, "0") == 0;
    if (!is_numbered(name, "tracefile", &number))
        return 1;
    if (number < MAX_SEGMENTS)
        list->paths[number] = rk_arena_format(&list->arena, "%s", text);
    else
        list->overflows = true;
    return 1;
}

static int describe_segment(void *context, const char *section, const char *name, const char *value) {
    (void)section;
    segment *found = context;
    if (value && strcasecmp(name, "prefix") == 0)
        clean_value(value, found->prefix);
    if (value && strcasecmp(name, "numTraces") == 0)
        found->counted = rk_scan_size(&value, &found->n_traces) && !*value;
    return 1;
}

/* Lines that are not INI, such as ChipWhisperer's nested sections, are passed over. */
static rk_status parse(const rk_blob *blob, ini_handler handler, void *context) {
    if (blob->size > LONGEST_FILE)
        return RK_FAIL(RK_ERROR_DATA, "%s has %zu bytes, over the limit of %d for a project file", blob->name,
                       blob->size, LONGEST_FILE);
    rk_arena arena = {0};
    char *text = RK_NEW(&arena, char, blob->size + 1);
    rk_status status = text ? rk_blob_read(blob, 0, blob->size, text) : rk_arena_check(&arena);
    if (status == RK_OK)
        ini_parse_string(text, handler, context);
    rk_arena_free(&arena);
    return status;
}

/* `name` and `ending`, in the folder of `file`. */
static void beside(const char *file, const char *name, const char *ending, char path[PATH_MAX]) {
    const char *slash = *name == '/' ? NULL : strrchr(file, '/');
    rk_format(path, PATH_MAX, "%.*s%s%s", slash ? (int)(slash + 1 - file) : 0, file, name, ending);
}

static rk_status open_needed(const rk_catalog *catalog, rk_tree tree, const char *path,
                             const rk_blob **blob) {
    RK_TRY(tree.open(tree.context, path, blob));
    return *blob ? RK_OK
                 : RK_FAIL(RK_ERROR_DATA,
                           "%s needs %s, which is missing; copy the project with its data folder",
                           catalog->file, path);
}

/* Arrays grow in steps during a capture, so they may end in rows that were never filled. */
static rk_status trim(rk_array *array, const rk_blob *blob, size_t n_traces) {
    size_t *n_rows = array->column_major ? &array->line_length : &array->n_lines;
    if (array->defect)
        return RK_OK;
    if (*n_rows < n_traces)
        return RK_FAIL(RK_ERROR_DATA, "%s has %zu rows, but its segment counts %zu traces", blob->name,
                       *n_rows, n_traces);
    *n_rows = n_traces;
    return RK_OK;
}

static rk_status add_segment(rk_catalog *catalog, const rk_blob *blob, const char *path, rk_tree tree) {
    static const char *const arrays[] = {"traces", "textin", "textout", "keylist", "knownkey"};
    segment found = {0};
    RK_TRY(parse(blob, describe_segment, &found));
    if (!found.counted)
        return RK_FAIL(RK_ERROR_DATA, "%s gives no numTraces; it is damaged or truncated", blob->name);
    catalog->unit++;
    for (size_t i = 0; found.n_traces && i < RK_COUNT(arrays); i++) {
        char ending[16], file[PATH_MAX];
        rk_format(ending, sizeof ending, "%s.npy", arrays[i]);
        beside(path, found.prefix, ending, file);
        RK_TRY(i == 0 ? open_needed(catalog, tree, file, &blob) : tree.open(tree.context, file, &blob));
        size_t first = catalog->n_arrays;
        if (blob)
            RK_TRY(rk_read_npy(catalog, blob, arrays[i]));
        for (; first < catalog->n_arrays && i + 1 < RK_COUNT(arrays); first++)
            RK_TRY(trim(catalog->arrays[first], blob, found.n_traces));
    }
    return RK_OK;
}

static rk_status add_segments(rk_catalog *catalog, const listing *list, const char *project, rk_tree tree) {
    RK_TRY(rk_arena_check(&list->arena));
    if (list->overflows)
        return RK_FAIL(RK_ERROR_DATA, "%s has over %d segments, which is the limit", catalog->file,
                       MAX_SEGMENTS);
    size_t before = catalog->n_arrays;
    for (size_t i = 0; i < MAX_SEGMENTS; i++) {
        char path[PATH_MAX];
        if (!list->paths[i] || list->disabled[i])
            continue;
        beside(project, list->paths[i], "", path);
        const rk_blob *blob;
        RK_TRY(open_needed(catalog, tree, path, &blob));
        RK_TRY(add_segment(catalog, blob, path, tree));
    }
    return catalog->n_arrays > before ? RK_OK
                                      : RK_FAIL(RK_ERROR_DATA, "%s lists no enabled traces", catalog->file);
}

rk_status rk_read_project_tree(rk_catalog *catalog, const rk_blob *project, const char *path, rk_tree tree) {
    listing *list = rk_arena_object(sizeof *list);
    if (!list)
        return RK_ERROR_MEMORY;
    catalog->format = "ChipWhisperer";
    rk_status status = parse(project, list_segment, list);
    if (status == RK_OK)
        status = add_segments(catalog, list, path, tree);
    rk_arena_free(&list->arena);
    return status;
}

static rk_status open_file(void *context, const char *path, const rk_blob **blob) {
    *blob = NULL;
    return access(path, F_OK) == 0 ? rk_catalog_open(context, path, blob) : RK_OK;
}

rk_status rk_read_project(rk_catalog *catalog, const rk_blob *blob, const char *stem) {
    (void)stem;
    return rk_read_project_tree(catalog, blob, blob->name, (rk_tree){open_file, catalog});
}

rk_status rk_read_segment(rk_catalog *catalog, const rk_blob *blob, const char *stem) {
    (void)stem;
    return add_segment(catalog, blob, blob->name, (rk_tree){open_file, catalog});
}
