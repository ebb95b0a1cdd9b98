/*
 * A search service whose requests have three priorities, in plain OpenMP. The idea is that of the Hashtag-Text
 * service in Silvestri et al., "Effective Runtime Management of Tasks and Priorities in GNU OpenMP Applications".
 *
 * One thread lets requests arrive at random (a Poisson process) and the others serve them. A response time counts from
 * the intended arrival, so a service that holds up its own dispatcher cannot hide the delay.
 */
#include <math.h>
#include <omp.h>
#include <stdbool.h>
#include <stdio.h>

#include "hashtag/index.h"
#include "support/measure.h"
#include "support/program.h"

enum { TOP_PRIORITY = 3, CALIBRATION_SECONDS = 2 };

static const char usage[] = "usage: OMP_MAX_TASK_PRIORITY=3 hashtag [options] [FILE]\n"
                            "FILE has one post on each line. Without it, posts are generated.\n"
                            "  --requests N  requests to serve (12000)\n"
                            "  --load SHARE  choose the rate that keeps the serving threads this busy (0.7)\n"
                            "  --rate N      or give the mean number of requests a second\n"
                            "  --skew POWER  ask for a tag in proportion to its number of posts to this power (0.5)\n"
                            "  --posts N     posts to generate (50000)\n"
                            "  --seed N      selects the requests (1)\n"
                            "  --values      print 'name value' lines for scripts";

struct settings {
    const char *path;
    int requests, posts, seed;
    double load, rate, skew;
    bool values;
};

struct request {
    const struct mention *subject; /* the request asks for this mention's tag */
    int priority;
    double gap; /* since the previous arrival, at a rate of one a second */
    double response_seconds;
    struct answer answer;
};

/* Waits with a taskgroup, because libgomp 12 can crash when a taskwait meets a more urgent task of another parent. */
static void serve(const struct index *index, struct request *request, double arrival)
{
    struct answer parts[TABLES];
#pragma omp taskgroup
    for (int table = 0; table < TABLES; table++) {
#pragma omp task shared(parts) priority(request->priority)
        parts[table] = index_search(index, table, request->subject->tag);
    }
    for (int table = 0; table < TABLES; table++) {
        request->answer.posts += parts[table].posts;
        request->answer.digest += parts[table].digest;
    }
    request->response_seconds = seconds_now() - arrival;
}

/* A sleep ends late, so the last stretch is spent watching the clock. */
static void wait_until(double moment)
{
    sleep_for(moment - seconds_now() - 150e-6);
    while (seconds_now() < moment)
        continue;
}

/* Returns the length of the whole run in seconds. */
static double run_service(const struct index *index, struct request *requests, int count, double rate)
{
    double start = 0;
#pragma omp parallel
#pragma omp single
    {
        double arrival = start = seconds_now();
        for (struct request *request = requests; request < requests + count; request++) {
            arrival += request->gap / rate;
            wait_until(arrival);
#pragma omp task priority(request->priority)
            serve(index, request, arrival);
        }
    }
    return seconds_now() - start;
}

/* The running total of the mentions' weights. A tag's mentions weigh posts^skew together. */
static double *cumulative_weights(const struct index *index, double skew)
{
    double *totals = allocate(index->mention_count, sizeof *totals), total = 0;
    for (size_t i = 0; i < index->mention_count; i++)
        totals[i] = total += pow((double)index->mentions[i].expected.posts, skew - 1);
    return totals;
}

