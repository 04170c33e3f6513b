/* HDF5 in any layout: ASCAD, CHES CTF, estraces, MATLAB 7.3. Every dataset is listed, and every member of a
 * compound one. Those stored in one run are read straight from the file, in parallel and with no lock. */
#include "formats/formats.h"
#include "formats/hdf5_array.h"

#include <stdio.h>
#include <string.h>

enum { CACHE_SLOTS = 10007, SPARSE_BYTES = 16 << 20 };

typedef struct {
    rk_catalog *catalog;
    const rk_blob *blob;
    bool matlab;
    hid_t file;
    hid_t *types; /* made for reading; they belong to no file */
    size_t n_types;
    rk_status status;
} reader;

typedef struct {
    hid_t id, type;
    size_t rank, dims[H5S_MAX_RANK];
    size_t offset; /* in the file; 0 unless the values lie there in one run, as they are in memory */
    const char *defect;
} dataset;

static void close_file(void *state) {
    rk_hdf5_enter();
    H5Fclose(((reader *)state)->file);
    for (size_t i = 0; i < ((reader *)state)->n_types; i++)
        H5Tclose(((reader *)state)->types[i]);
    rk_hdf5_leave();
}

static bool can_unpack(hid_t layout) {
    for (int i = 0; i < H5Pget_nfilters(layout); i++)
        if (H5Zfilter_avail(H5Pget_filter2(layout, (unsigned)i, NULL, NULL, NULL, 0, NULL, NULL)) <= 0)
            return false;
    return true;
}

static void find_storage(const reader *from, dataset *set) {
    hid_t space = H5Dget_space(set->id), layout = H5Dget_create_plist(set->id);
    hsize_t dims[H5S_MAX_RANK];
    int rank = H5Sget_simple_extent_dims(space, dims, NULL);
    size_t bytes = H5Tget_size(set->type);
    for (; (int)set->rank < rank; set->rank++)
        bytes = rk_product(bytes, set->dims[set->rank] = dims[set->rank]);
    haddr_t offset = H5Dget_offset(set->id);
    if (rank < 0 || H5Sget_simple_extent_type(space) == H5S_NULL)
        set->defect = "is empty";
    else if (H5Pget_layout(layout) == H5D_VIRTUAL || H5Pget_external_count(layout) > 0)
        set->defect = "is stored in other files; name those instead";
    else if (!can_unpack(layout))
        set->defect =
            "needs a filter that HDF5 lacks, such as lzf; set HDF5_PLUGIN_PATH, or save it with gzip";
    else if (bytes > SPARSE_BYTES &&
             bytes / (H5Pget_nfilters(layout) > 0 ? RK_MAX_INFLATION : 16) > from->blob->size)
        set->defect = "claims far more data than the file holds; it was not written to the end";
    else if (offset != HADDR_UNDEF && H5Dget_storage_size(set->id) == bytes)
        set->offset = offset;
    H5Pclose(layout);
    H5Sclose(space);
}

/* Lines are read a few at a time, so a chunk is inflated only once if the cache holds a whole band of chunks,
 * and a second for the threads that are ahead. It is set on opening. */
static hid_t reopen_with_cache(const reader *from, const dataset *set, hid_t root, const char *name) {
    hid_t layout = H5Dget_create_plist(set->id);
    hsize_t chunk[H5S_MAX_RANK];
    bool chunked =
        H5Pget_layout(layout) == H5D_CHUNKED && H5Pget_chunk(layout, H5S_MAX_RANK, chunk) == (int)set->rank;
    H5Pclose(layout);
    if (!chunked)
        return set->id;
    size_t bytes = 2 * H5Tget_size(set->type);
    for (size_t axis = 0; axis < set->rank; axis++)
        bytes = rk_product(bytes, axis ? rk_round_up(set->dims[axis], rk_max(chunk[axis], 1)) : chunk[axis]);
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk_cache(access, CACHE_SLOTS, rk_min(bytes, from->catalog->memory_limit / 4), 0);
    H5Dclose(set->id);
    hid_t id = H5Dopen2(root, name, access);
    H5Pclose(access);
    return id;
}

/* MATLAB keeps text as 16-bit numbers, and says so in an attribute. */
static bool is_matlab_text(hid_t id) {
    char class[16] = "";
    hid_t attribute = H5Aopen(id, "MATLAB_class", H5P_DEFAULT), type = H5Aget_type(attribute);
    hid_t space = H5Aget_space(attribute);
    if (H5Tget_size(type) == 4 && H5Sget_simple_extent_npoints(space) == 1)
        H5Aread(attribute, type, class);
    H5Sclose(space);
    H5Tclose(type);
    H5Aclose(attribute);
    return strcmp(class, "char") == 0;
}

/* Takes over `type`. */
static rk_status keep_type(reader *from, hid_t type) {
    hid_t *types = rk_catalog_grow(from->catalog, from->types, from->n_types, sizeof type);
    if (!types) {
        H5Tclose(type);
        return rk_arena_check(&from->catalog->arena);
    }
    from->types = types;
    from->types[from->n_types++] = type;
    return RK_OK;
}

