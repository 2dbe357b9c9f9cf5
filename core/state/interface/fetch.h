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

/* The errors that a plan raises are dropped. It may hold no lock, and should log nothing. */
typedef void fetch_plan(struct fetch *fetch, const void *context);

/*
 * Does nothing, and runs no plan, if `where` is a local path. Fails, with an error raised, only if
 * the store does, or for lack of memory or room.
 */
int fetch_in_rounds(const char *where, fetch_plan *plan, const void *context);
