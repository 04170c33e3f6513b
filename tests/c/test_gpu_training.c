/* Whole trainings on the GPU engine: alone, many at once, and on traces that stay on the device. */
#include "base/random.h"
#include "gpu/device.h"
#include "support/check.h"
#include "support/engine_cases.h"
#include "support/gpu.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

/* An epoch has more steps, and a prediction more traces, than one job on the device holds. */
enum {
    N_SAMPLES = 12,
    BATCH = 8,
    N_CLASSES = 9,
    N_PROFILING = 9001,
    N_ATTACK = 200,
    N_MODELS = 12,
    KEY = 0x2b
};
enum { N_TRACES = N_PROFILING + N_ATTACK, N_STEPS = N_PROFILING / BATCH + 1 };

static const char layers[] = "conv:2x1,selu,bn,avgpool:2,dense:6,selu";

static int8_t samples[N_TRACES][N_SAMPLES];
static uint8_t texts[N_TRACES], keyed[N_TRACES], no_partner[N_TRACES];
static float rates[N_STEPS];
static const rk_feed feed = {samples, RK_INT8, N_TRACES, N_SAMPLES, .per_trace = true};
static rk_rivals rivals;

/* Sample 5 leaks the weight of the S-box output. */
static int simulate(void **state) {
    (void)state;
    rk_random random = rk_random_stream(1, "device", 0);
    rivals = (rk_rivals){N_TRACES, keyed, no_partner, rk_target_table(rk_target_find("sbox")),
                         rk_leakage_model_find("hw")};
    for (size_t i = 0; i < N_TRACES; i++) {
        texts[i] = (uint8_t)rk_random_bits(&random);
        keyed[i] = texts[i] ^ KEY;
        for (size_t t = 0; t < N_SAMPLES; t++)
            samples[i][t] = (int8_t)lround(8 * rk_random_normal(&random) +
                                           (t == 5) * 6 * (rk_rival_class(&rivals, i, 0) - 4));
    }
    for (size_t step = 0; step < N_STEPS; step++)
        rates[step] = 3e-3F;
    return 0;
}

typedef struct {
    size_t seed, n_rows;
    bool keeps, on_cpu;
    rk_status status;
    double loss;
    float scores[N_TRACES][N_CLASSES];
} training;

static rk_status open_engine(size_t seed, bool on_cpu, rk_net **net, rk_engine **engine) {
    RK_TRY(rk_net_create(layers, N_SAMPLES, N_CLASSES, net));
    RK_TRY(rk_net_initialise(*net, "he-uniform", seed));
    rk_engine_setup setup = {BATCH, {"rkl", 1.0 / (double)(1 + seed % 3)}, seed % 2 ? "rmsprop" : "adam"};
    return (on_cpu ? rk_engine_create : rk_gpu_engine_create)(*net, &setup, engine);
}

static rk_status run_epochs(rk_engine *engine, training *t) {
    uint32_t rows[N_PROFILING];
    rk_random random = rk_random_stream(t->seed, "order", 0);
    if (t->keeps)
        RK_TRY(rk_gpu_keep(engine, &feed));
    for (size_t epoch = 0; epoch < 2; epoch++) {
        rk_random_order(&random, rows, N_PROFILING);
        RK_TRY(rk_engine_train(engine, &(rk_steps){&feed, &rivals, rows, t->n_rows, rates}, &t->loss));
        RK_TRY(rk_engine_predict(engine, &feed, t->scores[0]));
    }
    return RK_OK;
}

/* A thread's body, so it asserts nothing. */
static void *train(void *argument) {
    training *t = argument;
    rk_net *net = NULL;
    rk_engine *engine = NULL;
    t->status = open_engine(t->seed, t->on_cpu, &net, &engine);
    t->status = t->status == RK_OK ? run_epochs(engine, t) : t->status;
    rk_engine_free(engine);
    rk_net_free(net);
    return NULL;
}

/* How many guesses score at least as well as the key on the attack traces, the key included. */
static size_t rank_of_key(const training *t) {
    double totals[RK_N_VALUES] = {0};
    size_t rank = 0;
    for (size_t guess = 0; guess < RK_N_VALUES; guess++)
        for (size_t i = N_PROFILING; i < N_TRACES; i++)
            totals[guess] += t->scores[i][rivals.model->class_of[rivals.table[texts[i] ^ guess]]];
    for (size_t guess = 0; guess < RK_N_VALUES; guess++)
        rank += !(totals[guess] < totals[KEY]);
    return rank;
}

TEST(a_training_recovers_the_key) {
    static training untrained = {2, 0}, trained = {2, N_PROFILING};
    train(&untrained);
    train(&trained);
    assert_ok(untrained.status);
    assert_ok(trained.status);
    assert_true(rank_of_key(&untrained) > 1);
    assert_int_equal(rank_of_key(&trained), 1);
}

