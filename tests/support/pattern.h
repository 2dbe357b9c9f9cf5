/* Files of any size whose bytes follow from a seed, and differ from word to word. */
#pragma once

#include <stddef.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

/* Creates or replaces a file. Returns zero, or -1 with the errno of open, write or close. */
int write_pattern(const char *path, unsigned seed, size_t size);

/* The file must hold exactly what write_pattern() wrote. */
void assert_pattern(const char *path, unsigned seed, size_t size);
