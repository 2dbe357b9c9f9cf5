#include "io/url.h"

#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-"
#define HAS_CREDENTIALS "blockfs takes credentials from the environment, and none from a URL"

static const struct scheme {
    const char *name;
    const char *usual_name;
    enum store_kind kind;
} schemes[] = {
    {"s3:", "s3:", STORE_S3},         {"s3a:", "s3:", STORE_S3},
    {"s3n:", "s3:", STORE_S3},        {"s3p:", "s3:", STORE_S3},
    {"gs:", "gs:", STORE_GCS},        {"hdfs:", "hdfs:", STORE_HDFS},
    {"abfs:", "abfss:", STORE_AZURE}, {"abfss:", "abfss:", STORE_AZURE},
    {"wasb:", "wasbs:", STORE_AZURE}, {"wasbs:", "wasbs:", STORE_AZURE},
};

static const struct scheme *scheme_of(const char *text)
{
    for (size_t i = 0; i < sizeof schemes / sizeof *schemes; i++) {
        size_t size = strlen(schemes[i].name);
        if (strncasecmp(text, schemes[i].name, size) == 0 && text[size] == '/')
            return &schemes[i];
    }
    return NULL;
}

bool url_has_remote_scheme(const char *text)
{
    return scheme_of(text) != NULL;
}

static const char *after_name(const char *text)
{
    return isalnum((unsigned char)*text) ? text + strspn(text, NAME_CHARACTERS) : text;
}

/* Azure's credentials would go to whichever host is named, so it must be Azure's. */
static const char *refusal_of_azure(const char *authority)
{
    const char *at = after_name(authority);
    if (at == authority || *at != '@')
        return "the URL should look like abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH";
    const char *suffix = at + 1 + strcspn(at + 1, ".:@");
    bool is_public = strcasecmp(suffix, ".dfs.core.windows.net") == 0 ||
                     strcasecmp(suffix, ".blob.core.windows.net") == 0;
    return is_public && suffix > at + 1 && !*after_name(at + 1)
               ? NULL
               : "of Azure's hosts, only ACCOUNT.dfs.core.windows.net and "
                 "ACCOUNT.blob.core.windows.net can be read";
}

static const char *refusal_of_authority(enum store_kind kind, const char *authority)
{
    if (kind == STORE_AZURE)
        return refusal_of_azure(authority);
    const char *end = after_name(authority);
    if (kind == STORE_HDFS && end > authority && *end == ':' && isdigit((unsigned char)end[1]))
        end += 1 + strspn(end + 1, "0123456789");
    if (end > authority && !*end)
        return NULL;
    if (strchr(authority, '@'))
        return HAS_CREDENTIALS;
    if (kind == STORE_HDFS)
        return "the URL should name the NameNode, as in hdfs://HOST:PORT/PATH";
    return *end == ':' ? "the URL should start with the bucket's name alone; an endpoint and "
                         "credentials come from the environment"
                       : "the URL should have two slashes and then a bucket's name";
}

/* An object's name may have a question mark too, so only a query that names a secret is refused. */
static bool has_secret_query(const char *key)
{
    static const char *const signs[] = {"sig=",    "signature=", "token=",      "key=",
                                        "secret=", "password=",  "credential=", "delegation="};
    const char *query = strchr(key, '?');
    for (size_t i = 0; query && i < sizeof signs / sizeof *signs; i++)
        if (strcasestr(query, signs[i]))
            return true;
    return false;
}

/* As in a file system, ".." at the root stays there. */
static void append_key(struct url *url, const char *key)
{
    char *root_end = url->path.text + url->root_size;
    char *end = root_end;
    for (size_t size; *(key += strspn(key, "/")); key += size) {
        size = strcspn(key, "/");
        if (size == 2 && starts_with(key, "..")) {
            end = end > root_end ? memrchr(root_end, '/', (size_t)(end - root_end)) : end;
        } else if (size > 1 || *key != '.') {
            *end++ = '/';
            end = mempcpy(end, key, size);
        }
    }
    *end = '\0';
}

const char *url_parse(const char *text, struct url *url)
{
    const struct scheme *scheme = scheme_of(text);
    if (!scheme)
        return "blockfs reads paths, and URLs of file:, s3:, s3a:, s3p:, gs:, abfss: and hdfs:";
    if (strlen(text) >= PATH_MAX - 1)
        return "the URL is too long";
    for (const char *at = text; *at; at++)
        if (iscntrl((unsigned char)*at))
            return "the URL has a control character, such as a line's end";
    const char *authority = text + strlen(scheme->name) + 1;
    size_t size = *authority == '/' ? strcspn(++authority, "/") : 0;
    if (size >= sizeof url->authority)
        return "the name after the URL's two slashes is too long";
    snprintf(url->authority, sizeof url->authority, "%.*s", (int)size, authority);
    const char *refusal = has_secret_query(authority)
                              ? HAS_CREDENTIALS
                              : refusal_of_authority(scheme->kind, url->authority);
    if (refusal)
        return refusal;
    url->kind = scheme->kind;
    url->root_size = (size_t)snprintf(url->path.text, sizeof url->path.text, "%s//%s",
                                      scheme->usual_name, url->authority);
    append_key(url, authority + size);
    return NULL;
}

const char *url_key(const struct url *url)
{
    const char *rest = url->path.text + url->root_size;
    return *rest ? rest + 1 : rest;
}

struct path url_root(const struct url *url)
{
    return path_of("%.*s", (int)url->root_size, url->path.text);
}

void url_unescape(char *text)
{
    char *end = text;
    for (; *text; end++) {
        bool is_escape = text[0] == '%' && isxdigit((unsigned char)text[1]) &&
                         isxdigit((unsigned char)text[2]) && !starts_with(text, "%00");
        *end = (char)(is_escape ? strtol((char[]){text[1], text[2], '\0'}, NULL, 16) : *text);
        text += is_escape ? 3 : 1;
    }
    *end = '\0';
}
