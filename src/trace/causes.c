// Causes are met in signal handlers, so the table takes no lock, and a row holds addresses, which become names only at
// the end. Each thread counts by row. The counters that causes explain are the sums of those counts, so they agree.
#include "trace/causes.h"

#include "base/options.h"
#include "trace/recorder.h"
#include "trace/symbols.h"
#include "trace/text.h"

#include <stdio.h>
#include <string.h>

// A row's key ends with its reason: a refusal, NO_REASON for a row that is only part of a name, or a move.
enum { NO_REASON = REFUSAL_KINDS, FIRST_MOVE, REASONS = FIRST_MOVE + MOVE_KINDS, REASON_MASK = 0xff };
// The first rows take what does not fit, one for each reason. A reason has a share of the others, since a loop without
// unwind tables is interrupted at any number of addresses.
enum { FIRST_OVERFLOW = NO_CAUSE + 1, FIRST_HASHED = FIRST_OVERFLOW + REASONS, SHARE = CAUSE_ROWS / 8, PROBES = 32 };

static struct row {
    _Atomic uint64_t key;
    _Atomic(struct place *) place; // set last
    struct culprit culprit;
} rows[CAUSE_ROWS];

static atomic_uint rows_taken[REASONS];

#define REFUSAL(name, key, text) {key, text},
#define MOVE REFUSAL
static const struct {
    const char *key, *text;
} reasons[REASONS] = {
#include "trace/refusals.def"
    {NULL, NULL},
#include "trace/moves.def"
};

const char *refusal_text(enum refusal reason)
{
    return reasons[reason].text;
}

static uint64_t mix(uint64_t sum, uint64_t value)
{
    sum = (sum ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return sum ^ sum >> 32;
}

static uint64_t key_of(unsigned reason, struct culprit culprit)
{
    uintptr_t code = (uintptr_t)culprit.code;
    if (culprit.is_file)
        code = file_identity(code);
    return mix(mix(mix(mix(1, reason), code), (uintptr_t)culprit.called), culprit.detail) << 8 | reason;
}

static cause_id find(unsigned reason, struct culprit culprit)
{
    uint64_t key = options.stats ? key_of(reason, culprit) : 0;
    for (unsigned probe = 0; key && probe < PROBES; probe++) {
        struct row *row = &rows[FIRST_HASHED + ((key >> 8) + probe) % (CAUSE_ROWS - FIRST_HASHED)];
        uint64_t seen = load_relaxed(&row->key);
        if (!seen && load_relaxed(&rows_taken[reason]) >= SHARE)
            break;
        if (!seen && atomic_compare_exchange_strong(&row->key, &seen, key)) {
            atomic_fetch_add(&rows_taken[reason], 1);
            row->culprit = culprit;
            store_release(&row->place, place_keep((uintptr_t)culprit.code)); // pairs with append_name
            seen = key;
        }
        if (seen == key)
            return (cause_id)(row - rows);
    }
    return (cause_id)(FIRST_OVERFLOW + reason);
}

cause_id cause_of_refusal(enum refusal reason, struct culprit culprit)
{
    return find(reason, culprit);
}

cause_id cause_of_move(enum move reason, void (*region)(void *), cause_id detail)
{
    return find(FIRST_MOVE + reason, (struct culprit){.code = (const void *)region, .detail = detail});
}

cause_id cause_detail(struct culprit culprit)
{
    return find(NO_REASON, culprit);
}

static unsigned reason_of(cause_id cause)
{
    if (cause == NO_CAUSE)
        return NO_REASON;
    return cause < FIRST_HASHED ? (unsigned)cause - FIRST_OVERFLOW : load_relaxed(&rows[cause].key) & REASON_MASK;
}

enum refusal cause_refusal(cause_id cause)
{
    return reason_of(cause) < REFUSAL_KINDS ? reason_of(cause) : REFUSAL_KINDS;
}

static void append(char *name, const char *text)
{
    size_t used = strlen(name);
    (void)snprintf(name + used, LONGEST_CAUSE - used, "%s", text);
}

static void append_name(char *name, cause_id cause)
{
    const struct place *place = load_acquire(&rows[cause].place);
    if (!place) {
        append(name, OVERFLOW_NAME);
        return;
    }
    const struct culprit *culprit = &rows[cause].culprit;
    char function[LONGEST_CAUSE / 2 - 32]; // a long one leaves room for the next
    if (culprit->called)
        append(name, culprit->called);
    if (culprit->called && culprit->code)
        append(name, ", called by ");
    if (place->file[0])
        append(name, culprit->is_file ? place_file(place) : place_function(place, function, sizeof function));
    else if (culprit->code || !culprit->called)
        append(name, "code outside any file");
    if (culprit->detail) {
        append(name, reason_of(cause) >= FIRST_MOVE ? ": " : ", called by ");
        append_name(name, culprit->detail);
    }
}

// A task that is no longer bound is taken off by whichever thread runs it then, so a part may be negative.
static uint64_t count_of(enum effect effect, cause_id cause)
{
    uint64_t sum = load_relaxed(&unowned_causes[effect][cause]);
    FOR_EACH_RECORDER (recorder)
        sum += load_relaxed(&recorder->causes[effect][cause]);
    return (int64_t)sum > 0 ? sum : 0;
}

static struct cause_total totals[EFFECT_KINDS * CAUSE_ROWS];
static size_t total_count;

static const char *text_of(enum effect effect, unsigned reason)
{
    if (effect == EFFECT_BOUND && reason == REFUSAL_RUNTIME)
        return "it has opened a region on kernel threads, or met a target or worksharing construct";
    return reasons[reason].text;
}

// Two calls in one function are two rows, and one cause.
static void add_total(enum effect effect, cause_id cause, uint64_t count)
{
    char name[LONGEST_CAUSE] = "";
    append_name(name, cause);
    text_clean(name);
    unsigned reason = reason_of(cause);
    size_t index = 0;
    while (index < total_count && (totals[index].effect != effect || totals[index].key != reasons[reason].key ||
                                   strcmp(totals[index].name, name) != 0))
        index++;
    if (index == total_count)
        totals[total_count++] = (struct cause_total){
            effect, cause_refusal(cause), reasons[reason].key, text_of(effect, reason), name_keep(name), 0};
    struct cause_total total = totals[index];
    total.count += count;
    for (; index && totals[index - 1].effect == effect && totals[index - 1].count < total.count; index--)
        totals[index] = totals[index - 1];
    totals[index] = total;
}

void causes_gather(void)
{
    total_count = 0;
    for (int effect = 0; effect < EFFECT_KINDS; effect++) {
        for (unsigned cause = FIRST_OVERFLOW; cause < CAUSE_ROWS; cause++) {
            uint64_t count = reason_of(cause) != NO_REASON ? count_of(effect, cause) : 0;
            if (count)
                add_total(effect, cause, count);
        }
    }
}

const struct cause_total *cause_after(const struct cause_total *total)
{
    total = total ? total + 1 : totals;
    return total < totals + total_count ? total : NULL;
}
