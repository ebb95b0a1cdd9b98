// C++: exceptions, static variables and the library's waits. With HAS_TLS, call_once as well.
#include "storm.h"

#include <condition_variable>
#include <ext/stdio_filebuf.h>
#include <istream>
#include <limits>
#include <locale>
#include <mutex>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <unistd.h>

namespace
{

struct Unwinding {
    int victim;
    ~Unwinding()
    {
        storm_expose(victim);
        storm_await_urgent();
        CHECK_EQ(std::uncaught_exceptions(), 1);
    }
};

// Preempted in a destructor, on the way from a throw to its handler, inside another handler.
void be_preempted_while_throwing(int victim)
{
    try {
        try {
            throw std::to_string(victim);
        } catch (const std::string &) {
            try {
                Unwinding unwinding{victim};
                throw victim;
            } catch (int thrown) {
                CHECK_EQ(thrown, victim);
            }
            throw;
        }
    } catch (const std::string &thrown) {
        CHECK(thrown == std::to_string(victim));
    }
}

void throw_too()
{
    CHECK(std::uncaught_exceptions() == 0 && !std::current_exception());
    try {
        throw 1.5;
    } catch (double thrown) {
        CHECK(thrown == 1.5);
    }
}

// These throw from inside libstdc++, through frames of its own that have things to destroy.
void throw_from_library(int victim)
{
#ifdef OWN_TURNS
    storm_spin(OWN_TURNS);
#endif
    std::ostringstream text;
    text << victim << ' ' << 0.5;
    CHECK(text.str() == std::to_string(victim) + " 0.5");
    try {
        std::locale none("no such locale, under a name that is too long to be stored in place");
        CHECK(false);
    } catch (const std::runtime_error &) {
        CHECK_EQ(std::uncaught_exceptions(), 0);
    }
}

// The interrupt finds the task inside ignore, whose return is hooked. It then throws instead of returning.
void throw_through_hook(int victim)
{
    __gnu_cxx::stdio_filebuf<char> buffer(storm_endless_zeros(), std::ios::in);
    std::istream stream(&buffer);
    stream.exceptions(std::ios::eofbit);
    volatile int kept = victim + 7;
    try {
        stream.ignore(std::numeric_limits<std::streamsize>::max(), 'x');
        CHECK(false);
    } catch (const std::ios::failure &) {
        CHECK_EQ(kept, victim + 7);
    }
}

void hooked_throw()
{
    storm_intercept(throw_through_hook, 300);
}

// A constructor that throws leaves the variable to be constructed again.
struct NeverConstructed {
    explicit NeverConstructed(int victim)
    {
        CHECK(!storm_expose(victim));
        throw victim;
    }
};

void construct_static(int victim)
{
    try {
        static NeverConstructed variable(victim);
    } catch (int) {
        storm_await_urgent();
    }
}

std::mutex mutex;
std::condition_variable condition;
bool is_released;
tally has_started;

void release_waiter(int victim)
{
    is_released = false;
    has_started.value = 0;
    storm_expose(victim);
    tally_await(&has_started, 1);
    std::lock_guard<std::mutex> guard(mutex);
    is_released = true;
    condition.notify_one();
}

void wait_for_victim()
{
    std::unique_lock<std::mutex> lock(mutex);
    tally_add(&has_started);
    condition.wait(lock, [] { return is_released; });
}

void release_thread(int victim)
{
    has_started.value = 0;
    storm_expose(victim);
    tally_await(&has_started, 1);
    tally_add(&has_started);
}

void join_thread()
{
    std::thread thread([] { tally_await(&has_started, 2); });
    tally_add(&has_started);
    thread.join();
}

#ifdef HAS_TLS
// call_once leaves its callable in libstdc++'s thread-local storage, and the program has no TLS segment of its own.
void call_once_and_stay(int victim)
{
    std::once_flag flag;
    int calls = 0;
    std::call_once(flag, [&] { calls++; });
    CHECK(!storm_expose(victim) && calls == 1);
}
#endif

const scenario scenarios[] = {
    {"in_flight", [] { storm_duel(be_preempted_while_throwing, throw_too, STORM_ROUNDS); }},
    {"throwing", [] { storm_rain(throw_from_library, throw_too, STORM_ROUNDS / 4); }},
    {"hooked_throw", hooked_throw},
    {"static", [] { storm_duel(construct_static, nullptr, STORM_ROUNDS); }},
    {"condition", [] { storm_duel(release_waiter, wait_for_victim, 10); }},
    {"join", [] { storm_duel(release_thread, join_thread, 10); }},
#ifdef HAS_TLS
    {"call_once", [] { storm_duel(call_once_and_stay, nullptr, STORM_ROUNDS); }},
#endif
    {},
};

} // namespace

int main(int argc, char **argv)
{
    return storm_main(argc, argv, scenarios);
}
