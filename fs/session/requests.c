#include "fs/session/requests.h"

#include "fs/session/reply.h"
#include "fs/session/scans.h"
#include "fs/session/session.h"

#include <bsd/string.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/*
 * How long the kernel may cache a computed file's attributes. Each use of its path refreshes them
 * with a new lookup anyway. Caching them saves a GETATTR at the open that follows.
 */
#define ATTRIBUTE_SECONDS 1.0

#define FIXED_SECONDS (24 * 60 * 60.0)

/* A request's arguments, copied so that it can wait for its turn. */
struct view_request {
    struct scan_job job;
    struct views *views;
    struct fuse_file_info fi;
    size_t size;
    uint64_t offset;
    bool is_plus;
    char name[NAME_MAX + 1];
};

/* Answers the request at once, or queues a copy of it if its view may take long. */
static void dispatch(struct view_request *request)
{
    if (!view_table_node(request->views->table, request->job.id)->view->scans) {
        request->job.answer(&request->job);
        return;
    }
    struct view_request *copy = malloc(sizeof *copy);
    if (!copy) {
        reply_status(request->job.req, -ENOMEM);
        return;
    }
    *copy = *request;
    copy->job.session = request->views->session;
    scans_submit(&copy->job);
}

void views_negotiate(struct views *views, struct fuse_conn_info *connection)
{
#ifdef FUSE_CAP_DIRECT_IO_ALLOW_MMAP
    unsigned mapping = connection->capable & FUSE_CAP_DIRECT_IO_ALLOW_MMAP;
#else
    unsigned mapping = 0;
#endif
    connection->want |= mapping;
    views->can_map_direct_io = mapping != 0;
}

static struct stat current_stat(struct views *views, fuse_ino_t id)
{
    struct view_node *node = view_table_node(views->table, id);
    struct stat stat = view_table_stat(views->table, id);
    if (node->view->changed)
        stat.st_mtim = stat.st_ctim = node->view->changed(node);
    return stat;
}

static struct view_caching caching_of(struct views *views, fuse_ino_t id, const struct stat *stat)
{
    struct view_node *node = view_table_node(views->table, id);
    struct view_caching caching = {0};
    if (node->view->caching) {
        view_table_note_request(views->table, id, stat->st_mtim);
        if (view_table_is_walked(views->table, id))
            caching = node->view->caching(node);
    }
    if (node->is_fixed)
        caching.name_seconds = FIXED_SECONDS;
    if (node->is_fixed && !node->view->changed)
        caching.attribute_seconds = FIXED_SECONDS;
    return caching;
}

static void drop_name(uint64_t directory, const char *name, void *session)
{
    session_drop_name(session, directory, name);
}

/*
 * Has the kernel forget old names, if it caches too many. To drop a name it waits for the lookups
 * in that directory, and holds up new ones meanwhile. So call this only after replying. It leaves
 * out directories in which a scan is under way.
 */
static void prune(struct views *views)
{
    view_table_prune(views->table, &(struct view_pruner){scans_involve, drop_name, views->session});
}

static void reply_stored(struct views *views, fuse_req_t req, fuse_ino_t parent,
                         struct view_node *node)
{
    struct view_caching caching = node->view->caching(node);
    struct fuse_entry_param entry = {
        .ino = node->stat.st_ino,
        .attr = node->stat,
        .attr_timeout = caching.attribute_seconds,
        .entry_timeout = view_table_is_walked(views->table, parent) ? caching.name_seconds : 0,
    };
    node->view->free(node);
    fuse_reply_entry(req, &entry);
}

void views_reply_node(struct views *views, fuse_req_t req, fuse_ino_t parent, const char *name,
                      struct view_node *node)
{
    if (node->view->is_stored) {
        reply_stored(views, req, parent, node);
        return;
    }
    struct fuse_entry_param entry = {0};
    int error =
        view_table_add(views->table, parent, name, node, fuse_req_ctx(req)->uid, &entry.ino);
    if (error < 0) {
        reply_status(req, error);
        return;
    }
    entry.attr = current_stat(views, entry.ino);
    struct view_caching caching = caching_of(views, entry.ino, &entry.attr);
    entry.entry_timeout = caching.name_seconds;
    entry.attr_timeout =
        S_ISREG(entry.attr.st_mode) ? ATTRIBUTE_SECONDS : caching.attribute_seconds;
    if (fuse_reply_entry(req, &entry) != 0)
        view_table_forget(views->table, entry.ino, 1);
    prune(views);
}

