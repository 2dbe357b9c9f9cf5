/* Spark's REST API, by libcurl. Thread-safe once it is open. Failures raise errors. */
#pragma once

#include "spark/live/live.h"

#include <curl/curl.h>
#include <pthread.h>

struct rest {
    pthread_mutex_t lock; /* for `curl`, which keeps its connection between requests */
    CURL *curl;
    char *root;  /* of the UI, without a final slash */
    char *shown; /* the same without a user and a password */
    char *app;   /* what follows `root` on the way to the application's own resources */
};

/*
 * Finds the UI's root from the URL of any of its pages, and gives the application that it lists,
 * for the caller to free. `rest` starts as all zeros, and must be closed whatever the result.
 */
int rest_open(struct rest *rest, const char *url, const char *ca_file, json_t **application);
void rest_close(struct rest *rest);

/* Both take a path below the application's. -ENOENT, for a status of 400 or 404, raises nothing. */
int rest_get(struct rest *rest, const char *path, json_t **reply);
int rest_visit(struct rest *rest, const char *path, const char *key, live_visitor *visit,
               void *context);

/*
 * As rest_visit(), for a reply that has been read. Raises nothing: returns -EBADMSG for bad JSON,
 * and -E2BIG for an element with more values than json_load_bounded() takes.
 */
int json_visit_elements(struct bytes text, const char *key, live_visitor *visit, void *context);
