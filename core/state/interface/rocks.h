/*
 * A RocksDB database, read-only. The library is loaded at the first open, so that no other command
 * pays for it. A database is thread-safe, and an iterator is for one thread at a time.
 */
#pragma once

#include "base/builder.h"

struct rocks;
struct rocks_iterator;

/*
 * Only the owner of a database knows which files it was made from, so `raise` words each failure,
 * and returns `error`. That is -EIO if the database is damaged or lacks a file. Otherwise it is
 * -ENOTSUP, -ENOMEM, -EACCES, -EMFILE or the like. `cause` has RocksDB's own words.
 */
struct rocks_owner {
    int (*raise)(const void *context, int error, const char *cause);
    const void *context;
};

enum rocks_files {
    ROCKS_FEW_FILES,  /* opens table files as it needs them, within a budget */
    ROCKS_ALL_FILES,  /* holds them all, so that a running job cannot delete one under us */
    ROCKS_LATE_FILES, /* as the first, but a family's tables may be missing until it is iterated */
};

/* Opens every column family whose name has no NUL, which the C API cannot pass. */
int rocks_open(const char *path, enum rocks_files files, struct rocks_owner owner,
               struct rocks **rocks);
void rocks_close(struct rocks *rocks);

/* Whether the cause names this file of the database. RocksDB sometimes says .ldb for .sst. */
bool rocks_blames(const char *cause, const char *name);

struct rocks_table {
    const char *name; /* such as 000042.sst */
    uint64_t size;
};

/* It lives as long as the database. */
struct rocks_family {
    const char *name;
    size_t table_count;
    const struct rocks_table *tables;
};

size_t rocks_family_count(const struct rocks *rocks);
const struct rocks_family *rocks_family(const struct rocks *rocks, size_t index);

/* NULL without memory. It must be freed before its database, and stands nowhere until a seek. */
struct rocks_iterator *rocks_iterate(struct rocks *rocks, size_t family);
void rocks_iterator_free(struct rocks_iterator *iterator);

/* Makes the next step give the first entry at or after `key`. */
void rocks_seek(struct rocks_iterator *iterator, struct bytes key);

/* Returns 1 with an entry that lives until the next call, or 0 at the end. */
int rocks_step(struct rocks_iterator *iterator, struct bytes *key, struct bytes *value);
