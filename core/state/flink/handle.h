/*
 * Finds the bytes that a stream handle refers to, also if the snapshot has been
 * copied from elsewhere. `folder` is the one that holds _metadata. Failures raise errors.
 */
#pragma once

#include "state/flink/metadata.h"
#include "state/interface/fetch.h"

#define METADATA_NAME "_metadata"
#define CHECKPOINT_PREFIX "chk-"

/* Finds the file of a handle that is not inline, and checks its size. -ENOENT, -EACCES or -EIO. */
int handle_locate(const char *folder, const struct stream_handle *handle, struct path *path);

/* The same for any handle, without the path. */
int handle_check(const char *folder, const struct stream_handle *handle);

/* Each replaces `bytes` by a part of the handle's. A header is at the start, and has a limit. */
int handle_read(const char *folder, const struct stream_handle *handle, uint64_t start,
                uint64_t size, struct builder *bytes);
int handle_read_header(const char *folder, const struct stream_handle *handle, uint64_t size,
                       struct builder *bytes);

/* Raises that its file has this `damage`, or if that is NULL, that a read failed with `error`. */
int handle_report(const char *folder, const struct stream_handle *handle, int error,
                  const char *damage);

/* The caller frees the buffer. That of an inline handle borrows its bytes from the metadata. */
int handle_open(const char *folder, const struct stream_handle *handle, struct bfs_buffer **bytes);

/* For a plan: see fetch_want(). Also true if there is no file to fetch. */
bool handle_want(const struct stream_handle *handle, struct fetch *fetch);

/* Raises -ESTALE, for a remote snapshot whose _metadata has gone since it was listed. */
int handle_report_removed(const char *folder);

/* Where a URI's last shared/, taskowned/ or chk-N/ begins, with its slash; NULL if it has none. */
const char *handle_uri_tail(const char *uri);

/* Visits each handle of an operator that a restore needs, also the empty and inline ones. */
void handles_visit(struct operator_metadata *op,
                   void (*visit)(struct stream_handle *handle, void *context), void *context);

/* For messages: the handle's file, or the _metadata that holds it. */
struct path handle_label(const char *folder, const struct stream_handle *handle);
