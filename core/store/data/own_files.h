/* The origin of the files that the store holds itself, in memory or in backing files. */
#ifndef BLOCKFS_STORE_DATA_OWN_FILES_H
#define BLOCKFS_STORE_DATA_OWN_FILES_H

#include "store/data/origin.h"

extern const struct origin_kind own_files;

#endif
