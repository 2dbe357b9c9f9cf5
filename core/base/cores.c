#include "base/cores.h"

#include "base/error.h"

#include <sched.h>
#include <signal.h>
#include <sys/param.h>

enum {
    MAX_THREADS = 256
};

struct thread {
    pthread_t id;
    void (*work)(void *context, size_t number);
    void *context;
    size_t number;
    struct error_catch *catcher;
};

static void *start(void *argument)
{
    const struct thread *thread = argument;
    error_inherit(thread->catcher);
    thread->work(thread->context, thread->number);
    return NULL;
}

size_t usable_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}

void run_on_cores(size_t most, void (*work)(void *context, size_t number), void *context)
{
    size_t cores = usable_cores();
    run_on_threads(MIN(cores, most), work, context);
}

void run_on_threads(size_t wanted, void (*work)(void *context, size_t number), void *context)
{
    wanted = MIN(wanted, MAX_THREADS);
    struct thread threads[MAX_THREADS];
    size_t count = 1;
    for (; count < wanted; count++) {
        threads[count] = (struct thread){
            .work = work, .context = context, .number = count, .catcher = error_catcher()};
        if (pthread_create(&threads[count].id, NULL, start, &threads[count]) != 0)
            break;
    }
    work(context, 0);
    while (--count > 0)
        pthread_join(threads[count].id, NULL);
}

int thread_spawn(pthread_t *thread, void *(*body)(void *), void *context)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int error = pthread_create(thread, NULL, body, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return -error;
}
