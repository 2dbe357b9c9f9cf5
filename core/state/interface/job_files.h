/*
 * The files in a job's folder, each with a verdict on whether it can be removed.
 *
 * A wrong verdict loses data. So every file starts as FILE_UNSURE, and the files are listed before
 * any checkpoint is read: one that a running job writes meanwhile is never judged at all.
 * One thread uses a list at a time. Failures raise errors.
 */
#pragma once

#include "base/arena.h"
#include "io/io.h"

enum verdict {
    FILE_UNSURE,
    FILE_NEEDED,
    FILE_UNNEEDED
};

struct job_file {
    const char *path;
    const char *inner; /* the end of `path`, after the job's folder and its slash */
    uint64_t size;
    time_t modified;
    enum verdict verdict;
    const char *reason; /* a static word, for FILE_UNNEEDED */
};

struct job_files {
    const char *job;        /* borrowed */
    struct job_file *files; /* in the order of their paths, so a folder's are together */
    size_t count;
    const char *doubt; /* NULL, or a static sentence on why a whole folder was left unsure */
    struct arena arena;
};

/* Call job_files_free() whatever the result. */
int job_files_list(const char *job, struct job_files *inventory);
void job_files_free(struct job_files *inventory);

/* NULL if it was not listed. */
struct job_file *job_files_find(const struct job_files *inventory, const char *path);

/* Steps from NULL through the files at any depth below a folder. False after the last. */
bool job_files_next_in(const struct job_files *inventory, const char *folder,
                       struct job_file **file);

/* Does nothing to a file that is needed. */
void file_set_unneeded(struct job_file *file, const char *reason);

/*
 * Whether the file is more than a day older than both `moment` and the present, which is far longer
 * than an upload or a checkpoint stays in progress, or than clocks differ. A copy that gives its
 * files new times has no such file. An engine needs other evidence too.
 */
bool file_long_predates(const struct job_file *file, time_t moment);

/* For fnmatch(): the random part of the names that both engines give. */
#define HEX_4 "[0-9a-f][0-9a-f][0-9a-f][0-9a-f]"
#define UUID_PATTERN HEX_4 HEX_4 "-" HEX_4 "-" HEX_4 "-" HEX_4 "-" HEX_4 HEX_4 HEX_4
