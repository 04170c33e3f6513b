/* Key enumeration by histograms (Poussier, Standaert and Grosso, CHES 2016). The convolution tells how many
 * keys lie within each distance of the best one. They are listed in shells, each with twice as many as all
 * before it, and tried in batches on all threads. */
#include "aes/cipher.h"
#include "attack/histogram.h"
#include "attack/key_trial.h"
#include "attack/whole_key.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { N_BINS = 8192, KEYS_A_TASK = 1024, TASKS_A_BATCH = 64, KEYS_A_BATCH = KEYS_A_TASK * TASKS_A_BATCH };

/* A byte's guesses from the best down, each as bin * 256 + guess. */
typedef struct {
    uint32_t guesses[256];
    size_t byte;
} ranked_byte;

typedef struct {
    rk_arena arena;
    const rk_options *options;
    rk_pool *pool;
    rk_key_trial trial;
    rk_deficits deficits;
    rk_bins bins;
    double counts[2 * N_BINS];
    ranked_byte bytes[RK_KEY_BYTES]; /* by rising bin of their second guess */
    uint8_t key[RK_KEY_BYTES];
    uint32_t nearest, furthest; /* the bins of the shell */
    uint64_t budget;
    uint8_t batch[KEYS_A_BATCH][RK_KEY_BYTES];
    size_t n_listed, hits[TASKS_A_BATCH];
    rk_key_search search;
    rk_status status;
} enumeration;

/* Bins up to `range`. Returns the bin in which the budget runs out, or the last. */
static size_t count_keys(enumeration *job, double range) {
    for (size_t j = 0; j < RK_KEY_BYTES; j++)
        for (size_t guess = 0; guess < 256; guess++)
            job->bins.of[j][guess] =
                (uint32_t)fmin(rint(job->deficits.of[j][guess] / range * (N_BINS - RK_KEY_BYTES)), N_BINS);
    rk_bins_convolve(&job->bins, N_BINS, job->counts);
    size_t bin = 0;
    for (double sum = job->counts[0]; sum < (double)job->budget && bin + 1 < N_BINS;)
        sum += job->counts[++bin];
    return bin;
}

/* Narrows the bins until the keys to be tried are spread over many. */
static size_t choose_bins(enumeration *job) {
    const double narrowest = 1e-12, widest = 1e30;
    double range = narrowest;
    for (size_t j = 0; j < RK_KEY_BYTES; j++) {
        double furthest = 0;
        for (size_t guess = 0; guess < 256; guess++)
            furthest =
                isfinite(job->deficits.of[j][guess]) ? fmax(furthest, job->deficits.of[j][guess]) : furthest;
        range += fmin(furthest, widest);
    }
    size_t last = count_keys(job, range);
    while (last < N_BINS / 4 && range > narrowest) {
        range *= 2.0 * (double)(last + RK_KEY_BYTES) / N_BINS;
        last = count_keys(job, range);
    }
    return last;
}

static int compare_guesses(const void *one, const void *other) {
    uint32_t a = *(const uint32_t *)one, b = *(const uint32_t *)other;
    return (a > b) - (a < b);
}

static int compare_bytes(const void *one, const void *other) {
    const ranked_byte *a = one, *b = other;
    int order = compare_guesses(&a->guesses[1], &b->guesses[1]);
    return order ? order : (int)a->byte - (int)b->byte;
}

static void rank_guesses(enumeration *job) {
    for (size_t j = 0; j < RK_KEY_BYTES; j++) {
        ranked_byte *ranked = &job->bytes[j];
        ranked->byte = j;
        for (uint32_t guess = 0; guess < 256; guess++)
            ranked->guesses[guess] = job->bins.of[j][guess] << 8 | guess;
        qsort(ranked->guesses, 256, sizeof *ranked->guesses, compare_guesses);
        job->key[j] = (uint8_t)ranked->guesses[0];
    }
    qsort(job->bytes, RK_KEY_BYTES, sizeof *job->bytes, compare_bytes);
}

static void try_keys(void *context, size_t task, __attribute__((unused)) size_t worker) {
    enumeration *job = context;
    size_t first = task * KEYS_A_TASK;
    job->hits[task] =
        rk_key_trial_find(&job->trial, job->batch[first], rk_min(KEYS_A_TASK, job->n_listed - first));
}

