/* A manager's files in memory, behind a finder. Each test has a set of its own. */
#pragma once

#include "tests/core/streams.h"

extern const struct finder memory_files_finder;

/* Each replaces any file of that name. The bytes are borrowed. */
void memory_files_put(const char *name, const uint8_t *bytes, size_t size);
void memory_files_put_error(const char *name, int error);

void memory_files_clear(void);
