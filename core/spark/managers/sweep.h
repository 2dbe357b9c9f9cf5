/*
 * Removes files below the process's working directory, for `blockfs gc`. Unless said otherwise,
 * that must be one manager's directory. Symbolic links are not followed, and another manager inside
 * this one is not entered, since it has an owner of its own. Nor is a .blockfs-kept, or a mount.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct sweep_totals {
    uint64_t files;
    uint64_t bytes;
};

struct sweep {
    const char *folder; /* its path, for messages */
    bool is_dry_run;
    /* Called for each removal. `below` is "/XX/NAME", or empty for the whole directory. */
    void (*removed)(const char *below, struct sweep_totals totals, void *context);
    void *context;
};

/* Whether all of the folder could be seen, and nothing in it was written for that long. */
bool sweep_is_idle(uint64_t seconds);

/*
 * The first removes temporary files, and the second the whole directory. Both report each failure,
 * go on with the other files, and return the last negative errno.
 */
int sweep_temp_files(const struct sweep *sweep);
int sweep_everything(const struct sweep *sweep);

/*
 * These remove each file that was not written for that long, and fail in the same way. For the
 * first, the working directory is a mount's lost+found. For the second it is any tree, and only the
 * files that `verify --quarantine` put in a lost+found go, since a disk's own holds other things.
 */
int sweep_lost_and_found(const struct sweep *sweep, uint64_t seconds);
int sweep_quarantined(const struct sweep *sweep, uint64_t seconds);

/*
 * This one takes an open .blockfs-kept as `kept`, and sweep->folder its path. Removes the links of
 * each store whose daemon is known to have ended, and then the folders if they are empty. The bytes
 * of a block that Spark still has are not counted. Reports each failure, and each store that it
 * leaves (-EBUSY), and returns the last of those. A `store_id` other than NULL limits it to that
 * store.
 */
int kept_links_sweep(const struct sweep *sweep, int kept, const char *store_id);
