/* Typed access to the options inside the library. Values were checked when set, so reading cannot fail; a
 * name that is not in the table is a programming error. The table's rows are in base/options/. */
#ifndef RK_BASE_OPTIONS_H
#define RK_BASE_OPTIONS_H

#include "base/error.h"
#include "rankle/options.h"

typedef struct {
    size_t start, end; /* `end` is SIZE_MAX where it was left open */
} rk_span;

/* NULL if there is no such option. */
const rk_option *rk_option_find(const char *name);

/* An option with no value reads as false, 0, everything, all bytes or no key. */
bool rk_options_flag(const rk_options *options, const char *name);
size_t rk_options_size(const rk_options *options, const char *name);
double rk_options_real(const rk_options *options, const char *name);
rk_span rk_options_span(const rk_options *options, const char *name);
uint16_t rk_options_bytes(const rk_options *options, const char *name); /* bit j stands for byte j */
size_t rk_options_key(const rk_options *options, const char *name, uint8_t key[32]); /* returns the size */
bool rk_options_is(const rk_options *options, const char *name, const char *value);

/* For jobs that take a single key byte. Fails if `byte` was not given or names several. */
rk_status rk_options_one_byte(const rk_options *options, size_t *byte);

RK_PRINTF(3) rk_status rk_options_setf(rk_options *options, const char *name, const char *format, ...);

/* Sets each of "name=value name=value" that has not been given: how a preset supplies defaults. */
rk_status rk_options_suggest(rk_options *options, const char *settings);

/* Tells the watcher how far a stage is. Returns RK_CANCELLED if the job is to stop. Call it only on the
 * thread that started the job; give clones that go to other threads their own watcher, or none. */
rk_status rk_progress_report(const rk_options *options, const char *stage, double done, double total);
RK_PRINTF(2) void rk_progress_notice(const rk_options *options, const char *format, ...);

#endif
