/* Seeded randomness for property tests. PROPERTY_SEED in the environment changes the seed. */
#pragma once

#include <criterion/criterion.h>
#include <stdint.h>

unsigned long dice_seed(void);

/* From `low` to `high`, both included. */
size_t dice_between(size_t low, size_t high);

/* The same, but each order of magnitude is about as likely as any other. */
size_t dice_size(size_t low, size_t high);

void dice_fill(uint8_t *bytes, size_t size);

/* Fails the test with the seed. Criterion hears only of failures, since each report takes long. */
#define holds(condition) ((condition) ? (void)0 : dice_fail(__FILE__, __LINE__, #condition))
_Noreturn void dice_fail(const char *file, int line, const char *condition);
