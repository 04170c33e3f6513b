/* One table of cases for every engine, instruction set and device. */
#ifndef TESTS_ENGINE_CASES_H
#define TESTS_ENGINE_CASES_H

#include "net/engine.h"

typedef enum { UNSCALED, BY_POSITION, BY_TRACE } scaling;

typedef struct {
    char name[32], layers[128];
    size_t n_samples;
    const char *leakage;
    size_t batch, n_rows;
    rk_loss loss;
    const char *optimizer;
    rk_dtype dtype;
    scaling scaling;
    bool shifted;
    bool transition; /* the target has a partner byte */
    bool skewed;     /* class frequencies depend on the key */
    bool few_texts;  /* and nothing corrects for it, so that any network looks strong */
    bool one_output;
} engine_case;

/* The cases written by hand come first, and then seeded random layer lists without end. */
extern const size_t n_written_cases;
engine_case engine_case_at(size_t index);

/* A case's network, with random parameters, and its random data. Free the arena and the network. */
typedef struct {
    rk_arena arena;
    rk_net *net;
    rk_feed feed;
    rk_rivals rivals;
    rk_steps steps; /* points into this struct */
} engine_problem;

void engine_problem_make(const engine_case *spec, engine_problem *problem);

typedef struct {
    rk_status (*create)(rk_net *net, const rk_engine_setup *setup, rk_engine **engine);
    size_t n_random_cases;
    bool is_cpu; /* it takes threads, and gives saliency */
    void (*vary)(
        size_t repeat); /* if set, called before each of three repeats that must give the same bits */
} engine_subject;

/* Runs each case as a cmocka test, or only those whose names match `pattern`, which may hold * or be NULL.
 * Returns the number that failed. */
int check_engine(const engine_subject *subject, const char *pattern);

#endif
