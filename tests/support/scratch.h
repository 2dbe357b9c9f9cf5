/*
 * A private folder for each test, under $TMPDIR or else /var/tmp, which unlike /tmp is a real disk.
 *
 * Criterion runs every test in a process of its own, so the folder is that process's. It is made on
 * first use. Errors fail the test.
 */
#pragma once

/* The folder's absolute path. */
const char *scratch_dir(void);

/* A path below the folder, from a printf format. Nothing is created. Valid until the test ends. */
const char *scratch_path(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Removes the folder and all in it, but stays out of mounts. Name it as the suite's `.fini`. */
void scratch_remove(void);
