/*
 * A time zone's offsets. libc knows one zone for the whole process, so this reads the system's
 * TZif files itself (RFC 8536). A zone is only read, so threads may share it.
 */
#pragma once

#include "base/arena.h"
#include "base/builder.h"

struct zone;

/*
 * For a name such as "Europe/Paris", "UTC", "GMT+8" or "-03:30". Returns NULL if there is no such
 * zone, and raises nothing. It lives in the arena, which also remembers a lack of memory.
 */
const struct zone *zone_load(struct bytes name, struct arena *arena);

/* The seconds by which its clocks are ahead of UTC, at so many seconds since 1970. */
int32_t zone_offset_at(const struct zone *zone, int64_t instant);

/*
 * Between microseconds since 1970 and what its clocks show. For a time that they skip or repeat,
 * Java takes the offset from before the change.
 */
int64_t zone_to_local(const struct zone *zone, int64_t instant);
int64_t zone_to_instant(const struct zone *zone, int64_t local);

/* Reads all of "Z", "+8", "-0330" or "+05:30". */
bool zone_parse_offset(struct bytes text, int32_t *offset);
