/*
 * Brings the files that an answer needs from a remote store in a few rounds, since asking for them
 * one by one takes a hundred times as long.
 *
 * Some files name others, as a zip names its tables. So a plan is run again after each round, until
 * it wants nothing new. Fetching changes no answer: a file that no plan wanted is fetched when it
 * is read, and what is wrong with a file is said by its reader. Thread-safe.
 */
#pragma once

#include "io/io.h"

/* The files that a plan has wanted so far. */
struct fetch;

/* True if an earlier round has brought the file, so that the plan may read it to learn of more. */
bool fetch_want(struct fetch *fetch, const char *path);

/* The same, but only if a listing shows the file. Should it then vanish, the fetch says so. */
bool fetch_want_listed(struct fetch *fetch, const char *path);

/*
 * For a plan that does not find a file that must be there. A running job may have changed the
 * folder while it was listed, so it is listed once more before a reader calls the file missing.
 */
void fetch_note_missing(struct fetch *fetch);

/* The errors that a plan raises are dropped. It runs several times, so it logs nothing. */
typedef void fetch_plan(struct fetch *fetch, const void *context);

/*
 * `where` is the checkpoint's folder. If that is local, this does nothing, and runs no plan. It
 * raises an error if the store fails, and -ESTALE if a listed file has been removed.
 */
int fetch_in_rounds(const char *where, fetch_plan *plan, const void *context);