static size_t draw_weighted(const double *totals, size_t count, uint64_t *state)
{
    double point = random_fraction(state) * totals[count - 1];
    size_t low = 0, high = count - 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (totals[middle] <= point)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Of the priorities, 1 has 60%, 2 has 30% and 3 has 10%, whatever the tag. */
static struct request *plan_requests(const struct index *index, const struct settings *settings)
{
    struct request *requests = allocate(settings->requests, sizeof *requests);
    double *totals = cumulative_weights(index, settings->skew);
    uint64_t state = settings->seed;
    for (int i = 0; i < settings->requests; i++) {
        double draw = random_fraction(&state);
        requests[i].priority = 1 + (draw >= 0.6) + (draw >= 0.9);
        requests[i].subject = &index->mentions[draw_weighted(totals, index->mention_count, &state)];
        requests[i].gap = -log(1 - random_fraction(&state));
    }
    free(totals);
    return requests;
}

static double rate_for_load(const struct index *index, const struct request *requests, const struct settings *settings)
{
    int count = 0;
    volatile uint64_t digests = 0; /* keeps the searches from being optimised away */
    double start = seconds_now();
    clock_t processor_start = clock(); /* unlike the time of day, other processes do not inflate it */
    for (; count < settings->requests && seconds_now() < start + CALIBRATION_SECONDS; count++)
        for (int table = 0; table < TABLES; table++)
            digests = digests + index_search(index, table, requests[count].subject->tag).digest;
    double service_seconds = fmax((double)(clock() - processor_start) / CLOCKS_PER_SEC / fmax(count, 1), 1e-6);
    int servers = (int)fmin(omp_get_max_threads() - 1, omp_get_num_procs());
    return settings->load * fmax(servers, 1) / service_seconds;
}

/* Returns a checksum of all the answers. */
static uint64_t check_answers(const struct request *requests, int count)
{
    uint64_t checksum = 0;
    for (int i = 0; i < count; i++) {
        struct answer found = requests[i].answer, expected = requests[i].subject->expected;
        if (found.posts != expected.posts || found.digest != expected.digest)
            errx(EXIT_FAILURE, "wrong answer to request %d: %zu posts, expected %zu", i, found.posts, expected.posts);
        checksum = scramble(checksum + found.digest);
    }
    return checksum;
}

static void print_priority(const struct request *requests, const struct settings *settings, int priority)
{
    double *times_us = allocate(settings->requests, sizeof *times_us);
    size_t count = 0;
    for (int i = 0; i < settings->requests; i++)
        if (requests[i].priority == priority)
            times_us[count++] = 1e6 * requests[i].response_seconds;
    if (count > 0) {
        struct summary time = summarise(times_us, count);
        if (settings->values)
            printf("priority%d_mean_us %.1f\npriority%d_median_us %.1f\npriority%d_p99_us %.1f\n", priority, time.mean,
                   priority, time.median, priority, time.p99);
        else
            printf("%8d %9zu %10.1f %10.1f %10.1f\n", priority, count, time.mean, time.median, time.p99);
    }
    free(times_us);
}

static void print_results(const struct request *requests, const struct settings *settings, double seconds)
{
    unsigned long long checksum = check_answers(requests, settings->requests);
    if (settings->values) {
        printf("rate %g\nseconds %.4f\nchecksum %llu\n", settings->rate, seconds, checksum);
    } else {
        printf("%d requests, %g a second, served in %.2f s; all answers right (checksum %llu)\n", settings->requests,
               settings->rate, seconds, checksum);
        puts("priority  requests    mean us  median us     p99 us");
    }
    for (int priority = TOP_PRIORITY; priority > 0; priority--)
        print_priority(requests, settings, priority);
}

static struct settings parse_arguments(char **argv)
{
    struct settings settings = {.requests = 12000, .posts = 50000, .seed = 1, .load = 0.7, .skew = 0.5};
    while (*++argv) {
        if (strcmp(*argv, "--requests") == 0)
            settings.requests = parse_integer("--requests", flag_value(&argv), 1, 100000000);
        else if (strcmp(*argv, "--load") == 0)
            settings.load = parse_real("--load", flag_value(&argv), 0.01, 10);
        else if (strcmp(*argv, "--rate") == 0)
            settings.rate = parse_real("--rate", flag_value(&argv), 0.01, 1e9);
        else if (strcmp(*argv, "--skew") == 0)
            settings.skew = parse_real("--skew", flag_value(&argv), 0, 2);
        else if (strcmp(*argv, "--posts") == 0)
            settings.posts = parse_integer("--posts", flag_value(&argv), 1, 100000000);
        else if (strcmp(*argv, "--seed") == 0)
            settings.seed = parse_integer("--seed", flag_value(&argv), 0, INT32_MAX);
        else if (strcmp(*argv, "--values") == 0)
            settings.values = true;
        else if (strcmp(*argv, "--help") == 0)
            exit(puts(usage) < 0);
        else if (**argv != '-' && !settings.path)
            settings.path = *argv;
        else
            reject_argument(*argv);
    }
    return settings;
}

int main(int argc, char **argv)
{
    (void)argc;
    struct settings settings = parse_arguments(argv);
    struct posts posts = settings.path ? posts_read(settings.path) : posts_generate(settings.posts);
    struct index index;
    index_build(&index, &posts);
    if (index.mention_count == 0)
        errx(EXIT_FAILURE, "%s has no #hashtags", settings.path);
    if (omp_get_max_task_priority() < TOP_PRIORITY)
        warnx("priorities are off or cut short; set OMP_MAX_TASK_PRIORITY=%d", TOP_PRIORITY);
    printf(settings.values ? "posts %zu\ntags %zu\nmentions %zu\n" : "%zu posts, %zu tags, %zu mentions\n", posts.count,
           index.tag_count, index.mention_count);

    struct request *requests = plan_requests(&index, &settings);
    if (settings.rate == 0)
        settings.rate = rate_for_load(&index, requests, &settings);
    double seconds = run_service(&index, requests, settings.requests, settings.rate);
    print_results(requests, &settings, seconds);

    free(requests);
    index_free(&index);
    posts_free(&posts);
    return 0;
}
