/*
 * Transfers between bank accounts, as transactions of 10 us to 5 ms, with two uses of micro-threads from Silvestri's
 * thesis "Micro-Threading": short transactions preempt long ones, and a doomed transaction is abandoned early.
 */
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <ulmt.h>
#include <unistd.h>

#include "stm/stm.h"
#include "support/computation.h"
#include "support/program.h"

enum { ACCOUNTS = 256, OPENING_BALANCE = 1000, READS = 4, KINDS = 4, REVALIDATION_US = 200, ROUNDS = 4 };
static const double load = 0.6;

static const char usage[] = "usage: stm [--transactions N]\n"
                            "Runs N transactions (1200) in each of four rounds with each feature off and on.";

/* A kind's index is its priority, less one. */
static const struct {
    double seconds, share;
} kinds[KINDS] = {{5e-3, 0.04}, {1e-3, 0.11}, {100e-6, 0.35}, {10e-6, 0.5}};

struct transfer {
    int kind, accounts[READS]; /* from the first to the second; the others are only read */
    int amount;
    long steps;
    double gap; /* since the previous arrival, at a rate of one a second */
    double turnaround;
};

struct mode {
    bool paced, preemptible, revalidates;
};

struct totals {
    double seconds, turnaround[KINDS];
    long count[KINDS];
    atomic_long aborts, early_aborts;
};

struct attempt {
    const struct transfer *transfer;
    struct stm_transaction transaction;
    bool consistent;
    uint64_t digest;
};

static struct stm_word accounts[ACCOUNTS];

static void execute(void *argument)
{
    struct attempt *attempt = argument;
    const struct transfer *transfer = attempt->transfer;
    int64_t balances[READS];
    for (int i = 0; i < READS; i++)
        if (!stm_read(&attempt->transaction, &accounts[transfer->accounts[i]], &balances[i]))
            return;
    for (long step = 0; step < transfer->steps; step++)
        attempt->digest = compute_step(attempt->digest + balances[step % READS]);
    stm_write(&attempt->transaction, &accounts[transfer->accounts[0]], balances[0] - transfer->amount);
    stm_write(&attempt->transaction, &accounts[transfer->accounts[1]], balances[1] + transfer->amount);
    attempt->consistent = true;
}

static int revalidate(void *argument)
{
    const struct attempt *attempt = argument;
    return stm_is_valid(&attempt->transaction) ? ULMT_CONTINUE : ULMT_ABANDON;
}

static bool try_transfer(const struct transfer *transfer, struct mode mode, struct totals *totals)
{
    struct attempt attempt = {.transfer = transfer};
    stm_begin(&attempt.transaction);
    bool worth_checking = mode.revalidates && kinds[transfer->kind].seconds > 2e-6 * REVALIDATION_US;
    if (ulmt_run_interruptible(execute, revalidate, &attempt, worth_checking ? REVALIDATION_US : 0) == ULMT_ABANDONED) {
        totals->early_aborts++;
        return false;
    }
    return attempt.consistent && stm_commit(&attempt.transaction);
}

static void serve(struct transfer *transfer, struct mode mode, struct totals *totals, double arrival)
{
    if (!mode.preemptible)
        ulmt_preempt_disable();
    while (!try_transfer(transfer, mode, totals))
        totals->aborts++;
    transfer->turnaround = seconds_now() - arrival;
    if (!mode.preemptible)
        ulmt_preempt_enable();
}

/* A lost or repeated update would leave some account with another balance than the transfers add up to. */
static void check_balances(const struct transfer *transfers, int count)
{
    int64_t changes[ACCOUNTS] = {0};
    for (int i = 0; i < count; i++) {
        changes[transfers[i].accounts[0]] -= transfers[i].amount;
        changes[transfers[i].accounts[1]] += transfers[i].amount;
    }
    for (int i = 0; i < ACCOUNTS; i++)
        if (accounts[i].value != OPENING_BALANCE + changes[i])
            errx(EXIT_FAILURE, "account %d has the wrong balance", i);
}

static double mean_seconds(void)
{
    double mean = 0;
    for (int kind = 0; kind < KINDS; kind++)
        mean += kinds[kind].seconds * kinds[kind].share;
    return mean;
}

