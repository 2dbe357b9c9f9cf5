/* Copies a list of blocks onto a mount, and never replaces one. */
#pragma once

#include "spark/managers/source.h"

/* The blocks of the list that are in neither count were not imported. */
struct import_tally {
    _Atomic size_t copied;
    _Atomic size_t already_there; /* with the same bytes */
    _Atomic uint64_t bytes_copied;
};

/*
 * Sorts `list` and imports it into the mount whose root is `root`: under `manager`, or if that is
 * NULL, each block under its own. It raises an error for each block that is refused or fails, and
 * goes on with the rest, until a signal is pending (interrupt.h) or the mount can take no more.
 * Blocks that need a transfer are copied several at a time. A new manager gets the attributes
 * that their application has told. Adds to `tally`. Returns zero or -ENOMEM.
 */
int import_blocks(struct block_list *list, const char *manager, const char *root,
                  struct import_tally *tally);

/*
 * The rest copies and compares whole blocks. Symbolic links are not followed.
 *
 * Beside the errors of the file calls, both fail with -EINTR once a signal is pending
 * (interrupt.h), and with -EBADFD for a file that is not regular.
 */

/* Is told of each piece of the work, in bytes. */
struct file_meter {
    void (*advance)(void *context, size_t bytes);
    void *context;
};

/*
 * Copies `original` to the new file `target`, which appears whole or not at all. It keeps the
 * times, the permissions and, where the caller may, the owner. Fails with -EEXIST rather than
 * replace anything, and with -ETXTBSY if the original changed meanwhile. A failure leaves nothing
 * behind.
 */
int whole_file_copy(const struct found_block *original, const char *target,
                    const struct file_meter *meter);

/* Returns 1 if the files hold the same bytes, and 0 if not. */
int whole_file_equal(const struct found_block *one, const struct found_block *other,
                     const struct file_meter *meter);

/* strerror for the negative results above. */
const char *whole_file_error(int error);
