/*
 * The draft is a temporary copy of the catalog, which fsck mends as it checks. Each step below
 * returns zero, or a negative errno that it has logged.
 */
#pragma once

#include "store/disk/database.h"
#include "store/fsck/fsck.h"

struct draft {
    struct fsck *fsck;
    struct disk disk;
    sqlite3 *db;
    bool has_lost_rows; /* the catalog was damaged, so a missing row proves nothing */
};

static inline void draft_report(struct draft *draft, struct fsck_problem problem)
{
    draft->fsck->problems++;
    draft->fsck->on_problem(&problem, draft->fsck->context);
}

/* Runs SQL that sqlite3_mprintf() makes of the arguments. */
int draft_run(struct draft *draft, const char *format, ...);

/* Fills the empty draft with the rows that can be read. */
int salvage_catalog(struct draft *draft);

/*
 * Lists payloads/ in two temporary tables: `files` has the backing files by inode number, and
 * `strays` has the files with names that the store never gives.
 */
int inventory_take(struct draft *draft);

/* Renames each stray to be the backing file of the inode that the draft has given it. */
int inventory_move_strays(struct draft *draft);

/* Reports and mends whatever keeps the draft from being a tree of whole files. */
int rules_apply(struct draft *draft);
