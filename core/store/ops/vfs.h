/*
 * The store as a tree of inodes: what the FUSE driver and <blockfs/store.h> are both built on.
 * Include this header; each of those below declares the work of one file.
 *
 * Every vfs_ call is thread-safe, takes the locks that it needs, and returns zero, a count or a
 * negative errno. An inode that no longer exists gives -ESTALE. Permissions along the path given
 * are the caller's business, as they are the VFS's in the kernel.
 *
 * A call that is said to pin a node keeps it, with its bytes, even after its last name has gone.
 * Each pin must be given back to vfs_unpin(). Aliases and their directories take no pins, and give
 * -EROFS for any change.
 */
#pragma once

#include "store/data/io.h"
#include "store/ops/apps.h"
#include "store/ops/attributes.h"
#include "store/ops/listing.h"
#include "store/ops/lookup.h"
#include "store/ops/mount.h"
#include "store/ops/names.h"
#include "store/ops/ranges.h"
