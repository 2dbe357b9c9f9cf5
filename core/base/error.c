#include "base/error.h"

#include "base/log.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    WORDS_SIZE = 400 /* for an errno; they are kept even if the text before them is cut */
};

static _Thread_local struct error_catch *innermost;

/* Several threads may share a catcher, and a visit may raise an error in its turn. */
static pthread_mutex_t delivering = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static pthread_mutex_t wording = PTHREAD_MUTEX_INITIALIZER;
static char remote_cause[WORDS_SIZE];

void error_set_remote_cause(const char *cause)
{
    pthread_mutex_lock(&wording);
    snprintf(remote_cause, sizeof remote_cause, "%s", cause);
    pthread_mutex_unlock(&wording);
}

static const char *words_for(int code, char words[WORDS_SIZE])
{
    if (code != -EREMOTEIO)
        return strerror_r(-code, words, WORDS_SIZE);
    pthread_mutex_lock(&wording);
    memcpy(words, remote_cause, WORDS_SIZE);
    pthread_mutex_unlock(&wording);
    return words[0] ? words : strerror_r(-code, words, WORDS_SIZE);
}

void error_catch(struct error_catch *catcher)
{
    catcher->first.code = 0;
    catcher->first.cause[0] = '\0';
    catcher->outer = innermost;
    innermost = catcher;
}

void error_release(struct error_catch *catcher)
{
    innermost = catcher->outer;
}

struct error_catch *error_catcher(void)
{
    return innermost;
}

void error_inherit(struct error_catch *catcher)
{
    innermost = catcher;
}

static void deliver(struct error_catch *catcher, const struct error *error)
{
    pthread_mutex_lock(&delivering);
    if (catcher->first.code == 0)
        catcher->first = *error;
    innermost = catcher->outer;
    if (catcher->visit)
        catcher->visit(error, catcher->context);
    innermost = catcher;
    pthread_mutex_unlock(&delivering);
}

__attribute__((format(printf, 3, 0))) static void raise_error(int code, bool adds_errno,
                                                              const char *format, va_list arguments)
{
    int saved_errno = errno;
    struct error error;
    char words[WORDS_SIZE];
    int room = ERROR_TEXT_SIZE - WORDS_SIZE;
    error.code = code;
    bool is_cut = vsnprintf(error.cause, (size_t)room, format, arguments) >= room;
    snprintf(strchr(error.cause, '\0'), WORDS_SIZE, "%s%s%s", is_cut ? "..." : "",
             adds_errno ? ": " : "", adds_errno ? words_for(code, words) : "");
    if (innermost)
        deliver(innermost, &error);
    else
        log_text(BFS_LOG_ERROR, format, error.cause);
    errno = saved_errno;
}

int error_explain(int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    raise_error(code, false, format, arguments);
    va_end(arguments);
    return code;
}

int error_with_errno(int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    raise_error(code, code != 0, format, arguments);
    va_end(arguments);
    return code;
}