static bool answer_lookup(struct scan_job *job)
{
    const struct view_request *request = (struct view_request *)job;
    struct view_node *directory = view_table_node(request->views->table, job->id);
    struct view_node *found;
    int error = directory->view->look_up(directory, request->name, caller_of(job->req), &found);
    if (error < 0)
        reply_status(job->req, error);
    else
        views_reply_node(request->views, job->req, job->id, request->name, found);
    return true;
}

void views_lookup(struct views *views, fuse_req_t req, fuse_ino_t parent, const char *name)
{
    struct view_request request = {{.req = req, .id = parent, .answer = answer_lookup},
                                   .views = views};
    if (strlcpy(request.name, name, sizeof request.name) < sizeof request.name)
        dispatch(&request);
    else
        reply_status(req, -ENAMETOOLONG);
}

void views_getattr(struct views *views, fuse_req_t req, fuse_ino_t id)
{
    struct stat stat = current_stat(views, id);
    fuse_reply_attr(req, &stat, caching_of(views, id, &stat).attribute_seconds);
}

void views_readlink(struct views *views, fuse_req_t req, fuse_ino_t id)
{
    struct view_node *link = view_table_node(views->table, id);
    fuse_reply_readlink(req, link->view->target(link));
}

void views_getxattr(struct views *views, fuse_req_t req, fuse_ino_t id, const char *name,
                    size_t size)
{
    struct view_node *node = view_table_node(views->table, id);
    char *value = malloc(size + 1);
    ssize_t length = value ? -ENODATA : -ENOMEM;
    if (value && node->view->getxattr)
        length = node->view->getxattr(node, name, value, size);
    reply_xattr(req, value, size, length);
    free(value);
}

void views_listxattr(struct views *views, fuse_req_t req, fuse_ino_t id, size_t size)
{
    struct view_node *node = view_table_node(views->table, id);
    char *names = malloc(size + 1);
    ssize_t length = names ? 0 : -ENOMEM;
    if (names && node->view->listxattr)
        length = node->view->listxattr(node, names, size);
    reply_xattr(req, names, size, length);
    free(names);
}

void views_setxattr(struct views *views, fuse_req_t req, fuse_ino_t id, const char *name,
                    const char *value, size_t size, int flags)
{
    struct view_node *node = view_table_node(views->table, id);
    reply_status(req, node->view->setxattr
                          ? node->view->setxattr(node, caller_of(req), name, value, size, flags)
                          : -EROFS);
}

/* A directory that the kernel has cached may have gone since. -ESTALE makes it look again. */
void views_opendir(struct views *views, fuse_req_t req, fuse_ino_t id, struct fuse_file_info *fi)
{
    if (view_table_is_walked(views->table, id)) {
        view_table_note_request(views->table, id, current_stat(views, id).st_mtim);
        if (!view_table_is_walked(views->table, id)) {
            reply_status(req, -ESTALE);
            return;
        }
    }
    struct view_file *directory;
    int error = view_table_open(views->table, id, caller_of(req), &directory);
    if (error < 0) {
        reply_status(req, error);
        return;
    }
    fi->fh = (uintptr_t)directory;
    if (fuse_reply_open(req, fi) != 0)
        view_table_close(views->table, directory);
}

/* The view's own cursors are shifted past those of "." and "..". */
static int fill(struct view_table *table, struct dirents *dirents, fuse_ino_t id,
                struct view_file *directory, uint64_t cursor)
{
    if (!dirents_add_dots(dirents, cursor, view_table_stat(table, id).st_ino,
                          view_table_parent_number(table, id)))
        return 0;
    struct view_entry entry = {.cursor = cursor > DIRENTS_DOT_DOT ? cursor - DIRENTS_DOT_DOT : 0};
    for (;;) {
        int error = view_file_next(directory, entry.cursor, caller_of(dirents->req), &entry);
        if (error < 0)
            return error == -ENOENT ? 0 : error;
        if (!dirents_add_name(dirents, entry.name, view_table_inode_number(table, id, entry.name),
                              entry.type, entry.cursor + DIRENTS_DOT_DOT))
            return 0;
    }
}

