/*
 * The rules by which both the commands and the mount put managers and files together. They keep no
 * state, and read nothing.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

#define APP_ATTRIBUTE "user.blockfs.app"

/*
 * The id of a manager's application: its APP_ATTRIBUTE, or else a folder on its real path that is
 * named as an id, which is copied to `in_path`. Either may be NULL, as is the result without an id.
 */
const char *app_of_manager(const char *attribute, const char *path, char in_path[NAME_MAX + 1]);

/*
 * Orders applications, with the unknown one (NULL) first. Anyone can give a folder any id, so the
 * same id on a folder of another user is another application.
 */
int app_compare(const char *a, uid_t a_user, const char *b, uid_t b_user);

/*
 * The search for the data file of an index that has none beside it. Names recur in each attempt of
 * a job, so exactly one must have the size that the index states, and that one no index of its own.
 */
struct pairing {
    size_t named;
    size_t fitting;
    const void *data; /* the last that fits */
    bool has_own_index;
};

/* Counts one data file of the index's name and application. `pairing` starts as all zeros. */
void pairing_consider(struct pairing *pairing, const void *data, bool has_stated_size,
                      bool has_own_index);

/* NULL if `pairing->data` is the index's, and otherwise a static phrase that says why not. */
const char *pairing_problem(const struct pairing *pairing);
