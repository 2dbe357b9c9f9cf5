#include "base/process.h"

#include "base/builder.h"
#include "base/cores.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <unistd.h>

enum {
    PATIENCE_SECONDS = 1,
    MAX_SIZE = 8 << 20 /* more than execve() accepts */
};

struct reading {
    LIST_ENTRY(reading) link;
    pthread_t thread;
    pid_t pid;
    char path[64];
    struct builder text;
    int error;
};

/* The readings that their callers have given up on. */
static LIST_HEAD(, reading) overdue = LIST_HEAD_INITIALIZER(overdue);
static pthread_mutex_t overdue_lock = PTHREAD_MUTEX_INITIALIZER;

static void *read_all(void *context)
{
    struct reading *reading = context;
    char part[4096];
    int fd = open(reading->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        reading->error = -errno;
        return NULL;
    }
    ssize_t count;
    while ((count = read(fd, part, sizeof part)) > 0 && reading->text.size < MAX_SIZE)
        put_bytes(&reading->text, part, (size_t)count);
    put_byte(&reading->text, '\0'); /* since a process can overwrite its last one */
    reading->error = count != 0 ? -EIO : reading->text.has_failed ? -ENOMEM : 0;
    close(fd);
    return NULL;
}

static void reading_free(struct reading *reading)
{
    builder_free(&reading->text);
    free(reading);
}

/* Also clears away the readings that have ended at last. */
static bool is_stuck(pid_t pid)
{
    bool is_found = false;
    pthread_mutex_lock(&overdue_lock);
    for (struct reading *reading = LIST_FIRST(&overdue), *next; reading; reading = next) {
        next = LIST_NEXT(reading, link);
        if (pthread_tryjoin_np(reading->thread, NULL) == 0) {
            LIST_REMOVE(reading, link);
            reading_free(reading);
        } else {
            is_found |= reading->pid == pid;
        }
    }
    pthread_mutex_unlock(&overdue_lock);
    return is_found;
}

/* Gives the reading up if it does not end in time. */
static bool ends_in_time(struct reading *reading)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += PATIENCE_SECONDS;
    if (pthread_timedjoin_np(reading->thread, NULL, &deadline) == 0)
        return true;
    pthread_mutex_lock(&overdue_lock);
    LIST_INSERT_HEAD(&overdue, reading, link);
    pthread_mutex_unlock(&overdue_lock);
    return false;
}

int process_strings_read(pid_t pid, const char *file, struct process_strings *strings)
{
    *strings = (struct process_strings){NULL, 0};
    if (is_stuck(pid))
        return -ETIMEDOUT;
    struct reading *reading = calloc(1, sizeof *reading);
    if (!reading)
        return -ENOMEM;
    reading->pid = pid;
    snprintf(reading->path, sizeof reading->path, "/proc/%d/%s", pid, file);
    int error = thread_spawn(&reading->thread, read_all, reading);
    if (!error && !ends_in_time(reading))
        return -ETIMEDOUT;
    error = error ? error : reading->error;
    if (!error) {
        *strings = (struct process_strings){(char *)reading->text.start, reading->text.size};
        reading->text = (struct builder){0};
    }
    reading_free(reading);
    return error;
}
