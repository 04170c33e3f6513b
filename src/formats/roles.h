/* What an array's name says about it. */
#ifndef RK_FORMATS_ROLES_H
#define RK_FORMATS_ROLES_H

#include "base/options.h"
#include "rankle/traces.h"

/* The values of rk_field, and two more. */
typedef int rk_role;
enum {
    RK_ROLE_TRACES = RK_N_FIELDS,
    RK_ROLE_DATA, /* several fields side by side */
    RK_N_ROLES
};

const char *rk_role_name(rk_role role);

typedef enum { RK_NAME_UNRELATED, RK_NAME_HINTS, RK_NAME_CONTAINS, RK_NAME_IS } rk_name_fit;

/* How well the last component of `name` stands for the role, whatever its case, prefix or suffix. */
rk_name_fit rk_name_role(const char *name, rk_role role);

/* Whether it is, or contains, the name of the traces or of a field. */
bool rk_name_is_telling(const char *name);

/* The part that any component names: "Profiling_traces/labels", "x_test". RK_PART_WHOLE if none does. */
rk_part rk_name_part(const char *name);

/* Whether the names differ only in their numbers, as the files of one capture do. */
bool rk_names_are_serial(const char *one, const char *other);

/* Whether `wanted` is the name or its last components, in any case, with or without a file's extension. */
bool rk_name_answers(const char *name, const char *wanted);

/* What --field says of the role, or NULL. `text` holds the result. */
rk_status rk_role_setting(const rk_options *options, rk_role role, char text[256], const char **setting);

/* Where --field ROLE=@OFFSET[+LENGTH] puts the field; an empty span if it does not. */
rk_status rk_field_place(const rk_options *options, rk_field field, rk_span *span);

#endif
