#include "base/store_folder.h"

#include <bsd/string.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PROCESS_AT = STORE_ID_SIZE + 1 /* in a record's name: after the dot, the id and a space */
};

bool directory_is_store(const char *path)
{
    int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool has_both =
        faccessat(fd, DISK_CATALOG, F_OK, 0) == 0 && faccessat(fd, DISK_PAYLOADS, F_OK, 0) == 0;
    close(fd);
    return has_both;
}

bool kept_folder_is_store_id(const char *name)
{
    return strlen(name) == STORE_ID_SIZE - 1 &&
           strspn(name, "0123456789abcdef") == STORE_ID_SIZE - 1;
}

static bool is_record_of(const char *name, const char *store_id)
{
    return strlen(name) >= PROCESS_AT && name[0] == '.' &&
           strncmp(name + 1, store_id, STORE_ID_SIZE - 1) == 0;
}

/* -ENOENT if the store has none. */
static int find_record(int kept, const char *store_id, char record[NAME_MAX + 1])
{
    struct dirent **names;
    int count = scandirat(kept, ".", &names, NULL, NULL);
    if (count < 0)
        return -errno;
    int error = -ENOENT;
    for (int i = 0; i < count; i++) {
        if (is_record_of(names[i]->d_name, store_id)) {
            strlcpy(record, names[i]->d_name, NAME_MAX + 1);
            error = 0;
        }
        free(names[i]);
    }
    free(names);
    return error;
}

/* A daemon that /proc does not show names no process, and so is never taken for dead. */
static void name_own_record(const char *store_id, char record[NAME_MAX + 1])
{
    struct process_id self;
    pid_t parent;
    char process[PROCESS_ID_TEXT_SIZE] = "";
    if (process_identify(getpid(), &self, &parent) == 0)
        process_id_print(&self, process);
    snprintf(record, NAME_MAX + 1, ".%s %s", store_id, process);
}

int kept_folder_claim(int kept, const char *store_id)
{
    char own[NAME_MAX + 1];
    char found[NAME_MAX + 1];
    name_own_record(store_id, own);
    int error = find_record(kept, store_id, found);
    if (error == -ENOENT)
        return mkdirat(kept, own, S_IRWXU) < 0 ? -errno : 0;
    if (error || strcmp(found, own) == 0)
        return error;
    return renameat(kept, found, kept, own) < 0 ? -errno : 1;
}

void kept_folder_release(int kept, const char *store_id)
{
    char record[NAME_MAX + 1];
    if (find_record(kept, store_id, record) == 0)
        unlinkat(kept, record, AT_REMOVEDIR);
}

enum process_state kept_folder_daemon(int kept, const char *store_id, pid_t *pid)
{
    char record[NAME_MAX + 1];
    struct process_id daemon = {.pid = 0};
    int error = find_record(kept, store_id, record);
    if (!error)
        error = process_id_parse(record + PROCESS_AT, &daemon);
    *pid = daemon.pid;
    if (error)
        return error == -ENOENT ? PROCESS_DEAD : PROCESS_UNKNOWN;
    return process_state(&daemon);
}