static bool answer_readdir(struct scan_job *job)
{
    const struct view_request *request = (struct view_request *)job;
    struct dirents dirents;
    int error = dirents_start(&dirents, job->req, request->size, request->is_plus);
    if (error == 0)
        error = fill(request->views->table, &dirents, job->id, handle_of(&request->fi),
                     request->offset);
    dirents_reply(&dirents, error);
    dirents_free(&dirents);
    return true;
}

void views_readdir(struct views *views, fuse_req_t req, fuse_ino_t id, size_t size, uint64_t cursor,
                   bool is_plus, const struct fuse_file_info *fi)
{
    struct scan_job job = {.req = req, .id = id, .answer = answer_readdir};
    dispatch(&(struct view_request){job, views, *fi, .size = size, .offset = cursor,
                                    .is_plus = is_plus});
}

/*
 * A computed file is mostly read once, so the page cache is used only where mmap would fail without
 * it. Nothing can be mapped of an empty file.
 */
static bool answer_open(struct scan_job *job)
{
    struct views *views = ((struct view_request *)job)->views;
    struct fuse_file_info *fi = &((struct view_request *)job)->fi;
    struct view_file *file;
    int error = view_table_open(views->table, job->id, caller_of(job->req), &file);
    if (error < 0) {
        reply_status(job->req, error);
        return true;
    }
    fi->fh = (uintptr_t)file;
    fi->noflush = true;
    fi->direct_io = views->can_map_direct_io || view_table_stat(views->table, job->id).st_size == 0;
    if (fuse_reply_open(job->req, fi) != 0)
        view_table_close(views->table, file);
    return true;
}

void views_open(struct views *views, fuse_req_t req, fuse_ino_t id, struct fuse_file_info *fi)
{
    struct scan_job job = {.req = req, .id = id, .answer = answer_open};
    if ((fi->flags & O_ACCMODE) != O_RDONLY || (fi->flags & O_TRUNC))
        reply_status(req, -EROFS);
    else
        dispatch(&(struct view_request){job, views, .fi = *fi});
}

static bool answer_read(struct scan_job *job)
{
    const struct view_request *request = (struct view_request *)job;
    struct view_file *file = handle_of(&request->fi);
    void *bytes = malloc(request->size);
    ssize_t count = bytes ? view_file_read(file, bytes, request->size, request->offset) : -ENOMEM;
    if (count != -EAGAIN)
        reply_bytes(job->req, bytes, count);
    free(bytes);
    return count != -EAGAIN;
}

void views_read(struct views *views, fuse_req_t req, fuse_ino_t id, size_t size, uint64_t offset,
                const struct fuse_file_info *fi)
{
    struct scan_job job = {.req = req, .id = id, .answer = answer_read};
    if (view_file_send(handle_of(fi), size, offset, (struct io_sink){reply_io_buf, req}) < 0)
        dispatch(&(struct view_request){job, views, *fi, .size = size, .offset = offset});
}

/* A computed file has no holes. */
void views_lseek(struct views *views, fuse_req_t req, fuse_ino_t id, off_t offset, int whence)
{
    off_t size = view_table_stat(views->table, id).st_size;
    if (offset < 0 || offset >= size)
        reply_status(req, -ENXIO);
    else
        fuse_reply_lseek(req, whence == SEEK_DATA ? offset : size);
}

void views_release(struct views *views, fuse_req_t req, const struct fuse_file_info *fi)
{
    view_table_close(views->table, handle_of(fi));
    reply_status(req, 0);
}

static void drop_pages(uint64_t id, void *session)
{
    fuse_lowlevel_notify_inval_inode(session, id, 0, 0);
}

/*
 * The kernel waits for the file's reads in flight before it drops the pages. That cannot deadlock:
 * only one thread at a time waits here, and the others serve those reads.
 */
void views_drop_stale_pages(struct views *views)
{
    if (!views->can_map_direct_io)
        view_table_visit_stale(views->table, drop_pages, views->session);
}
