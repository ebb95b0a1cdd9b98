// Tasks that block until another task, or a thread outside the team, has news for them.
//
// A task first offers a message, then takes its time, and then sends it. Another blocks only for a message that has
// been offered, and on libgomp the sender has a thread until then.
#include "ordinary.h"

#include <semaphore.h>
#include <unistd.h>

enum channel { BY_READ, BY_GETC, BY_SEMAPHORE, CHANNELS };
enum { MOST_OFFERS = 1000 }; // so that no pipe fills up
enum { MESSAGE = 'm' };

static atomic_int offers[CHANNELS];
static int pipes[BY_SEMAPHORE][2];
static FILE *input; // getc blocks inside libc, where no wrapper sees it
static sem_t messages;

void offer(struct node *node)
{
    enum channel channel = below(&node->random, CHANNELS);
    bool is_offered = offers[channel] < MOST_OFFERS;
    offers[channel] += is_offered;
    pass_time(node);
    if (is_offered && channel == BY_SEMAPHORE)
        CHECK_EQ(sem_post(&messages), 0);
    else if (is_offered)
        CHECK_EQ(write(pipes[channel][1], &(char){MESSAGE}, 1), 1);
}

static bool receive_if_offered(enum channel channel)
{
    int count = offers[channel];
    while (count > 0 && !atomic_compare_exchange_weak(&offers[channel], &count, count - 1))
        continue;
    if (count == 0)
        return false;
    char message = 0;
    if (channel == BY_READ)
        CHECK(read(pipes[channel][0], &message, 1) == 1 && message == MESSAGE);
    else if (channel == BY_GETC)
        CHECK_EQ(getc(input), MESSAGE);
    else
        CHECK_EQ(sem_wait(&messages), 0);
    return true;
}

// It takes all that there is, and so waits for the latest offer.
void accept_offer(struct node *node)
{
    enum channel channel = below(&node->random, node->may_be_bound ? CHANNELS : BY_SEMAPHORE);
    node->is_bound |= channel == BY_SEMAPHORE;
    while (receive_if_offered(channel))
        continue;
}

void channels_end(void)
{
    for (enum channel channel = 0; channel < CHANNELS; channel++)
        while (receive_if_offered(channel))
            continue;
    CHECK_EQ(sem_trywait(&messages), -1);
}

// It lies on the caller's stack.
struct call {
    unsigned question, answer;
    bool wants_post;
    sem_t answered;
};

static int calls[2];
static pthread_mutex_t answer_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t some_answer = PTHREAD_COND_INITIALIZER;

static void *serve(void *unused)
{
    for (struct call *call; read(calls[0], &call, sizeof call) == sizeof call;) {
        if (call->question % 4 == 0)
            usleep(30);
        if (call->wants_post) {
            call->answer = call->question + 1;
            sem_post(&call->answered);
            continue;
        }
        pthread_mutex_lock(&answer_mutex);
        call->answer = call->question + 1;
        pthread_mutex_unlock(&answer_mutex);
        pthread_cond_broadcast(&some_answer);
    }
    abort();
    return unused;
}

void call_server(struct node *node)
{
    struct call call = {.question = below(&node->random, 1000)}, *address = &call;
    call.wants_post = node->may_be_bound && chance(&node->random, 50);
    node->is_bound |= call.wants_post;
    CHECK_EQ(sem_init(&call.answered, 0, 0), 0);
    CHECK_EQ(write(calls[1], &address, sizeof address), sizeof address);
    if (call.wants_post) {
        CHECK_EQ(sem_wait(&call.answered), 0);
    } else {
        CHECK_EQ(pthread_mutex_lock(&answer_mutex), 0);
        while (!call.answer)
            CHECK_EQ(pthread_cond_wait(&some_answer, &answer_mutex), 0);
        CHECK_EQ(pthread_mutex_unlock(&answer_mutex), 0);
    }
    CHECK_EQ(call.answer, call.question + 1);
    sem_destroy(&call.answered);
}

void prepare_channels(void)
{
    CHECK(pipe(pipes[BY_READ]) == 0 && pipe(pipes[BY_GETC]) == 0 && pipe(calls) == 0);
    input = fdopen(pipes[BY_GETC][0], "r");
    CHECK(input);
    CHECK_EQ(sem_init(&messages, 0, 0), 0);
    pthread_t server;
    CHECK_EQ(pthread_create(&server, NULL, serve, NULL), 0);
}