/* Paced, one thread lets transfers arrive at random and the others serve them. Otherwise all are there at once. */
static void run(struct transfer *transfers, int count, struct mode mode, struct totals *totals)
{
    int threads = omp_get_max_threads() < 2 ? 2 : omp_get_max_threads();
    double rate = load * fmin(threads - 1, omp_get_num_procs()) / mean_seconds(), start = seconds_now();
    for (int i = 0; i < ACCOUNTS; i++)
        accounts[i].value = OPENING_BALANCE;
#pragma omp parallel num_threads(threads)
#pragma omp single
    {
        double arrival = seconds_now();
        for (struct transfer *transfer = transfers; transfer < transfers + count; transfer++) {
            arrival += mode.paced ? transfer->gap / rate : 0;
            sleep_for(arrival - seconds_now() - 150e-6); /* a sleep ends late */
            while (seconds_now() < arrival)
                continue;
#pragma omp task priority(mode.paced ? transfer->kind + 1 : 0)
            serve(transfer, mode, totals, arrival);
        }
    }
    totals->seconds += seconds_now() - start;
    check_balances(transfers, count);
    for (int i = 0; i < count; i++) {
        totals->turnaround[transfers[i].kind] += transfers[i].turnaround;
        totals->count[transfers[i].kind]++;
    }
}

static struct transfer *plan(int count)
{
    struct transfer *transfers = allocate(count, sizeof *transfers);
    double step_seconds = measure_step_seconds();
    uint64_t state = 1;
    for (struct transfer *transfer = transfers; transfer < transfers + count; transfer++) {
        double draw = random_fraction(&state);
        while (transfer->kind < KINDS - 1 && (draw -= kinds[transfer->kind].share) >= 0)
            transfer->kind++;
        int first = (int)(random_next(&state) % ACCOUNTS), stride = 1 + (int)(random_next(&state) % (ACCOUNTS / READS));
        for (int i = 0; i < READS; i++)
            transfer->accounts[i] = (first + i * stride) % ACCOUNTS;
        transfer->amount = 1 + (int)(random_next(&state) % 100);
        transfer->steps = lround(kinds[transfer->kind].seconds / step_seconds);
        transfer->gap = -log(1 - random_fraction(&state));
    }
    return transfers;
}

static void compare_preemption(struct transfer *transfers, int count)
{
    struct totals off = {0}, on = {0};
    for (int round = 0; round < ROUNDS; round++) {
        run(transfers, count, (struct mode){.paced = true}, &off);
        run(transfers, count, (struct mode){.paced = true, .preemptible = true}, &on);
    }
    printf("Preemption, with promotion after %s preemptions: mean turnaround at a load of %g\n", getenv("ULMT_PROMOTE"),
           load);
    puts("priority  length us     off us      on us   change");
    for (int kind = KINDS - 1; kind >= 0; kind--) {
        double scale = 1e6 / (double)on.count[kind];
        if (on.count[kind] > 0)
            printf("%8d %10.0f %10.1f %10.1f %+7.1f%%\n", kind + 1, 1e6 * kinds[kind].seconds,
                   off.turnaround[kind] * scale, on.turnaround[kind] * scale,
                   100 * (on.turnaround[kind] / off.turnaround[kind] - 1));
    }
    printf("aborts: %ld off, %ld on\n\n", off.aborts, on.aborts);
}

static void compare_revalidation(struct transfer *transfers, int count)
{
    struct totals off = {0}, on = {0};
    for (int round = 0; round < ROUNDS; round++) {
        run(transfers, count, (struct mode){.preemptible = true}, &off);
        run(transfers, count, (struct mode){.preemptible = true, .revalidates = true}, &on);
    }
    printf("Revalidation every %d us: commits a second at full load\n", REVALIDATION_US);
    printf("off %.0f (%ld aborts), on %.0f (%ld aborts, %ld of them early): %+.1f%%\n", ROUNDS * count / off.seconds,
           off.aborts, ROUNDS * count / on.seconds, on.aborts, on.early_aborts, 100 * (off.seconds / on.seconds - 1));
}

/* libgomp reads its settings before main. */
static void restart_with_settings(char **argv)
{
    if (getenv("OMP_MAX_TASK_PRIORITY") && getenv("ULMT_PROMOTE"))
        return;
    setenv("OMP_MAX_TASK_PRIORITY", "4", 0);
    setenv("ULMT_PROMOTE", "8", 0);
    execv("/proc/self/exe", argv);
    err(EXIT_FAILURE, "cannot restart with OMP_MAX_TASK_PRIORITY and ULMT_PROMOTE set");
}

int main(int argc, char **argv)
{
    (void)argc;
    restart_with_settings(argv);
    int count = 1200;
    while (*++argv) {
        if (strcmp(*argv, "--transactions") == 0)
            count = parse_integer("--transactions", flag_value(&argv), 1, 10000000);
        else if (strcmp(*argv, "--help") == 0)
            return puts(usage) < 0;
        else
            reject_argument(*argv);
    }
    if (ulmt_interrupt_source() == ULMT_SOURCE_NONE)
        warnx("interrupts are off, so both features do nothing");
    struct transfer *transfers = plan(count);
    compare_preemption(transfers, count);
    compare_revalidation(transfers, count);
    puts("all balances are right");
    free(transfers);
    return 0;
}
