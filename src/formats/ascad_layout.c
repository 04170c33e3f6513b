#include "formats/ascad_layout.h"
#include "formats/hdf5_lock.h"

size_t rk_ascad_metadata_size(const rk_traces *traces) {
    size_t size = 0;
    for (rk_field field = 0; field < RK_N_FIELDS; field++)
        size += field != RK_FIELD_LABELS && traces->fields[field] ? traces->widths[field] : 0;
    return size;
}

static hid_t sample_type(rk_dtype dtype) {
    const hid_t types[RK_N_DTYPES] = {
        [RK_INT8] = H5T_STD_I8LE,      [RK_UINT8] = H5T_STD_U8LE,    [RK_INT16] = H5T_STD_I16LE,
        [RK_UINT16] = H5T_STD_U16LE,   [RK_INT32] = H5T_STD_I32LE,   [RK_FLOAT16] = H5T_IEEE_F32LE,
        [RK_FLOAT32] = H5T_IEEE_F32LE, [RK_FLOAT64] = H5T_IEEE_F64LE};
    hid_t type = H5Tcopy(types[dtype]);
    if (dtype == RK_FLOAT16) {
        H5Tset_fields(type, 15, 10, 5, 0, 10);
        H5Tset_size(type, 2);
        H5Tset_ebias(type, 15);
    }
    return type;
}

static hid_t metadata_type(const rk_traces *traces) {
    hid_t type = H5Tcreate(H5T_COMPOUND, rk_ascad_metadata_size(traces));
    size_t offset = 0;
    for (rk_field field = 0; field < RK_N_FIELDS; field++) {
        if (field == RK_FIELD_LABELS || !traces->fields[field])
            continue;
        bool count = field == RK_FIELD_DESYNC;
        hid_t member = H5Tarray_create2(count ? H5T_STD_U32LE : H5T_STD_U8LE, 1,
                                        &(hsize_t){count ? 1 : traces->widths[field]});
        H5Tinsert(type, rk_field_name(field), offset, member);
        H5Tclose(member);
        offset += traces->widths[field];
    }
    return type;
}

/* Takes over `type`. */
static bool reserve(hid_t group, const char *name, hid_t type, int rank, const hsize_t *dims,
                    size_t *offset) {
    hid_t space = H5Screate_simple(rank, dims, NULL), layout = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_alloc_time(layout, H5D_ALLOC_TIME_EARLY);
    H5Pset_fill_time(layout, H5D_FILL_TIME_NEVER);
    H5Pset_obj_track_times(layout, false); /* so that equal sets give equal files */
    hid_t dataset = H5Dcreate2(group, name, type, space, H5P_DEFAULT, layout, H5P_DEFAULT);
    haddr_t address = H5Dget_offset(dataset);
    *offset = (size_t)address;
    H5Pclose(layout);
    H5Sclose(space);
    H5Tclose(type);
    return H5Dclose(dataset) >= 0 && address != HADDR_UNDEF;
}

static bool lay_out_part(hid_t file, rk_ascad_part *part) {
    const rk_traces *traces = part->traces;
    hid_t group = part->group ? H5Gcreate2(file, part->group, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)
                              : H5Gopen2(file, "/", H5P_DEFAULT);
    const hsize_t dims[] = {traces->n_traces, traces->n_samples};
    bool made = reserve(group, "traces", sample_type(traces->dtype), 2, dims, &part->samples);
    if (rk_ascad_metadata_size(traces))
        made &= reserve(group, "metadata", metadata_type(traces), 1, dims, &part->metadata);
    if (traces->fields[RK_FIELD_LABELS])
        made &= reserve(group, "labels", H5Tcopy(H5T_STD_U8LE), 1, dims, &part->labels);
    return H5Gclose(group) >= 0 && made;
}

rk_status rk_ascad_lay_out(const char *path, const char *name, rk_ascad_part *parts, size_t n_parts) {
    rk_hdf5_enter();
    hid_t access = rk_hdf5_access();
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    bool made = file >= 0;
    for (size_t i = 0; made && i < n_parts; i++)
        made = lay_out_part(file, &parts[i]);
    made &= file >= 0 && H5Fclose(file) >= 0;
    rk_status status = made ? RK_OK : RK_FAIL(RK_ERROR_IO, "cannot write %s: %s", name, rk_hdf5_cause());
    H5Pclose(access);
    rk_hdf5_leave();
    return status;
}
