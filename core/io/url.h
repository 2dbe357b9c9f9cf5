/* The URLs of remote stores, as text. Nothing here keeps state, or asks a store. */
#pragma once

#include "io/io.h"

enum store_kind {
    STORE_S3,
    STORE_GCS,
    STORE_AZURE,
    STORE_HDFS,
};

/* SCHEME://AUTHORITY/KEY, in which the key has no empty part, no "." and no "..". */
struct url {
    enum store_kind kind;
    struct path path;
    size_t root_size;    /* of SCHEME://AUTHORITY, which names a bucket, container or cluster */
    char authority[256]; /* BUCKET, CONTAINER@HOST or HOST:PORT */
};

bool url_has_remote_scheme(const char *text);

/* Returns NULL, or else why the text is refused, in words that repeat nothing of it. */
const char *url_parse(const char *text, struct url *url);

/* Without a slash at either end. It is empty for the root. */
const char *url_key(const struct url *url);

struct path url_root(const struct url *url);

/* Turns each %20 and the like into its byte, in place. */
void url_unescape(char *text);
