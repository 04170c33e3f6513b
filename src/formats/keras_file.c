#include "base/text.h"
#include "formats/blob.h"
#include "formats/hdf5_lock.h"
#include "formats/keras.h"
#include "kernels/statistics.h"

#include <stdlib.h>
#include <string.h>
#include <zip.h>

enum { MAX_TEXT = 16 << 20, MAX_NAMES = 16, MAX_INFLATION = 16 };

struct rk_keras_file {
    rk_arena arena;
    hid_t hdf5, access;
    json_t *config;
    bool is_zip;
};

/* A link may lead to any file of the user's, whose bytes would end up in the model. */
static herr_t refuse_link(const char *parent_file, const char *parent_group, const char *file,
                          const char *object, unsigned *flags, hid_t access, void *context) {
    (void)parent_file, (void)parent_group, (void)file, (void)object, (void)flags, (void)access, (void)context;
    return -1;
}

static char *read_string(hid_t attribute, hid_t type, size_t count, size_t index) {
    char *text = NULL;
    if (H5Tis_variable_str(type) > 0) {
        char *strings[MAX_NAMES] = {0};
        if (H5Aread(attribute, type, strings) >= 0 && strings[index])
            text = strdup(strings[index]);
        for (size_t i = 0; i < count; i++)
            H5free_memory(strings[i]);
        return text;
    }
    size_t size = H5Tget_size(type);
    char *all = size && size <= MAX_TEXT ? calloc(count, size) : NULL;
    if (all && H5Aread(attribute, type, all) >= 0)
        text = strndup(all + index * size, size);
    free(all);
    return text;
}

/* String number `index` of an attribute, to free; NULL if there is none. */
static char *string_attribute(hid_t object, const char *name, size_t index) {
    hid_t attribute = H5Aopen(object, name, H5P_DEFAULT), type = H5Aget_type(attribute),
          space = H5Aget_space(attribute);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    bool is_there = H5Tget_class(type) == H5T_STRING && count > (hssize_t)index && count <= MAX_NAMES;
    char *text = is_there ? read_string(attribute, type, (size_t)count, index) : NULL;
    H5Sclose(space);
    H5Tclose(type);
    H5Aclose(attribute);
    return text;
}

static rk_status open_plain(const char *path, rk_keras_file *file) {
    file->hdf5 = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    if (file->hdf5 < 0)
        return RK_FAIL(RK_ERROR_DATA, "not a whole Keras model, .h5 or .keras (%s)", rk_hdf5_cause());
    char *text = string_attribute(file->hdf5, "model_config", 0);
    if (!text)
        return RK_FAIL(RK_ERROR_DATA,
                       "it holds no Keras model; save one with model.save(), not save_weights()");
    file->config = json_loads(text, 0, NULL);
    free(text);
    return RK_OK;
}

static rk_status read_member(zip_t *zip, const char *name, size_t limit, rk_arena *arena, char **bytes,
                             size_t *size) {
    zip_stat_t about;
    if (zip_stat(zip, name, 0, &about) != 0)
        return RK_FAIL(RK_ERROR_DATA, "a zip file, but not a .keras model: it has no %s", name);
    if (about.size > limit)
        return RK_FAIL(RK_ERROR_DATA, "its %s claims %.0f bytes, over the limit of %zu", name,
                       (double)about.size, limit);
    *size = about.size;
    *bytes = RK_NEW(arena, char, *size);
    RK_TRY(rk_arena_check(arena));
    zip_file_t *member = zip_fopen(zip, name, 0);
    /* Reading past the end has the checksum checked. */
    bool whole = member && zip_fread(member, *bytes, *size) == (zip_int64_t)*size &&
                 zip_fread(member, &(char){0}, 1) == 0;
    if (member)
        zip_fclose(member);
    return whole ? RK_OK : RK_FAIL(RK_ERROR_DATA, "its %s is damaged; copy the file again", name);
}

static rk_status open_members(zip_t *zip, size_t zip_size, rk_arena *scratch, rk_keras_file *file) {
    char *bytes;
    size_t size;
    RK_TRY(read_member(zip, "config.json", MAX_TEXT, scratch, &bytes, &size));
    file->config = json_loadb(bytes, size, 0, NULL);
    RK_TRY(read_member(zip, "model.weights.h5", MAX_TEXT + MAX_INFLATION * zip_size, scratch, &bytes, &size));
    hid_t in_memory = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_core(in_memory, 1 << 20, false);
    H5Pset_file_image(in_memory, bytes, size);
    file->hdf5 =
        H5Fopen("/nonexistent/weights", H5F_ACC_RDONLY, in_memory); /* an image must not name a real file */
    H5Pclose(in_memory);
    return file->hdf5 >= 0 ? RK_OK : RK_FAIL(RK_ERROR_DATA, "its weights are damaged; copy the file again");
}

