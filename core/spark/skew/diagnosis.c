#include "spark/skew/diagnosis.h"

const char *cause_name(enum cause cause)
{
    static const char *const names[] = {
        [CAUSE_HOT_KEY] = "hot_key",
        [CAUSE_FEW_KEYS] = "few_keys",
        [CAUSE_ONE_PARTITION] = "one_partition",
        [CAUSE_JOIN_MULTIPLIES] = "join_multiplies",
        [CAUSE_MANY_KEYS] = "many_keys",
        [CAUSE_UNKNOWN] = "unknown",
    };
    return names[cause];
}
