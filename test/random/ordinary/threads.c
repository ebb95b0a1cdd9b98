// Who may have a thread, and who its number.
//
// On libgomp the tasks under way on a thread form a chain: each descends from the one below, which is at a scheduling
// point. In a plain program that holds for all tasks, and they stay on that thread and on its own stack. In any program
// it holds for the tasks that have asked for the same number. So an array with an item for each number is a safe pool:
// only a task's descendants can touch its item, and only at its scheduling points.
#include "ordinary.h"

#include <sys/syscall.h>

// By number. The implicit task fills it in before any other task can run on the thread.
static struct member {
    _Atomic pid_t thread;
    pthread_t self;
    char *stack;
    size_t stack_size;
    _Atomic(struct node *) top_on_thread, top_with_number;
} members[MOST_THREADS];

static pthread_key_t member_key;

pid_t kernel_thread(void)
{
    long result = SYS_gettid;
    __asm__ volatile("syscall" : "+a"(result) : : "rcx", "r11");
    return (pid_t)result;
}

void prepare_threads(void)
{
    CHECK_EQ(pthread_key_create(&member_key, NULL), 0);
}

int threads_enter(void)
{
    int number = omp_get_thread_num();
    struct member *member = &members[number];
    if (member->thread == kernel_thread() && pthread_getspecific(member_key) == member)
        return number; // finding the first thread's stack takes long
    pthread_attr_t attributes;
    member->self = pthread_self();
    CHECK_EQ(pthread_getattr_np(member->self, &attributes), 0);
    CHECK_EQ(pthread_attr_getstack(&attributes, (void **)&member->stack, &member->stack_size), 0);
    pthread_attr_destroy(&attributes);
    CHECK_EQ(pthread_setspecific(member_key, member), 0);
    member->thread = kernel_thread();
    return number;
}

static bool descends_from(const struct node *node, const struct node *ancestor)
{
    while (node && node != ancestor)
        node = node->parent;
    return node;
}

// Returns the task below.
static struct node *join_chain(_Atomic(struct node *) *top, struct node *node)
{
    struct node *other = atomic_exchange(top, node);
    CHECK(!other || other->is_at_scheduling_point);
    CHECK(!other || descends_from(node, other));
    return other;
}

static int member_of_this_thread(const struct program *program)
{
    pid_t thread = kernel_thread();
    int number = 0;
    while (number < program->threads && members[number].thread != thread)
        number++;
    CHECK(number < program->threads);
    return number;
}

void threads_note_start(struct node *node)
{
    if (!is_plain(node->program))
        return;
    node->thread = member_of_this_thread(node->program);
    node->below_on_thread = join_chain(&members[node->thread].top_on_thread, node);
    threads_check(node);
}

void threads_check(const struct node *node)
{
    CHECK(node->number < 0 || members[node->number].top_with_number == node);
    if (!is_plain(node->program))
        return;
    const struct member *member = &members[node->thread];
    const char *frame = __builtin_frame_address(0);
    CHECK_EQ(kernel_thread(), member->thread);
    CHECK(frame >= member->stack && frame < member->stack + member->stack_size);
    CHECK(member->top_on_thread == node);
    CHECK(node->number < 0 || node->number == node->thread);
}

// An implicit task ends in this sense at each barrier, where its thread may run any task.
void threads_note_end(struct node *node)
{
    threads_check(node);
    if (node->number >= 0)
        members[node->number].top_with_number = node->below_with_number;
    if (is_plain(node->program))
        members[node->thread].top_on_thread = node->below_on_thread;
    node->number = -1;
}

// The answer stays the same for an untied task too, since the question binds it.
void ask_number(struct node *node)
{
    if (!node->may_be_bound)
        return;
    int (*volatile ask)(void) = omp_get_thread_num; // GCC would reuse an earlier answer
    int number = ask();
    CHECK(number >= 0 && number < node->program->threads);
    if (node->number >= 0)
        CHECK_EQ(number, node->number);
    else
        node->below_with_number = join_chain(&members[number].top_with_number, node);
    node->number = number;
    node->is_bound = true;
}

// The thread and its storage must be those that go with the number, whichever the task asks for first.
void ask_thread(struct node *node)
{
    if (!allows_thread_state(node->program))
        return;
    pthread_t (*volatile ask)(void) = pthread_self;
    if (chance(&node->random, 50)) {
        pthread_t self = ask();
        ask_number(node);
        CHECK(pthread_equal(self, members[node->number].self));
    } else {
        const struct member *member = pthread_getspecific(member_key);
        ask_number(node);
        CHECK(member == &members[node->number]);
    }
    CHECK_EQ(kernel_thread(), members[node->number].thread);
}
