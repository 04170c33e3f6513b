/* The options of every job, and its progress. Names and values are those of the command's flags. */
#ifndef RANKLE_OPTIONS_H
#define RANKLE_OPTIONS_H

#include "rankle/status.h"

typedef enum {
    RK_OPTION_FLAG,   /* "true" or "false" */
    RK_OPTION_INT,    /* within min and max */
    RK_OPTION_REAL,   /* within min and max */
    RK_OPTION_CHOICE, /* one of the words in `form`, in any letter case */
    RK_OPTION_SPAN,   /* "N" for 0:N, or "START:END" with END left out; either side may be empty */
    RK_OPTION_BYTES,  /* "all", or key byte numbers such as "0,5" or "0-3" */
    RK_OPTION_KEY,    /* 16, 24 or 32 bytes in hex */
    RK_OPTION_PATH,
    RK_OPTION_TEXT,
    RK_OPTION_LIST /* text that may be set several times; the values are kept one a line */
} rk_option_type;

/* A row of the option table. */
typedef struct {
    const char *name;
    rk_option_type type;
    const char *form;     /* how help shows the value: "N", "START:END", "adam|rmsprop|adamax" */
    const char *fallback; /* the default; NULL if there is none or the job chooses */
    const char *commands; /* the commands that take it, split by spaces; "*" for all */
    const char *help;
    double min, max;
} rk_option;

RK_API size_t rk_option_count(void);
RK_API const rk_option *rk_option_at(size_t index);
RK_API bool rk_option_applies(const rk_option *option, const char *command);

typedef struct rk_options rk_options;

/* All options at their defaults. */
RK_API rk_status rk_options_create(rk_options **options);
RK_API rk_status rk_options_clone(const rk_options *options, rk_options **clone);
RK_API void rk_options_free(rk_options *options);

/* Checks and copies the value. NULL restores the default. */
RK_API rk_status rk_options_set(rk_options *options, const char *name, const char *value);

/* The value as set, else the default, else NULL. The name must be in the table. */
RK_API const char *rk_options_get(const rk_options *options, const char *name);
RK_API bool rk_options_given(const rk_options *options, const char *name);

typedef struct {
    const char *stage;  /* what is being done: "training" */
    double done, total; /* how far that stage is */
    const char *notice; /* if not NULL, a line to keep on screen; the other fields are then unset */
} rk_progress;

/* Called often, and only on the thread that started the job. Returning false cancels the job. */
typedef bool (*rk_progress_fn)(void *context, const rk_progress *progress);
RK_API void rk_options_watch(rk_options *options, rk_progress_fn callback, void *context);

#endif
