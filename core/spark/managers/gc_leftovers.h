/* The part of gc_managers() that finds, judges and removes the leftovers of watched directories. */
#pragma once

#include "spark/managers/gc.h"

enum leftover_fate {
    LEFTOVER_NONE,  /* or one whose owner the daemon has seen end, and that nobody can serve */
    LEFTOVER_GONE,  /* or it would be, in a dry run */
    LEFTOVER_STAYS, /* but a manager in it whose owner has ended may go */
    LEFTOVER_SERVED /* no manager in it may go */
};

/* `status` is the mount's. Records the fates in the object `fates`. Fails as gc.h says. */
int gc_leftovers(struct gc *gc, const json_t *status, json_t *fates);

/* The fate of the leftover that is, or holds, the folder with this path. */
enum leftover_fate leftover_fate_of(const json_t *fates, const char *path);
