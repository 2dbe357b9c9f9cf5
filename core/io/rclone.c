#include "io/rclone.h"

#include "base/cancel.h"
#include "base/file_io.h"
#include "base/installed.h"
#include "base/text.h"

#include <argz.h>
#include <ctype.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utlist.h>

/* With these, a store that is down is given up in seconds. has_stalled() limits other waits. */
#define COMMON_FLAGS                                                                         \
    "--config=", "--retries=1", "--contimeout=10s", "--timeout=20s", "--use-server-modtime", \
        "--log-format=", "--stats=0"

enum {
    EXIT_NO_FOLDER = 3, /* rclone's */
    EXIT_NOT_RUN = 127,
    MAX_LOG_SIZE = 64 << 20,
    POLL_MS = 100,
    REFUSED_SECONDS = 10,
    REFUSED_BYTES = 64 << 10, /* more than the refusals of that time have */
    STALL_SECONDS = 45,
    STALL_BYTES = 512, /* Go's runtime reads a few bytes even when idle */
};

struct run {
    const char *const *arguments;
    int input, output; /* of the process; borrowed */

    pid_t pid;
    int status; /* as from waitpid() */
    struct builder log;
    size_t log_seen;
    bool is_in_detail;     /* the last line was one, and may go on in the next */
    char last_retry[1024]; /* its line, unless there was progress since */
    bool has_changes;      /* a file vanished or changed */
    bool has_error;        /* of any other kind */
    int idle_polls;        /* not a time, which would pass while the user has us stopped */
    uint64_t bytes_read;
    struct run *next;
};

/* Guards the list, and is held while a process starts. A listed process has not been reaped. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct run *running;

/* ---- The process ---- */

/* One that comes with blockfs is preferred to that on $PATH. */
static bool find_program(struct path *program)
{
    *program = path_of("%s/libexec/rclone", installed_prefix());
    const char *rest = getenv("PATH");
    for (rest = rest ? rest : "/usr/local/bin:/usr/bin"; access(program->text, X_OK) < 0;) {
        rest += strspn(rest, ":");
        size_t size = strcspn(rest, ":");
        if (size == 0)
            return false;
        *program = path_of("%.*s/rclone", (int)size, rest);
        rest += size;
    }
    return true;
}

/*
 * Other threads' locks are held for ever here, so this makes only system calls. The death signal
 * comes when the starting thread ends, and that thread waits for the process.
 */
