#include "study/store.h"
#include "base/output.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Raise it when a record's meaning, or the trials that given options lead to, change. */
enum { FORMAT_VERSION = 1 };

static const char MANIFEST[] = "manifest.json";
static const char TRIAL_FILES[] = "*-[0-9][0-9][0-9][0-9][0-9]*.*";
static const char REMEDY[] = "choose another -o, or add --restart to discard its trials";

static rk_status read_json(const char *path, json_t **json) {
    FILE *stream = fopen(path, "rbe");
    *json = NULL;
    if (!stream)
        return errno == ENOENT ? RK_OK : RK_FAIL(RK_ERROR_IO, "cannot read %s: %s", path, strerror(errno));
    json_error_t error;
    *json = json_loadf(stream, 0, &error);
    fclose(stream);
    return *json ? RK_OK
                 : RK_FAIL(RK_ERROR_DATA, "%s is damaged (%s); delete it and run again", path, error.text);
}

static rk_status write_json(const char *path, const json_t *json) {
    rk_output output;
    RK_TRY(rk_output_open(path, &output));
    bool lost = json_dumpf(json, output.stream, JSON_COMPACT) != 0 && !ferror(output.stream);
    return rk_output_close(&output, lost ? RK_FAIL(RK_ERROR_MEMORY, "out of memory") : RK_OK);
}

/* Paths are left out because the digest stands for their content. */
static bool shapes_results(const rk_option *option, const char *command) {
    static const char *const neutral[] = {"threads", "memory", "json", "shard", "restart"};
    return rk_option_applies(option, command) && option->type != RK_OPTION_PATH &&
           !RK_FIND(neutral, option->name);
}

static json_t *make_manifest(const char *command, const char *digest, const rk_options *options) {
    json_t *values = json_object();
    for (size_t i = 0; i < rk_option_count(); i++) {
        const rk_option *option = rk_option_at(i);
        const char *value = rk_options_get(options, option->name);
        if (shapes_results(option, command))
            json_object_set_new(values, option->name, value ? json_string(value) : json_null());
    }
    return json_pack("{si ss ss ss ss so}", "format", FORMAT_VERSION, "command", command, "data", digest,
                     "release", rk_version(), "instruction_set", rk_instruction_set(), "options", values);
}

static bool agree(const json_t *stored, const json_t *wanted, const char *key) {
    return json_equal(json_object_get(stored, key), json_object_get(wanted, key));
}

static const char *text_of(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "unset";
}

static rk_status check_options(const char *path, json_t *stored, json_t *wanted) {
    for (void *at = json_object_iter(wanted); at; at = json_object_iter_next(wanted, at)) {
        const char *name = json_object_iter_key(at);
        if (!agree(stored, wanted, name))
            return RK_FAIL(RK_ERROR_DATA, "%s was made with --%s '%.300s', not '%.300s'; %s", path, name,
                           text_of(stored, name), text_of(wanted, name), REMEDY);
    }
    return RK_OK;
}

static rk_status check_manifest(const char *path, json_t *stored, json_t *wanted, const rk_options *options) {
    if (!agree(stored, wanted, "format"))
        return RK_FAIL(RK_ERROR_DATA, "%s has format %lld, but this release reads %d; update rankle, %s",
                       path, json_integer_value(json_object_get(stored, "format")), FORMAT_VERSION, REMEDY);
    if (!agree(stored, wanted, "command"))
        return RK_FAIL(RK_ERROR_DATA, "%s was made by `rankle %s`; %s", path, text_of(stored, "command"),
                       REMEDY);
    RK_TRY(check_options(path, json_object_get(stored, "options"), json_object_get(wanted, "options")));
    if (!agree(stored, wanted, "data"))
        return RK_FAIL(RK_ERROR_DATA, "%s was made from other traces; %s", path, REMEDY);
    if (!agree(stored, wanted, "release") || !agree(stored, wanted, "instruction_set"))
        rk_progress_notice(
            options, "%s was begun by rankle %s (%s): the result will hold, but may not repeat bit for bit",
            path, text_of(stored, "release"), text_of(stored, "instruction_set"));
    return RK_OK;
}

