/* gpu_speed LAYERS SAMPLES BATCH TRACES MODELS SECONDS
 *
 * Trains that many models at once on the GPU engine, with Adam and the ranking loss, and prints the traces a
 * second of all together. Compiling and a first epoch are left out; shuffling and all copies count. */
#include "base/cpu.h"
#include "base/random.h"
#include "gpu/gpu.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const char *layers;
    size_t batch;
    double seconds;
    rk_feed feed;
    rk_rivals rivals;
    float *rates;
    pthread_barrier_t warm;
} workload;

typedef struct {
    workload *load;
    pthread_t thread;
    size_t seed, n_epochs;
    uint32_t *rows;
    double start, end;
} trainer;

static void must(rk_status status) {
    if (status != RK_OK) {
        fprintf(stderr, "%s\n", rk_last_error());
        exit(1);
    }
}

static void run_epoch(trainer *t, rk_engine *engine, rk_random *random) {
    const workload *w = t->load;
    double loss;
    rk_random_order(random, t->rows, w->feed.n_traces);
    must(rk_engine_train(engine, &(rk_steps){&w->feed, &w->rivals, t->rows, w->feed.n_traces, w->rates},
                         &loss));
}

static void *train(void *argument) {
    trainer *t = argument;
    workload *w = t->load;
    rk_random random = rk_random_stream(t->seed, "order", 0);
    rk_net *net;
    rk_engine *engine;
    must(rk_net_create(w->layers, w->feed.stride, RK_N_VALUES, &net));
    must(rk_net_initialise(net, "he-uniform", t->seed));
    must(rk_gpu_engine_create(net, &(rk_engine_setup){w->batch, {"rkl", 0.5}, "adam"}, &engine));
    must(rk_gpu_keep(engine, &w->feed));
    run_epoch(t, engine, &random);
    pthread_barrier_wait(&w->warm);
    for (t->start = t->end = rk_seconds(); t->end - t->start < w->seconds;
         t->end = rk_seconds(), t->n_epochs++)
        run_epoch(t, engine, &random);
    rk_engine_free(engine);
    rk_net_free(net);
    return NULL;
}

/* Noise: speed does not depend on what leaks. */
static void draw_traces(rk_arena *arena, size_t n_traces, size_t n_samples, workload *w) {
    rk_random random = rk_random_stream(1, "noise", 0);
    int8_t *samples = RK_NEW(arena, int8_t, n_traces * n_samples);
    uint8_t *texts = RK_NEW(arena, uint8_t, n_traces), *partners = RK_NEW(arena, uint8_t, n_traces);
    w->rates = RK_NEW(arena, float, n_traces);
    must(rk_arena_check(arena));
    for (size_t i = 0; i < n_traces * n_samples; i++)
        samples[i] = (int8_t)rk_random_bits(&random);
    for (size_t i = 0; i < n_traces; i++) {
        texts[i] = (uint8_t)rk_random_bits(&random);
        w->rates[i] = 1e-4F;
    }
    w->feed = (rk_feed){samples, RK_INT8, n_traces, n_samples, .per_trace = true};
    w->rivals = (rk_rivals){n_traces, texts, partners, rk_target_table(rk_target_find("sbox")),
                            rk_leakage_model_find("id")};
}

int main(int argc, char **argv) {
    if (argc != 7) {
        fputs("usage: gpu_speed LAYERS SAMPLES BATCH TRACES MODELS SECONDS\n", stderr);
        return 2;
    }
    rk_arena arena = {0};
    size_t n_traces = strtoul(argv[4], NULL, 10), n_models = strtoul(argv[5], NULL, 10), n_epochs = 0;
    workload w = {argv[1], strtoul(argv[3], NULL, 10), strtod(argv[6], NULL)};
    draw_traces(&arena, n_traces, strtoul(argv[2], NULL, 10), &w);
    trainer *trainers = RK_NEW(&arena, trainer, n_models);
    uint32_t *rows = RK_NEW(&arena, uint32_t, n_models * n_traces);
    must(rk_arena_check(&arena));
    pthread_barrier_init(&w.warm, NULL, (unsigned)n_models);
    for (size_t i = 0; i < n_models; i++) {
        trainers[i] = (trainer){&w, .seed = i, .rows = rows + i * n_traces};
        if (pthread_create(&trainers[i].thread, NULL, train, &trainers[i]))
            must(RK_FAIL(RK_ERROR_FAILED, "cannot start thread %zu", i));
    }
    double start = 0, end = 0;
    for (size_t i = 0; i < n_models; i++) {
        pthread_join(trainers[i].thread, NULL);
        start = i == 0 || trainers[i].start < start ? trainers[i].start : start;
        end = trainers[i].end > end ? trainers[i].end : end;
        n_epochs += trainers[i].n_epochs;
    }
    printf("%.0f\n", (double)(n_epochs * n_traces) / (end - start));
    rk_arena_free(&arena);
    return 0;
}