static rk_status open_zip(const char *path, size_t size, rk_keras_file *file) {
    zip_t *zip = zip_open(path, ZIP_RDONLY, NULL);
    if (!zip)
        return RK_FAIL(RK_ERROR_DATA, "the zip file is truncated or damaged; copy it again");
    rk_arena scratch = {0};
    rk_status status = open_members(zip, size, &scratch, file);
    rk_arena_free(&scratch);
    zip_discard(zip);
    return status;
}

static rk_status open_either(const char *path, rk_keras_file *file) {
    const rk_blob *blob;
    char magic[2] = {0};
    RK_TRY(rk_blob_file(&file->arena, path, &blob));
    RK_TRY(rk_blob_read(blob, 0, rk_min(sizeof magic, blob->size), magic));
    file->is_zip = memcmp(magic, "PK", sizeof magic) == 0;
    rk_hdf5_enter();
    file->access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_elink_cb(file->access, refuse_link, NULL);
    rk_status status = file->is_zip ? open_zip(path, blob->size, file) : open_plain(path, file);
    rk_hdf5_leave();
    return status == RK_OK && !file->config ? RK_FAIL(RK_ERROR_DATA, "its configuration is not valid JSON")
                                            : status;
}

rk_status rk_keras_open(const char *path, rk_keras_file **file, const json_t **config) {
    rk_keras_file *made = rk_arena_object(sizeof *made);
    if (!made)
        return RK_ERROR_MEMORY;
    made->hdf5 = made->access = H5I_INVALID_HID;
    rk_status status = open_either(path, made);
    if (status != RK_OK) {
        rk_keras_close(made);
        return status;
    }
    *file = made;
    *config = made->config;
    return RK_OK;
}

void rk_keras_close(rk_keras_file *file) {
    rk_hdf5_enter();
    H5Pclose(file->access);
    H5Fclose(file->hdf5);
    rk_hdf5_leave();
    json_decref(file->config);
    rk_arena_free(&file->arena);
}

static hid_t open_array(const rk_keras_file *file, const rk_keras_place *place, size_t index) {
    char path[512];
    if (file->is_zip) {
        rk_format(path, sizeof path, "layers/%s/vars/%zu", place->group, index);
        return H5Dopen2(file->hdf5, path, file->access);
    }
    rk_format(path, sizeof path, "model_weights/%s", place->name);
    hid_t group = H5Oopen(file->hdf5, path, file->access);
    char *name = string_attribute(group, "weight_names", index);
    hid_t dataset = name ? H5Dopen2(group, name, file->access) : H5I_INVALID_HID;
    free(name);
    H5Oclose(group);
    return dataset;
}

static bool is_inside(hid_t dataset) {
    hid_t creation = H5Dget_create_plist(dataset);
    bool inside = H5Pget_external_count(creation) == 0 && H5Pget_layout(creation) != H5D_VIRTUAL;
    H5Pclose(creation);
    return inside && H5Dget_storage_size(dataset) > 0;
}

/* A dense layer that acts on each position stands as a convolution of width 1, with one more axis. */
static bool has_shape(hid_t dataset, const rk_tensor *tensor) {
    hsize_t axes[H5S_MAX_RANK];
    hid_t space = H5Dget_space(dataset);
    int n_axes = H5Sget_simple_extent_dims(space, axes, NULL);
    bool same = n_axes > 0 && (size_t)n_axes <= tensor->n_axes &&
                H5Sget_simple_extent_npoints(space) == (hssize_t)tensor->size;
    for (int a = 1; same && a <= n_axes; a++)
        same = axes[n_axes - a] == tensor->axes[tensor->n_axes - (size_t)a];
    H5Sclose(space);
    return same;
}

rk_status rk_keras_read(const rk_keras_file *file, const rk_keras_place *place, size_t index,
                        const rk_tensor *tensor, float *values) {
    rk_hdf5_enter();
    hid_t dataset = open_array(file, place, index);
    const char *fault = dataset < 0 || !is_inside(dataset) ? "are not in the file"
                        : !has_shape(dataset, tensor) ? "do not have the shape that its configuration gives"
                        : H5Dread(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) < 0
                            ? "cannot be read"
                            : NULL;
    H5Dclose(dataset);
    rk_hdf5_leave();
    if (!fault && !rk_statistics_kernels_get()->all_finite(values, tensor->size))
        fault = "are not finite: its training diverged";
    return fault ? RK_FAIL(RK_ERROR_DATA, "the weights of the layer '%s' %s", place->name, fault) : RK_OK;
}
