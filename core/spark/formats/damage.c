#include "spark/formats/damage.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

bool problem_is_a_limit(const char *problem)
{
    return strcmp(problem, BLOCK_IS_TOO_LARGE) == 0 || strcmp(problem, WINDOW_IS_TOO_LARGE) == 0 ||
           strcmp(problem, INDEX_IS_TOO_LARGE) == 0;
}

struct damage_text damage_text(const struct damage *damage)
{
    struct damage_text line;
    snprintf(line.text, sizeof line.text, "%s, at offset %" PRIu64 "%s%s", damage->problem,
             damage->offset, damage->part[0] ? ", in " : "", damage->part);
    return line;
}
