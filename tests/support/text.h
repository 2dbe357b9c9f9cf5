/* Strings that live until the test ends, so that a failed assertion leaks nothing. Thread-safe. */
#pragma once

#include <stdarg.h>

const char *text(const char *format, ...) __attribute__((format(printf, 1, 2)));
const char *vtext(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));

/* Takes over memory from malloc(), and returns it. NULL fails the test. */
void *until_test_ends(void *memory);
