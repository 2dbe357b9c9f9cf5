/*
 * Which files `blockfs gc` may remove. A manager is touched only if the mount's status says that
 * its owner is dead, or if it is in a leftover for which verdict.h proves that. No folder goes
 * whole unless verdict.h finds that nothing can need it. These functions change the working
 * directory. They raise an error for each failure, go on with the rest, and return a negative errno
 * if there was any.
 */
#pragma once

#include "spark/managers/mount_root.h"
#include "spark/managers/sweep.h"

struct gc {
    bool is_dry_run;
    bool includes_watched;    /* gc_managers() also enters watched directories */
    bool removes_managers;    /* and removes an idle manager whole, not only its temporary files */
    uint64_t min_age_seconds; /* since the last write, for a whole manager or a lost file */

    /* Called for each removal. `manager` is NULL outside a manager's folder. */
    void (*removed)(const char *manager, const char *path, struct sweep_totals totals,
                    void *context);
    /* Called for each leftover, and each idle manager of a dead owner, that stays. The reason is a
     * clause. */
    void (*left)(const char *path, const char *reason, void *context);
    void *context;

    /* Results, which start at zero. */
    struct sweep_totals totals;
    size_t unjudged;          /* managers whose owner is not known */
    bool skipped_watched;     /* the mount watches a directory, and `includes_watched` is false */
    struct sweep_totals kept; /* the part of `totals` that keep= still holds */
};

/* `root` is a whole mount, or a bind mount of its local/. */
int gc_managers(struct gc *gc, const struct mount_root *root);
int gc_lost_and_found(struct gc *gc, const struct mount_root *root);

/* What `verify --quarantine` set aside below an absolute `directory` that is not on a mount. */
int gc_quarantined(struct gc *gc, const char *directory);

/*
 * The blocks that keep= holds in a watched `directory`, unless their daemon runs: those of one
 * store, or of all if `store_id` is NULL.
 */
int gc_kept(struct gc *gc, const char *directory, const char *store_id);
