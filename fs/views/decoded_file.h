/* One block, decompressed. stat() shows its exact size, so a lookup has to scan the block. */
#pragma once

#include "fs/session/view.h"
#include "spark/formats/seek_table.h"
#include "store/ops/vfs.h"

/*
 * What the decoded files of one mount share: the memory for decoders, and a cache of the seek
 * tables that recent scans made. Thread-safe.
 */
struct decoding;

/*
 * Both arguments are borrowed. Free it only after all decoded files have been freed. Returns NULL
 * without memory.
 */
struct decoding *decoding_new(struct bfs_store *store, const char *stash_folder);
void decoding_free(struct decoding *decoding);

/* The cache. Finding gives a copy for the caller to free, or NULL. Small files are not kept. */
struct seek_table *decoding_find_table(struct decoding *decoding,
                                       const struct view_version *version);
void decoding_keep_table(struct decoding *decoding, const struct view_version *version,
                         const struct seek_table *table);

/*
 * `at` is a name in a block directory, and `manager` names that for the log. If the scan finds
 * damage, it logs it and fails with -EIO.
 */
int decoded_file_look_up(struct decoding *decoding, struct vfs_name at, const char *manager,
                         struct view_node **found);

/* As inputs_expect_open(), for a caller whose own scan has made the lookup take long. */
void decoded_file_expect_open(struct view_node *node);

const struct bfs_block_id *decoded_file_id(const struct view_node *node);
bool decoded_file_is_compressed(const struct view_node *node);
