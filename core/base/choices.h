/*
 * Lists what exists, as in "list, dump and diff" or "0 to 12 and 15", for the message that answers
 * a mistyped name or number. All zeros is empty. It allocates nothing, and cannot fail.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    CHOICES_SHOWN = 32,
    CHOICE_SIZE = 100 /* a longer one is cut */
};

struct choices {
    char shown[CHOICES_SHOWN][CHOICE_SIZE];
    size_t count;
    bool has_more;
    int64_t run_first, run_last; /* the numbers that the last one stands for */
    char text[(size_t)CHOICES_SHOWN * (CHOICE_SIZE + 2) + sizeof " and more"];
};

/* A name that is already there is left out. */
void choices_add(struct choices *choices, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Give numbers from the lowest up. They may repeat, and cannot be mixed with names. */
void choices_add_number(struct choices *choices, int64_t number);

/* The text lasts as long as the choices. */
const char *choices_text(struct choices *choices);

/* Completes a message: "there is only a", "there are a and b", or "there is none". */
#define CHOICES_FORMAT "there %s%s"
#define CHOICES_ARGUMENTS(choices) choices_verb(choices), choices_text(choices)
const char *choices_verb(const struct choices *choices);
