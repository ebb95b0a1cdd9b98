/*
 * A small software transactional memory in the manner of TL2 (Dice, Shalev and Shavit): a global clock, a version for
 * each word, and writes that are buffered until the commit. A transaction holds nothing while it runs, so it can be
 * preempted or abandoned anywhere.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { STM_MOST_ACCESSES = 16 };

struct stm_word {
    _Alignas(64) _Atomic uint64_t version; /* odd while a commit writes it */
    _Atomic int64_t value;
};

struct stm_transaction {
    uint64_t start;
    atomic_int read_count; /* atomic, because stm_is_valid may interrupt stm_read */
    int write_count;
    struct stm_word *reads[STM_MOST_ACCESSES], *writes[STM_MOST_ACCESSES];
    int64_t new_values[STM_MOST_ACCESSES];
};

void stm_begin(struct stm_transaction *transaction);
/* False if the word has changed since the start. It does not see the transaction's own writes. */
bool stm_read(struct stm_transaction *transaction, struct stm_word *word, int64_t *value);
void stm_write(struct stm_transaction *transaction, struct stm_word *word, int64_t value);
/* False once the transaction is doomed. */
bool stm_is_valid(const struct stm_transaction *transaction);
bool stm_commit(struct stm_transaction *transaction);
