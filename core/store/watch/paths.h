/* Checking the directories that a user asks to watch. Needs no lock; failures are logged. */
#pragma once

#include "store/watch/watched.h"

#include <limits.h>
#include <stdbool.h>

/* Whether one of the names in an absolute path is this one. */
bool watch_path_has_part(const char *path, const char *name);

/* Whether an absolute path with no symbolic link in it leads to a directory that we may list. */
bool watch_path_opens(const char *path);

/*
 * Gives the absolute path with no symbolic link in it. A directory that `was_watched` by an earlier
 * mount may be missing, since one failed disk must not keep the others from being shown.
 */
int watch_path_resolve(const char *given, const char *store, bool was_watched, char path[PATH_MAX]);

/* For two different paths: fails if a scan of one would reach the other. */
int watch_paths_check_apart(const char *a, const char *b);

/*
 * ancestors.c: the directories on the way to a watched one. Their rights protect its blocks too,
 * and it can be renamed, removed or replaced through any of them. For the watcher thread, without
 * the tree's lock.
 */

/*
 * Copies their rights into the tree, and has `inotify` report their changes. One that cannot be
 * opened admits only its owner from then on. Fails if the kernel has no watch to spare.
 */
int ancestors_refresh(struct watched *watched, int inotify);

/* Reads what `inotify` has. Returns whether any of it was about one of them. */
bool ancestors_have_changed(const struct watched *watched, int inotify);
