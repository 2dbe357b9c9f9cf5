/*
 * The part of gc_managers() that puts folders to verdict.h: the leftovers of watched directories,
 * which it also finds and removes, and the managers of dead owners. It fails as gc.h says.
 */
#pragma once

#include "spark/managers/gc.h"
#include "spark/managers/verdict.h"

enum leftover_fate {
    LEFTOVER_NONE, /* or a manager whose owner the daemon has seen end */
    LEFTOVER_GONE, /* or it would be, in a dry run */
    LEFTOVER_STAYS /* but a manager in it whose owner has ended may go */
};

/* The three objects have the paths of leftovers as keys. */
struct gc_run {
    struct gc *gc;
    json_t *found;  /* its inode number */
    json_t *owners; /* its manager in the status, or a live one that lies in it */
    json_t *fates;
    bool collects; /* the search that is under way wants leftovers, and not only databases */
    struct node_facts node;
    int64_t claimants_due_ms;
};

/*
 * Finds the leftovers, and any database of a shuffle service, which may also be in the mount's
 * folder `local`. `status` is the mount's. Follow it with gc_run_end(), even if it fails.
 */
int gc_run_begin(struct gc_run *run, struct gc *gc, const json_t *status, const char *local);
void gc_run_end(struct gc_run *run);

/* Removes each leftover that nothing can need, and says why the others stay. */
int gc_leftovers(struct gc_run *run);

/* The fate of the leftover that is, or holds, the folder with this path. */
enum leftover_fate leftover_fate_of(const struct gc_run *run, const char *path);

/* For a dead owner's manager, which is the working directory. If it must stay, this says why. */
bool gc_manager_must_stay(struct gc_run *run, const char *path, bool is_identified);
