/* The replies of real Spark in tests/fixtures/spark-queries. Errors fail the test. */
#pragma once

#include "tests/support/mock_application.h"

#include <jansson.h>

/* `version` is "4.1" or "3.5". The caller frees it. */
json_t *recording_load(const char *version);

/* The same for a recording in any other file. */
json_t *recording_read(const char *path);

/* Makes the mock answer as Spark did at that moment: while that query ran, or at the "end". */
void recording_replay(const json_t *recording, const char *moment, struct mock *mock);
