/* Tests of `blockfs state`. The names of samples are words for sh(). */
#pragma once

#include "tests/support/mount.h"

#define INCREMENTAL "\"$STATES\"/incremental-2.2"
#define CANONICAL "\"$STATES\"/canonical-2.2"
#define NATIVE "\"$STATES\"/native-2.2"
#define FLINK_1 "\"$STATES\"/canonical-snappy-1.20"
#define HEAP "\"$STATES\"/heap-2.2"
#define HEAP_1 "\"$STATES\"/heap-1.20"
#define FORST "\"$STATES\"/forst-2.2"
#define UNKEYED "\"$STATES\"/unkeyed-2.2"
#define UNKEYED_LATER "\"$STATES\"/unkeyed-later-2.2"
#define UNKEYED_1 "\"$STATES\"/unkeyed-1.20"

/* Each one also checks that no scratch folder is left. */
#define StateTest(suite, name)                                                     \
    static void suite##_##name##_body(void);                                       \
    MOUNT_CASE(suite, name, (state_begin(), suite##_##name##_body(), state_end())) \
    static void suite##_##name##_body(void)

void state_begin(void);
void state_end(void);

/* Mounts on "state". Returns the folder with the operators, which for a job is its `latest`. */
const char *state_mount(const char *snapshot);
void state_unmount(void);