static _Noreturn void become_rclone(const struct run *run, const char *program, char **variables,
                                    int log, pid_t parent)
{
    int streams[] = {run->input, run->output, log};
    sigset_t none;
    sigemptyset(&none);
    bool is_ready = prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent;
    for (int fd = 0; fd <= STDERR_FILENO; fd++) /* Ours may be closed, and their numbers reused. */
        streams[fd] = fcntl(streams[fd], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        is_ready &= dup2(streams[fd], fd) == fd;
    if (is_ready && pthread_sigmask(SIG_SETMASK, &none, NULL) == 0)
        execve(program, (char *const *)run->arguments, variables);
    _exit(EXIT_NOT_RUN);
}

/* Returns the descriptor from which to read the log. */
static int start(struct run *run, const char *program, const struct builder *environment)
{
    const char *text = (const char *)environment->start;
    char **variables = calloc(argz_count(text, environment->size) + 1, sizeof *variables);
    int log[2];
    if (environment->has_failed || !variables || pipe2(log, O_CLOEXEC) < 0) {
        free(variables);
        return -errno;
    }
    argz_extract(text, environment->size, variables);
    pid_t parent = getpid();
    pthread_mutex_lock(&lock);
    run->pid = fork();
    if (run->pid == 0)
        become_rclone(run, program, variables, log[1], parent);
    int result = run->pid < 0 ? -errno : log[0];
    if (run->pid > 0)
        LL_PREPEND(running, run);
    else
        close(log[0]);
    pthread_mutex_unlock(&lock);
    close(log[1]);
    free(variables);
    return result;
}

static void reap(struct run *run)
{
    pthread_mutex_lock(&lock);
    while (waitpid(run->pid, &run->status, 0) < 0 && errno == EINTR)
        continue;
    LL_DELETE(running, run);
    pthread_mutex_unlock(&lock);
}

void rclone_abandon(void)
{
    pthread_mutex_lock(&lock);
    for (const struct run *run = running; run; run = run->next) {
        kill(run->pid, SIGKILL);
        waitpid(run->pid, NULL, 0);
    }
}

/* ---- Watching it ---- */

static void note_progress(struct run *run)
{
    run->idle_polls = 0;
    run->last_retry[0] = '\0';
}

/*
 * rclone lets one request through every two seconds while a store refuses them, so its own limits
 * take longer with each file. Version 1.60 even waits for ever once all its workers have failed.
 */
static bool has_stalled(struct run *run)
{
    char text[64] = "";
    int fd = open(path_of("/proc/%d/io", run->pid).text, O_RDONLY | O_CLOEXEC);
    bool is_known = fd >= 0 && read_fully(fd, text, sizeof text - 1) > 0;
    if (fd >= 0)
        close(fd);
    uint64_t bytes_read = strtoull(text + strlen("rchar:"), NULL, 10);
    bool is_refused = run->last_retry[0];
    if (!is_known || bytes_read > run->bytes_read + (is_refused ? REFUSED_BYTES : STALL_BYTES)) {
        run->bytes_read = bytes_read;
        note_progress(run);
    }
    return ++run->idle_polls > (is_refused ? REFUSED_SECONDS : STALL_SECONDS) * 1000 / POLL_MS;
}

/* Returns whether to keep the line. Details may show settings, and troubles that have passed. */
static bool look_at_line(struct run *run, const char *line)
{
    bool is_retry = strstr(line, "low level retry") != NULL;
    if (!isspace((unsigned char)line[0]))
        run->is_in_detail = starts_with(line, "DEBUG") || starts_with(line, "INFO");
    if (is_retry)
        snprintf(run->last_retry, sizeof run->last_retry, "%s", line);
    else if (starts_with(line, "INFO") && strstr(line, ": Copied"))
        note_progress(run);
    else if (!run->is_in_detail && strstr(line, "ERROR :"))
        *(rclone_tells_of_change(line) ? &run->has_changes : &run->has_error) = true;
    return !run->is_in_detail;
}

static void look_at_new_lines(struct run *run)
{
    builder_string(&run->log);
    if (run->log.has_failed)
        return;
    char *log = (char *)run->log.start;
    for (char *line = log + run->log_seen, *end; (end = strchr(line, '\n'));) {
        *end = '\0';
        bool is_kept = look_at_line(run, line);
        *end++ = '\n';
        if (is_kept) {
            line = end;
        } else {
            memmove(line, end, strlen(end) + 1);
            run->log.size -= (size_t)(end - line);
        }
        run->log_seen = (size_t)(line - log);
    }
}

/* Returns zero when the process closes its log, and else why it should be ended. */
static int watch(struct run *run, int log, bool ends_at_error)
{
    while (!(ends_at_error && run->has_error) && !run->log.has_failed) {
        char chunk[4096];
        if (cancel_check())
            return -EINTR;
        if (poll(&(struct pollfd){.fd = log, .events = POLLIN}, 1, POLL_MS) <= 0) {
            if (has_stalled(run))
                return -ETIMEDOUT;
            continue;
        }
        ssize_t size = read(log, chunk, sizeof chunk);
        if (size <= 0)
            return size < 0 ? -errno : 0;
        put_bytes(&run->log, chunk, (size_t)size);
        look_at_new_lines(run);
    }
    return -ECANCELED;
}

static bool exited_with(const struct run *run, int code)
{
    return WIFEXITED(run->status) && WEXITSTATUS(run->status) == code;
}

static int judge(struct run *run, int ending, const char *program, struct error *why)
{
    if (ending == -EINTR)
        return ending;
    if (ending == -ETIMEDOUT && run->last_retry[0])
        return rclone_explain(run->last_retry, why);
    if (ending == -ETIMEDOUT)
        return store_failure(why, "the connection timed out: the store sent nothing for %d seconds",
                             STALL_SECONDS);
    if (!ending && exited_with(run, 0))
        return 0;
    if (exited_with(run, EXIT_NOT_RUN))
        return store_failure(why, "cannot run %s", program);
    if (!ending && WIFSIGNALED(run->status))
        return store_failure(why, "rclone was ended by SIG%s", sigabbrev_np(WTERMSIG(run->status)));
    return rclone_explain(builder_string(&run->log), why);
}

/* Without `ends_at_error`, rclone would go on to try each of thousands of files. */
static int run_rclone(const struct url *url, struct run *run, bool ends_at_error, struct error *why)
{
    struct path program;
    struct builder environment = {.start = NULL};
    run->status = -1;
    run->log.limit = MAX_LOG_SIZE;
    if (!find_program(&program))
        return store_failure(why, "a URL needs rclone, which is not on $PATH; install it with "
                                  "`apt install rclone`, or from https://rclone.org/install/");
    int error = rclone_environment(url, &environment, why);
    int log = error ? error : start(run, program.text, &environment);
    builder_free(&environment);
    if (log < 0)
        return error ? error : store_failure(why, "cannot run rclone: %s", strerrordesc_np(-log));
    int ending = watch(run, log, ends_at_error);
    if (ending)
        kill(run->pid, SIGKILL);
    close(log);
    reap(run);
    error = judge(run, ending, program.text, why);
    builder_free(&run->log);
    return error;
}

/* ---- The two commands ---- */

/* It starts with a colon, so it is no flag, and rclone reads no settings after the second. */
static struct path remote_of(const struct url *url, const char *key, const char *end)
{
    static const char *const backends[] = {
        [STORE_S3] = "s3", [STORE_GCS] = "gcs", [STORE_AZURE] = "azureblob", [STORE_HDFS] = "hdfs"};
    int bucket_size = url->kind == STORE_HDFS ? 0 : (int)strcspn(url->authority, "@");
    return path_of(":%s:%.*s/%s%s", backends[url->kind], bucket_size, url->authority, key,
                   key[0] ? end : "");
}

/* Files in memory cannot fill up as pipes do, and need no room in $TMPDIR. */
static int open_streams(struct run *run, struct bytes input, struct error *why)
{
    run->input = memfd_create("rclone-input", MFD_CLOEXEC);
    run->output = run->input < 0 ? -1 : memfd_create("rclone-output", MFD_CLOEXEC);
    int error = run->output < 0 ? -errno : write_fully(run->input, input.start, input.size);
    if (error)
        return store_failure(why, "cannot run rclone: %s", strerrordesc_np(-error));
    lseek(run->input, 0, SEEK_SET);
    return 0;
}

static void close_streams(const struct run *run)
{
    if (run->input >= 0)
        close(run->input);
    if (run->output >= 0)
        close(run->output);
}

static int take_output(struct run *run, FILE **listing, struct error *why)
{
    if (!(*listing = fdopen(run->output, "r")))
        return store_failure(why, "there is no memory for a listing");
    rewind(*listing);
    run->output = -1;
    return 0;
}

/* A slash at the end saves the HEAD request for a file of that name, whose failure has no cause. */
int rclone_list(const struct url *url, enum list_mode mode, FILE **listing, struct error *why)
{
    static const char *const flags[] = {
        [LIST_FOLDER] = "--max-depth=1", [LIST_TREE] = "--recursive", [LIST_ITSELF] = "--stat"};
    struct path remote = remote_of(url, url_key(url), mode == LIST_ITSELF ? "" : "/");
    const char *arguments[] = {"rclone",        "lsjson",    COMMON_FLAGS, "--low-level-retries=3",
                               "--no-mimetype", flags[mode], remote.text,  NULL};
    struct run run = {.arguments = arguments};
    int error = open_streams(&run, bytes_of(""), why);
    error = error ? error : run_rclone(url, &run, false, why);
    /* In a bucket, a folder without files lists as empty. */
    if (error && exited_with(&run, EXIT_NO_FOLDER))
        error = url->kind == STORE_HDFS || mode == LIST_ITSELF
                    ? -ENOENT
                    : store_failure(why, "the store has no %s named %.*s",
                                    url->kind == STORE_AZURE ? "container" : "bucket",
                                    (int)strcspn(url->authority, "@"), url->authority);
    error = error ? error : take_output(&run, listing, why);
    close_streams(&run);
    return error;
}

int rclone_list_files(const struct url *url, struct bytes keys, FILE **listing, struct error *why)
{
    struct path remote = remote_of(url, "", "");
    const char *arguments[] = {
        "rclone",        "lsjson",        COMMON_FLAGS,   "--low-level-retries=3",
        "--no-mimetype", "--recursive",   "--files-only", "--files-from-raw=-",
        "--no-traverse", "--checkers=64", remote.text,    NULL};
    struct run run = {.arguments = arguments};
    int error = open_streams(&run, keys, why);
    error = error ? error : run_rclone(url, &run, true, why);
    error = error ? error : take_output(&run, listing, why);
    close_streams(&run);
    return error;
}

/* With rclone's own encoding of names on both sides, a copy is named just as it is listed. */
int rclone_copy(const struct url *url, struct bytes keys, const char *folder, bool is_hasty,
                struct error *why)
{
    struct path remote = remote_of(url, "", "");
    const char *arguments[] = {
        "rclone",
        "copy",
        COMMON_FLAGS,
        "--low-level-retries=2", /* it applies at several levels, and they multiply */
        "--files-from-raw=-",
        "--no-traverse",
        "--no-check-dest",
        "-vv",
        "--transfers=64",
        "--checkers=64",
        "--buffer-size=0",
        "--no-unicode-normalization",
        "--local-encoding=Slash,Ctl,Del,Dot",
        is_hasty ? "--s3-no-head-object=true" : "--s3-no-head-object=false",
        remote.text,
        folder,
        NULL};
    struct run run = {.arguments = arguments};
    int error = open_streams(&run, keys, why);
    error = error ? error : run_rclone(url, &run, true, why);
    close_streams(&run);
    bool has_only_changes = WIFEXITED(run.status) && run.has_changes && !run.has_error;
    return error == IO_STORE_FAILED && has_only_changes ? -EAGAIN : error;
}
