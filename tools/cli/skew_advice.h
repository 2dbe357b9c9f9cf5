/* What skew tells the user to do. */
#pragma once

#include "spark/skew/diagnosis.h"

/* All are NULL for REMEDY_NONE. */
struct advice {
    const char *name;     /* for JSON */
    const char *lines[2]; /* of up to 89 characters */
};

const struct advice *advice_for(enum remedy remedy);