TEST(a_short_training_ends_where_the_cpu_engine_does) {
    static training gpu = {2, 161, .keeps = true}, cpu = {2, 161, .keeps = true, .on_cpu = true};
    train(&gpu);
    train(&cpu);
    assert_ok(gpu.status);
    assert_ok(cpu.status);
    assert_near(gpu.loss, cpu.loss, 1e-4 * cpu.loss);
    for (size_t i = 0; i < N_ATTACK; i++)
        for (size_t c = 0; c < N_CLASSES; c++)
            assert_near(gpu.scores[i][c], cpu.scores[i][c], 2e-3);
}

/* Too large for the oracle: only such a network gets the widest tiles, and sums that are folded twice. */
TEST(a_large_network_has_the_gradient_of_the_cpu_engine) {
    engine_case spec = {"large",  "conv:11x1,tanh,bn,avgpool:2,conv:13x25,tanh,avgpool:25",
                        701,      "hw",
                        80,       77,
                        {"nll"},  "adam",
                        RK_INT16, BY_TRACE};
    engine_problem problems[2];
    for (size_t on_cpu = 0; on_cpu < 2; on_cpu++) {
        engine_problem *p = &problems[on_cpu];
        rk_engine_setup setup = {spec.batch, spec.loss, spec.optimizer};
        rk_engine *engine;
        double loss;
        engine_problem_make(&spec, p);
        p->steps.gradient = RK_NEW(&p->arena, float, p->net->n_trainable);
        assert_ok((on_cpu ? rk_engine_create : rk_gpu_engine_create)(p->net, &setup, &engine));
        assert_ok(rk_engine_train(engine, &p->steps, &loss));
        rk_engine_free(engine);
    }
    for (size_t i = 0; i < problems[0].net->n_trainable; i++)
        assert_near(problems[0].steps.gradient[i], problems[1].steps.gradient[i], 1e-6);
    for (size_t i = 0; i < 2; i++) {
        rk_net_free(problems[i].net);
        rk_arena_free(&problems[i].arena);
    }
}

TEST(models_that_share_launches_give_the_same_bits_as_alone) {
    static training alone[N_MODELS], together[N_MODELS];
    for (size_t i = 0; i < N_MODELS; i++) {
        alone[i] = (training){i, 101 + 73 * i};
        train(&alone[i]);
        assert_ok(alone[i].status);
    }
    for (rk_gpu_layout layout = RK_GPU_EITHER; layout <= RK_GPU_SPREAD; layout++) {
        pthread_t threads[N_MODELS];
        rk_gpu_force(layout);
        for (size_t i = 0; i < N_MODELS; i++) {
            together[i] = (training){i, alone[i].n_rows, .keeps = i % 4};
            assert_int_equal(pthread_create(&threads[i], NULL, train, &together[i]), 0);
        }
        for (size_t i = 0; i < N_MODELS; i++)
            pthread_join(threads[i], NULL);
        rk_gpu_force(RK_GPU_EITHER);
        for (size_t i = 0; i < N_MODELS; i++) {
            assert_ok(together[i].status);
            assert_near(together[i].loss, alone[i].loss, 0);
            assert_memory_equal(together[i].scores, alone[i].scores, sizeof alone[i].scores);
        }
    }
}

TEST(a_long_call_gives_the_same_bits_as_two_short_ones) {
    static uint32_t rows[N_PROFILING];
    static int32_t shifts[N_PROFILING];
    static float falling[N_STEPS];
    for (size_t i = 0; i < N_PROFILING; i++) {
        rows[i] = (uint32_t)(i * 7 % N_PROFILING);
        shifts[i] = i % 100 ? (int32_t)(i % 3) - 1 : i % 200 ? INT32_MAX : INT32_MIN;
        falling[i / BATCH] = 10 / (float)(1000 + i);
    }
    rk_net *nets[2];
    for (size_t split = 0; split < 2; split++) {
        size_t n_first = split * 500 * BATCH;
        rk_engine *engine;
        double loss;
        assert_ok(open_engine(0, false, &nets[split], &engine));
        assert_ok(
            rk_engine_train(engine, &(rk_steps){&feed, &rivals, rows, n_first, falling, shifts}, &loss));
        rk_steps rest = {
            &feed,           &rivals, rows + n_first, N_PROFILING - n_first, falling + n_first / BATCH,
            shifts + n_first};
        assert_ok(rk_engine_train(engine, &rest, &loss));
        assert_true(isfinite(loss));
        rk_engine_free(engine);
    }
    assert_memory_equal(nets[0]->parameters, nets[1]->parameters, nets[0]->n_parameters * sizeof(float));
    rk_net_free(nets[0]);
    rk_net_free(nets[1]);
}

