#include "spark/managers/leftover.h"

#include "base/text.h"
#include "spark/managers/confined_walk.h"

size_t leftover_name_length(const char *text)
{
    static const size_t uuid_groups[] = {8, 4, 4, 4, 12};
    if (!starts_with(text, "spark-") && !starts_with(text, "blockmgr-"))
        return 0;
    const char *end = strchr(text, '-');
    for (size_t i = 0; i < sizeof uuid_groups / sizeof *uuid_groups; i++) {
        if (*end != '-' || strspn(end + 1, "0123456789abcdef") != uuid_groups[i])
            return 0;
        end += 1 + uuid_groups[i];
    }
    return (size_t)(end - text);
}

bool is_leftover_name(const char *name)
{
    size_t length = leftover_name_length(name);
    return length > 0 && name[length] == '\0';
}

/* A disk that records whole seconds, as ext4 with 128-byte inodes does, rounds its times down. */
int64_t leftover_made_by_ms(const struct statx *folder)
{
    bool has_birth = folder->stx_mask & STATX_BTIME && folder->stx_btime.tv_sec > 0;
    struct statx_timestamp time = has_birth ? folder->stx_btime : folder->stx_ctime;
    return statx_ms(time) + (time.tv_nsec == 0 ? 999 : 0);
}
