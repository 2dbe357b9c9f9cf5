/* The paths and small files of a query's checkpoint folder. An error names the path. */
#pragma once

#include "state/interface/fetch.h"
#include "state/interface/folders.h"

#include <jansson.h>

/* The file of a batch in the log "offsets" or "commits". */
struct path log_path_of(const char *checkpoint, const char *log, int64_t batch);

/* Raises that the file is damaged, and why. Returns -EIO. */
int file_is_damaged(const char *path, const char *why);

/* Raises the error, if any, that a call of io.h gave for the file, and returns it. */
int file_failure(const char *path, int error);

/* -ENOENT if it is missing. The caller frees the buffer. */
int file_open(const char *path, struct bfs_buffer **buffer);

/* Appends all of a file of at most 64 MiB. */
int file_read(const char *path, struct builder *bytes);
int file_read_verified(const char *path, struct builder *bytes); /* after sums_verify() */

/* Takes a line from the text, and gives it without its end, which may be CR LF. */
struct bytes take_line(struct bytes *text);

/* Takes the line such as "v1" with which Spark's logs start. -ENOTSUP if it is above `newest`. */
int take_version(const char *path, struct bytes *text, unsigned newest);

/* Like Spark, ignores what follows the object. The caller owns it. */
int json_object_parse(const char *path, struct bytes text, json_t **object);

/* A version and then a JSON object, as Spark's metadata is written. A file is verified first. */
int versioned_json_parse(const char *path, struct bytes text, json_t **object);
int versioned_json_read(const char *path, json_t **object);

/* Finds the highest name in a folder that is a number not above `at_most`, or else gives -1. */
int find_newest(const char *folder, int64_t at_most, int64_t *newest);
int64_t newest_in(const char *folder, int64_t at_most); /* the same; -1 after a failure too */

/* Compares a file with any checksum beside it. -ENOENT if it is missing, -EIO if they differ. */
int sums_verify(const char *path);

/* As fetch_want_listed(), and wants the checksum that sums_verify() reads too. */
bool want_verified(struct fetch *fetch, const char *path);

/* The same for a file that must be there. -ENOENT, with nothing raised, if it is not listed. */
int want_required(struct fetch *fetch, const char *path);

/*
 * Reads what a restart reads of the log of a source of files, which must reach to `number`. Given a
 * `fetch`, it only wants those files.
 */
int file_source_verify(const char *folder, int64_t number, struct fetch *fetch);

/* Whether a source's folder starts such a log. No error is raised. */
bool file_source_has_log(const char *folder);

/* Reads where a source with Kafka's offsets, or else a rate's, began, if it has noted that. */
int source_start_verify(const char *folder, bool is_kafka);