TEST(only_kept_traces_are_served_from_the_device) {
    int8_t own[3][N_SAMPLES];
    float before[3][N_CLASSES], after[2][N_CLASSES];
    memcpy(own, samples, sizeof own);
    rk_feed all = {own, RK_INT8, 3, N_SAMPLES}, tail = {own[1], RK_INT8, 2, N_SAMPLES};
    rk_net *nets[2];
    rk_engine *keeper, *other;
    assert_ok(open_engine(0, false, &nets[0], &keeper));
    assert_ok(open_engine(0, false, &nets[1], &other));
    assert_ok(rk_gpu_keep(keeper, &all));
    assert_ok(rk_engine_predict(other, &all, before[0]));

    memcpy(own[1], own[0], N_SAMPLES); /* breaks the promise, to see whose copy is used */
    assert_ok(rk_engine_predict(keeper, &tail, after[0]));
    assert_memory_equal(after, before[1], sizeof after);
    assert_ok(rk_engine_predict(other, &tail, after[0]));
    assert_memory_equal(after[0], before[0], sizeof after[0]);
    assert_ok(rk_gpu_keep(other, &all));
    assert_ok(rk_engine_predict(other, &tail, after[0]));
    assert_memory_equal(after, before[1], sizeof after);
    rk_engine_free(keeper);
    rk_engine_free(other);
    rk_net_free(nets[0]);
    rk_net_free(nets[1]);
}

TEST(a_diverged_network_has_no_finite_loss) {
    const uint32_t rows[BATCH] = {0, 1, 2, 3, 4, 5, 6, 7};
    rk_net *net;
    rk_engine *engine;
    double loss;
    assert_ok(open_engine(0, false, &net, &engine));
    net->parameters[0] = NAN;
    assert_ok(rk_engine_train(engine, &(rk_steps){&feed, &rivals, rows, BATCH, rates}, &loss));
    assert_false(isfinite(loss));
    rk_engine_free(engine);
    rk_net_free(net);
}

TEST(what_does_not_fit_is_refused) {
    rk_net *net;
    rk_engine *engine;
    rk_gpu_block *block;
    assert_ok(rk_net_create("conv:64x9,relu,avgpool:1000", 100000, 256, &net));
    assert_fails(rk_gpu_engine_create(net, &(rk_engine_setup){1000, {"nll"}, "adam"}, &engine),
                 RK_ERROR_MEMORY, "smaller --batch");
    assert_fails(rk_gpu_take((size_t)1 << 45, &block), RK_ERROR_MEMORY, "use fewer traces");
    rk_net_free(net);
}

TEST(blocks_of_memory_never_overlap) {
    enum { N_BLOCKS = 16 };
    rk_gpu_block *blocks[N_BLOCKS] = {0};
    rk_random random = rk_random_stream(1, "heap", 0);
    for (size_t round = 0; round < 200; round++) {
        size_t i = rk_random_below(&random, N_BLOCKS),
               size = rk_random_below(&random, rk_gpu_get()->hardware.info.n_bytes / 200);
        rk_gpu_give_back(blocks[i]);
        assert_ok(rk_gpu_take(size, &blocks[i]));
        const rk_gpu_block *a = blocks[i];
        assert_true(a->size >= size && a->offset % RK_GPU_GRAIN == 0 &&
                    a->offset + a->size <= a->buffer_size);
        for (size_t j = 0; j < N_BLOCKS; j++) {
            const rk_gpu_block *b = blocks[j];
            if (b && j != i && b->buffer == a->buffer)
                assert_true(a->offset + a->size <= b->offset || b->offset + b->size <= a->offset);
        }
    }
    for (size_t i = 0; i < N_BLOCKS; i++)
        rk_gpu_give_back(blocks[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_training_recovers_the_key),
        cmocka_unit_test(a_short_training_ends_where_the_cpu_engine_does),
        cmocka_unit_test(a_large_network_has_the_gradient_of_the_cpu_engine),
        cmocka_unit_test(models_that_share_launches_give_the_same_bits_as_alone),
        cmocka_unit_test(a_long_call_gives_the_same_bits_as_two_short_ones),
        cmocka_unit_test(only_kept_traces_are_served_from_the_device),
        cmocka_unit_test(a_diverged_network_has_no_finite_loss),
        cmocka_unit_test(what_does_not_fit_is_refused),
        cmocka_unit_test(blocks_of_memory_never_overlap),
    };
    require_gpu();
    return cmocka_run_group_tests(tests, simulate, NULL);
}
