/*
 * How a failure tells its cause.
 *
 * A function that fails returns a negative errno. An errno rarely names a cause, so the function
 * that knows the cause also raises a struct error. That goes to the nearest caller on the same
 * thread that has asked for errors with error_catch(). If none has, it goes to the log, which for a
 * command is standard error. All of this is thread-safe, needs no memory, and leaves errno alone.
 */
#pragma once

#include <limits.h>

enum {
    ERROR_TEXT_SIZE = PATH_MAX + 512 /* a path and a sentence about it; more is cut */
};

struct error {
    int code;                    /* a negative errno; zero if nothing has failed */
    char cause[ERROR_TEXT_SIZE]; /* one sentence, in which users' text is not yet escaped */
};

/* Raises an error whose text explains itself, and returns `code`. */
int error_explain(int code, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The same for a text that is to end in ": " and the words for `code`. */
int error_with_errno(int code, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* From now on the words for -EREMOTEIO, which alone would not say why a remote store failed. */
void error_set_remote_cause(const char *cause);

/* It lives on the stack of the caller that catches. */
struct error_catch {
    struct error first; /* that was raised; later ones mostly follow from it */

    /* Optional, for work that goes on: gets each error. What it raises goes to `outer`. */
    void (*visit)(const struct error *error, void *context);
    void *context;

    struct error_catch *outer;
};

/* From the first call to the second, this thread's errors go to `catcher`. Pairs may nest. */
void error_catch(struct error_catch *catcher);
void error_release(struct error_catch *catcher);

/* This thread's innermost catcher, or NULL. */
struct error_catch *error_catcher(void);

/*
 * For a thread that works for another: its errors go to that one's catcher, which may be NULL, and
 * must outlast the work. Visits then come one at a time.
 */
void error_inherit(struct error_catch *catcher);