static rk_status remove_files(const rk_store *store, const char *pattern) {
    DIR *folder = opendir(store->path);
    if (!folder)
        return errno == ENOENT ? RK_OK
                               : RK_FAIL(RK_ERROR_IO, "cannot read %s: %s", store->path, strerror(errno));
    rk_status status = RK_OK;
    for (const struct dirent *entry; status == RK_OK && (entry = readdir(folder));)
        if (fnmatch(pattern, entry->d_name, 0) == 0 && unlinkat(dirfd(folder), entry->d_name, 0) != 0 &&
            errno != ENOENT)
            status =
                RK_FAIL(RK_ERROR_IO, "cannot remove %s/%s: %s", store->path, entry->d_name, strerror(errno));
    closedir(folder);
    return status;
}

rk_status rk_store_tidy(const rk_store *store) { return remove_files(store, "*.[0-9]*-[0-9]*.part"); }

/* Records go before their files and the manifest goes last, so that a kill on the way leaves a sound store.
 */
static rk_status remove_trials(const rk_store *store) {
    RK_TRY(remove_files(store, "*-[0-9][0-9][0-9][0-9][0-9]*.json"));
    RK_TRY(remove_files(store, TRIAL_FILES));
    return rk_store_tidy(store);
}

rk_status rk_store_remove(const rk_store *store) {
    RK_TRY(remove_trials(store));
    RK_TRY(remove_files(store, MANIFEST));
    rmdir(store->path);
    return RK_OK;
}

bool rk_store_holds_trials(const rk_store *store) {
    DIR *folder = opendir(store->path);
    bool found = false;
    for (const struct dirent *entry; folder && !found && (entry = readdir(folder));)
        found = fnmatch(TRIAL_FILES, entry->d_name, 0) == 0;
    if (folder)
        closedir(folder);
    return found;
}

/* Shards start together, so trials are looked for first: whoever wrote one had written the manifest. Without
 * a manifest of ours, files that look like trials may be anybody's, and even a restart leaves them alone. */
static rk_status claim(const rk_store *store, json_t *wanted, const rk_options *options) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", store->path, MANIFEST);
    bool begun = rk_store_holds_trials(store);
    json_t *stored;
    RK_TRY(read_json(path, &stored));
    rk_status status = RK_OK;
    bool fresh = !stored || rk_options_flag(options, "restart");
    if (stored ? !json_object_get(stored, "instruction_set") : begun)
        status = RK_FAIL(RK_ERROR_DATA, "%s holds files, but no %s of rankle's; choose another -o",
                         store->path, MANIFEST);
    else if (stored)
        status = fresh ? remove_trials(store) : check_manifest(store->path, stored, wanted, options);
    json_decref(stored);
    return status == RK_OK && fresh ? write_json(path, wanted) : status;
}

static rk_status make_folder(const char *folder, rk_store *store) {
    const char *parent = folder ? folder : getenv("TMPDIR");
    parent = parent && *parent ? parent : "/tmp";
    int length =
        snprintf(store->path, sizeof store->path, "%s/%s", parent, folder ? "trials" : "rankle-XXXXXX");
    if (length >= (int)sizeof store->path)
        return RK_FAIL(RK_ERROR_IO, "cannot write %.200s...: %s", parent, strerror(ENAMETOOLONG));
    if (!folder) {
        store->temporary = mkdtemp(store->path) != NULL;
        return store->temporary ? RK_OK
                                : RK_FAIL(RK_ERROR_IO, "cannot write in %s: %s", parent, strerror(errno));
    }
    return rk_output_folder(store->path);
}

rk_status rk_store_open(const char *folder, const char *command, const char *digest,
                        const rk_options *options, rk_store *store) {
    *store = (rk_store){0};
    RK_TRY(make_folder(folder, store));
    if (!folder)
        return RK_OK;
    json_t *wanted = make_manifest(command, digest, options);
    rk_status status = wanted ? claim(store, wanted, options) : RK_FAIL(RK_ERROR_MEMORY, "out of memory");
    json_decref(wanted);
    return status;
}

void rk_store_path(const rk_store *store, const char *round, size_t index, const char *suffix,
                   char path[PATH_MAX]) {
    snprintf(path, PATH_MAX, "%s/%.40s-%05zu.%.40s", store->path, round, index, suffix);
}

rk_status rk_store_read(const rk_store *store, const char *round, size_t index, json_t **record) {
    char path[PATH_MAX];
    rk_store_path(store, round, index, "json", path);
    return read_json(path, record);
}

rk_status rk_store_write(const rk_store *store, const char *round, size_t index, const json_t *record) {
    char path[PATH_MAX];
    rk_store_path(store, round, index, "json", path);
    return write_json(path, record);
}
