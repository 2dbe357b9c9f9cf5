/* Changes the case of UTF-8 as Spark does, whatever the process's locale. Thread-safe. */
#pragma once

#include "base/builder.h"

enum letter_case {
    LOWER_CASE,
    UPPER_CASE,
    TITLE_CASE,  /* upper at the start and after a space, and otherwise lower */
    FOLDED_CASE, /* as the collation UTF8_LCASE compares: lower, with only one kind of sigma */
};

/* Returns false if the text is malformed, or needs Unicode's tables and the system has none. */
bool put_in_case(struct builder *out, struct bytes text, enum letter_case wanted);