/* `member` is NULL for a dataset that is not compound; else `type` and `within` are the member's. */
static rk_status add_array(reader *from, const dataset *set, const char *name, const char *member, hid_t type,
                           size_t within) {
    rk_array array = {name, .column_major = from->matlab};
    rk_hdf5_source source = {set->id, set->type, set->rank};
    size_t count = rk_hdf5_element(type, &array, &source.variable);
    rk_array_shape(&array, set->dims, set->rank, source.axes);
    if (from->matlab && array.element.size == 2 && is_matlab_text(set->id))
        array.element = (rk_element){'t', 2, 2, array.element.swapped};
    source.whole_lines = member || count != 1;
    if (source.whole_lines && array.line_length != 1)
        array.defect = "has more than two dimensions";
    if (source.whole_lines) {
        array.line_length = count;
        array.pitch = H5Tget_size(set->type);
        source.axes[1] = set->rank;
    }
    if (member && (within > array.pitch || H5Tget_size(type) > array.pitch - within))
        array.defect = "is damaged";
    array.defect = set->defect ? set->defect : array.defect;

    if (set->offset && !source.variable) {
        array.blob = from->blob;
        array.offset = set->offset + within;
    } else if (!array.defect) {
        source.type = member ? H5Tcreate(H5T_COMPOUND, H5Tget_size(type)) : H5Tcopy(type);
        if (member)
            H5Tinsert(source.type, member, 0, type);
        RK_TRY(keep_type(from, source.type));
        array.read = rk_hdf5_read;
        array.state = rk_arena_copy(&from->catalog->arena, &source, sizeof source);
    }
    return rk_catalog_add(from->catalog, array);
}

static rk_status add_members(reader *from, const dataset *set, const char *name) {
    rk_status status = RK_OK;
    int count = H5Tget_nmembers(set->type);
    for (unsigned i = 0; status == RK_OK && (int)i < count; i++) {
        char *member = H5Tget_member_name(set->type, i), path[1024];
        snprintf(path, sizeof path, "%s/%s", name, member ? member : "");
        hid_t type = H5Tget_member_type(set->type, i);
        status = add_array(from, set, path, member ? member : "", type, H5Tget_member_offset(set->type, i));
        H5Tclose(type);
        H5free_memory(member);
    }
    return status;
}

static rk_status refuse(const reader *from) {
    const char *cause = rk_hdf5_cause();
    if (strstr(cause, "truncated"))
        return RK_FAIL(RK_ERROR_DATA, "%s is truncated at %zu bytes; copy or download it again",
                       from->blob->name, from->blob->size);
    return RK_FAIL(RK_ERROR_DATA, "%s is damaged or truncated, or is not HDF5: %s", from->blob->name, cause);
}

/* Links to other files are never followed. */
static herr_t visit(hid_t root, const char *name, const H5L_info_t *link, void *context) {
    reader *from = context;
    if (link->type != H5L_TYPE_HARD || *name == '#')
        return 0;
    hid_t object = H5Oopen(root, name, H5P_DEFAULT);
    if (object < 0) {
        from->status = refuse(from);
    } else if (H5Iget_type(object) != H5I_DATASET) {
        H5Oclose(object);
    } else {
        dataset set = {object, H5Dget_type(object)};
        find_storage(from, &set);
        set.id = reopen_with_cache(from, &set, root, name);
        from->status = H5Tget_class(set.type) == H5T_COMPOUND
                           ? add_members(from, &set, name)
                           : add_array(from, &set, name, NULL, set.type, 0);
        H5Tclose(set.type);
    }
    return from->status != RK_OK;
}

static void list_file(reader *from) {
    hid_t access = rk_hdf5_access();
    from->file = H5Fopen(from->blob->name, H5F_ACC_RDONLY, access);
    if (from->file < 0 || H5Lvisit(from->file, H5_INDEX_NAME, H5_ITER_INC, visit, from) < 0)
        from->status = refuse(from);
    H5Pclose(access);
}

static rk_status read_file(rk_catalog *catalog, const rk_blob *blob, bool matlab) {
    reader *from = rk_arena_copy(&catalog->arena, &(reader){catalog, blob, matlab}, sizeof *from);
    RK_TRY(rk_arena_check(&catalog->arena));
    rk_hdf5_enter();
    list_file(from);
    rk_hdf5_leave();
    /* A file that the library need not read gives its descriptor back, so a set may have thousands. */
    if (from->n_types)
        RK_TRY(rk_catalog_defer(catalog, close_file, from));
    else if (from->file >= 0)
        close_file(from);
    return from->status;
}

rk_status rk_read_hdf5(rk_catalog *catalog, const rk_blob *blob, const char *stem) {
    (void)stem;
    return read_file(catalog, blob, false);
}

rk_status rk_read_matlab_hdf5(rk_catalog *catalog, const rk_blob *blob, const char *stem) {
    (void)stem;
    return read_file(catalog, blob, true);
}
