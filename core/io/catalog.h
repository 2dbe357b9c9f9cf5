/*
 * What is known of the names in remote stores. The first word on a name stands until it is
 * forgotten, so that a reader sees one state of a running job. The caller holds one lock.
 */
#pragma once

#include "io/rclone.h"

enum presence {
    PRESENCE_UNKNOWN,
    PRESENCE_MISSING,
    PRESENCE_BELOW_FILE,
    PRESENCE_FILE,
    PRESENCE_FOLDER,
};

struct facts {
    enum presence presence;
    bool is_listed;   /* a folder whose names are all known */
    bool is_surveyed; /* and those of all folders below it */
    uint64_t size;
    struct timespec modified; /* of a folder: that of the newest file known below it */
};

struct facts catalog_look_up(const struct url *url);

/* Appends the names in a folder, each with its NUL. */
void catalog_names(const struct url *url, struct builder *names);

/* Takes in what rclone_list() gave. Fails with -ENOMEM, or -EPROTO if that is no whole listing. */
int catalog_add_listing(const struct url *url, enum list_mode mode, FILE *listing);

/* Overrules what was known of one file, which is there or missing. Fails with -ENOMEM. */
int catalog_set(const struct url *url, struct facts facts);

void catalog_forget(const struct url *url);
