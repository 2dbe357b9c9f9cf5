/* The watched directories of a store, as one origin. Each has a slot of its own. See watched.h. */
#pragma once

#include "store/data/origin.h"

/*
 * Until it is started, blocks are shown as the catalog had them. Starting forgets the live blocks
 * of directories that are no longer watched, and stopping leaves links only for kept blocks.
 *
 * Opening a file gives -ESTALE if it has gone or has been replaced, and -EIO if its disk does not
 * answer and other opens wait for that already.
 */
extern const struct origin_kind watched_directories;