/* Returns whether to go on. */
static bool try_batch(enumeration *job) {
    rk_key_search *search = &job->search;
    size_t n_tasks = rk_ceil_div(job->n_listed, KEYS_A_TASK), tried = 0;
    rk_pool_run(job->pool, n_tasks, try_keys, job);
    for (size_t task = 0; task < n_tasks && tried == task * KEYS_A_TASK; task++)
        tried += job->hits[task];
    search->found = tried < job->n_listed;
    if (search->found)
        memcpy(search->round_key, job->batch[tried++], RK_KEY_BYTES);
    search->n_tried += tried;
    job->n_listed = 0;
    job->status =
        rk_progress_report(job->options, "trying keys", (double)search->n_tried, (double)job->budget);
    return !search->found && search->n_tried < job->budget && job->status == RK_OK;
}

/* Lists the key at hand, whose bins add up to `spent`, and all that also differ from the best in bytes from
 * `first` on. Every call is a key, so the work for each is constant. Returns whether to go on. */
static bool list_keys(enumeration *job, size_t first, uint32_t spent) {
    if (spent >= job->nearest) {
        memcpy(job->batch[job->n_listed++], job->key, RK_KEY_BYTES);
        bool full = job->n_listed == KEYS_A_BATCH || job->search.n_tried + job->n_listed == job->budget;
        if (full && !try_batch(job))
            return false;
    }
    uint32_t left = job->furthest - spent;
    for (size_t j = first; j < RK_KEY_BYTES && job->bytes[j].guesses[1] >> 8 <= left; j++) {
        const ranked_byte *ranked = &job->bytes[j];
        for (size_t place = 1; place < 256 && ranked->guesses[place] >> 8 <= left; place++) {
            job->key[ranked->byte] = (uint8_t)ranked->guesses[place];
            if (!list_keys(job, j + 1, spent + (ranked->guesses[place] >> 8)))
                return false;
        }
        job->key[ranked->byte] = (uint8_t)ranked->guesses[0];
    }
    return true;
}

/* The bin in which the budget runs out is a shell of its own, so that no likelier key is left untried. */
static void enumerate(enumeration *job) {
    size_t last = choose_bins(job);
    rank_guesses(job);
    memcpy(job->search.round_key, job->key, RK_KEY_BYTES);
    double listed = 0, within = 0;
    for (uint32_t bin = 0; bin <= last; bin++) {
        within += job->counts[bin];
        if (within < 2 * listed && bin + 1 < last)
            continue;
        job->furthest = bin;
        if (!list_keys(job, 0, 0) || !try_batch(job))
            return;
        job->nearest = bin + 1;
        listed = within;
    }
}

rk_status rk_key_search_run(const double *scores, bool last_round, const uint8_t plaintext[16],
                            const uint8_t ciphertext[16], const rk_options *options, rk_pool *pool,
                            rk_key_search *search) {
    enumeration *job = rk_arena_object(sizeof *job);
    if (!job)
        return RK_ERROR_MEMORY;
    job->options = options;
    job->pool = pool;
    job->budget = (uint64_t)1 << rk_options_size(options, "enumerate");
    rk_key_trial_prepare(&job->trial, last_round, plaintext, ciphertext);
    job->status = rk_deficits_find(scores, &job->deficits);
    if (job->status == RK_OK)
        enumerate(job);
    rk_status status = job->status;
    if (status == RK_OK) {
        *search = job->search;
        memcpy(search->key, search->round_key, RK_KEY_BYTES);
        if (last_round)
            rk_aes_unwind(search->round_key, search->key);
    }
    rk_arena_free(&job->arena);
    return status;
}

rk_status rk_key_enumerate(const double *scores, bool last_round, const uint8_t plaintext[16],
                           const uint8_t ciphertext[16], const rk_options *options, rk_key_search *search) {
    rk_pool *pool;
    RK_TRY(rk_pool_create(rk_options_size(options, "threads"), &pool));
    rk_status status = rk_key_search_run(scores, last_round, plaintext, ciphertext, options, pool, search);
    rk_pool_free(pool);
    return status;
}
