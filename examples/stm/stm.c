#include "stm/stm.h"

#include <assert.h>
#include <ulmt.h>

static _Atomic uint64_t global_clock; /* always even */
static atomic_flag committing = ATOMIC_FLAG_INIT;

void stm_begin(struct stm_transaction *transaction)
{
    transaction->read_count = transaction->write_count = 0;
    transaction->start = global_clock;
}

bool stm_read(struct stm_transaction *transaction, struct stm_word *word, int64_t *value)
{
    assert(transaction->read_count < STM_MOST_ACCESSES);
    transaction->reads[transaction->read_count] = word;
    transaction->read_count++;
    *value = word->value;
    return word->version <= transaction->start;
}

void stm_write(struct stm_transaction *transaction, struct stm_word *word, int64_t value)
{
    assert(transaction->write_count < STM_MOST_ACCESSES);
    transaction->writes[transaction->write_count] = word;
    transaction->new_values[transaction->write_count++] = value;
}

bool stm_is_valid(const struct stm_transaction *transaction)
{
    for (int i = 0; i < transaction->read_count; i++)
        if (transaction->reads[i]->version > transaction->start)
            return false;
    return true;
}

static void publish(const struct stm_transaction *transaction)
{
    uint64_t version = global_clock + 2;
    for (int i = 0; i < transaction->write_count; i++) {
        transaction->writes[i]->version = version - 1;
        transaction->writes[i]->value = transaction->new_values[i];
        transaction->writes[i]->version = version;
    }
    global_clock = version;
}

/* libulmt cannot see a lock that is built from atomics, so the holder tells it not to preempt. */
bool stm_commit(struct stm_transaction *transaction)
{
    ulmt_preempt_disable();
    while (atomic_flag_test_and_set(&committing))
        __builtin_ia32_pause();
    bool valid = stm_is_valid(transaction);
    if (valid)
        publish(transaction);
    atomic_flag_clear(&committing);
    ulmt_preempt_enable();
    return valid;
}
