#include "spark/live/rest.h"

#include "base/error.h"
#include "base/json_tree.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#define APPLICATIONS "/api/v1/applications"
#define UI_PAGE                                                                                    \
    "/@(jobs|stages|storage|environment|executors|SQL|StreamingQuery|streaming|connect|sqlserver|" \
    "api|static|metrics)"

enum {
    CONNECT_SECONDS = 5,
    REPLY_SECONDS = 30,
    MOST_REDIRECTS = 8,
    MOST_REPLY_BYTES = 256 << 20,
    MOST_ELEMENT_BYTES = 16 << 20,
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404
};

/* ---- Requests ---- */

static size_t collect(char *bytes, size_t size, size_t count, void *reply)
{
    put_bytes(reply, bytes, size * count);
    return ((struct builder *)reply)->has_failed ? 0 : size * count;
}

static int explain_failure(const struct rest *rest, CURLcode code)
{
    if (code == CURLE_WRITE_ERROR)
        return error_explain(-EFBIG, "%s: a reply is larger than the limit of 256 MiB",
                             rest->shown);
    if (code == CURLE_COULDNT_CONNECT)
        return error_explain(-ECONNREFUSED,
                             "%s: nothing answers there; the application may have ended",
                             rest->shown);
    return error_explain(code == CURLE_OPERATION_TIMEDOUT ? -ETIMEDOUT : -EIO, "%s: %s%s",
                         rest->shown, curl_easy_strerror(code),
                         code == CURLE_PEER_FAILED_VERIFICATION
                             ? "; name the certificate to trust in --ca-file or ca_file="
                             : "");
}

static int explain_status(const struct rest *rest, long status)
{
    if (status == HTTP_OK || status == HTTP_NOT_FOUND || status == HTTP_BAD_REQUEST)
        return status == HTTP_OK ? 0 : -ENOENT;
    if (status == HTTP_UNAUTHORIZED || status == HTTP_FORBIDDEN)
        return error_explain(-EACCES,
                             "%s: the UI asks for a login (HTTP %ld); put yours in ~/.netrc",
                             rest->shown, status);
    return error_explain(-EIO, "%s: the UI answers with HTTP %ld", rest->shown, status);
}

/* The caller frees the reply whatever the result. */
static int download(struct rest *rest, const char *prefix, const char *path, struct builder *reply)
{
    char *url;
    long status = 0;
    *reply = (struct builder){.limit = MOST_REPLY_BYTES};
    if (asprintf(&url, "%s%s%s", rest->root, prefix, path) < 0)
        return error_explain(-ENOMEM, "out of memory");
    pthread_mutex_lock(&rest->lock);
    curl_easy_setopt(rest->curl, CURLOPT_URL, url);
    curl_easy_setopt(rest->curl, CURLOPT_WRITEDATA, reply);
    CURLcode code = curl_easy_perform(rest->curl);
    curl_easy_getinfo(rest->curl, CURLINFO_RESPONSE_CODE, &status);
    pthread_mutex_unlock(&rest->lock);
    free(url);
    return code == CURLE_OK ? explain_status(rest, status) : explain_failure(rest, code);
}

static int refuse_reply(const struct rest *rest, const char *path)
{
    return error_explain(-EPROTO, "%s: the reply for %s is not the JSON that Spark gives",
                         rest->shown, path);
}

int rest_get(struct rest *rest, const char *path, json_t **reply)
{
    struct builder text;
    json_error_t cause;
    int error = download(rest, rest->app, path, &text);
    if (!error && json_load_bounded(built(&text), JSON_ALLOW_NUL, reply, &cause) < 0)
        error = refuse_reply(rest, path);
    builder_free(&text);
    return error;
}

/* ---- Arrays, whose trees would take ten times the memory of their text ---- */

static bool take_mark(struct bytes *text, char mark)
{
    *text = bytes_trimmed(*text);
    if (text->size == 0 || text->start[0] != (uint8_t)mark)
        return false;
    *text = (struct bytes){text->start + 1, text->size - 1};
    return true;
}

static json_t *take_value(struct bytes *text)
{
    json_t *value;
    json_error_t end;
    value = json_loadb((const char *)text->start, MIN(text->size, MOST_ELEMENT_BYTES),
                       JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, &end);
    if (value)
        *text = (struct bytes){text->start + end.position, text->size - (size_t)end.position};
    return value;
}

/* Returns 1 at the field's value, 0 if the object has no such field, or -EBADMSG. */
static int find_field(struct bytes *text, const char *key)
{
    for (bool has_more = take_mark(text, '{'); has_more; has_more = take_mark(text, ',')) {
        json_auto_t *name = take_value(text);
        if (!json_is_string(name) || !take_mark(text, ':'))
            return -EBADMSG;
        if (strcmp(json_string_value(name), key) == 0)
            return 1;
        json_decref(take_value(text));
    }
    return take_mark(text, '}') ? 0 : -EBADMSG;
}

int json_visit_elements(struct bytes text, const char *key, live_visitor *visit, void *context)
{
    int result = key ? find_field(&text, key) : 1;
    if (result <= 0)
        return result;
    if (!take_mark(&text, '['))
        return -EBADMSG;
    if (take_mark(&text, ']'))
        return 0;
    do {
        json_auto_t *element = take_value(&text);
        result = element ? visit(element, context) : -EBADMSG;
    } while (result == 0 && take_mark(&text, ','));
    return result || take_mark(&text, ']') ? result : -EBADMSG;
}

int rest_visit(struct rest *rest, const char *path, const char *key, live_visitor *visit,
               void *context)
{
    struct builder text;
    int result = download(rest, rest->app, path, &text);
    if (result == 0 &&
        (result = json_visit_elements(built(&text), key, visit, context)) == -EBADMSG)
        result = refuse_reply(rest, path);
    builder_free(&text);
    return result;
}

/* ---- Finding the UI's root ---- */

static int take_root(struct rest *rest, const char *url)
{
    CURLU *parts = curl_url();
    CURLUcode code = curl_url_set(parts, CURLUPART_URL, url, CURLU_ALLOW_SPACE);
    char *root = NULL;
    char *shown = NULL;
    curl_url_set(parts, CURLUPART_QUERY, NULL, 0);
    curl_url_set(parts, CURLUPART_FRAGMENT, NULL, 0);
    curl_url_get(parts, CURLUPART_URL, &root, 0);
    curl_url_set(parts, CURLUPART_USER, NULL, 0);
    curl_url_set(parts, CURLUPART_PASSWORD, NULL, 0);
    curl_url_get(parts, CURLUPART_URL, &shown, 0);
    curl_url_cleanup(parts);
    curl_free(rest->root);
    curl_free(rest->shown);
    rest->root = root;
    rest->shown = shown;
    return root && shown ? 0
                         : error_explain(-EINVAL, "cannot read the application's URL: %s",
                                         curl_url_strerror(code));
}

/* Cuts the last part off the path of both URLs. False if there is none. */
static bool cut_last_part(struct rest *rest)
{
    char *slash = strrchr(rest->shown, '/');
    if (slash[-1] == '/' && slash[-2] == ':')
        return false;
    *strrchr(rest->root, '/') = *slash = '\0';
    return true;
}

static bool ends_in_page(const char *url)
{
    const char *slash = strrchr(url, '/');
    return slash[-1] != '/' && fnmatch(UI_PAGE, slash, FNM_EXTMATCH) == 0;
}

/* Gives the array of applications, or NULL if the UI's root is elsewhere. */
static int try_root(struct rest *rest, json_t **applications)
{
    struct builder text;
    json_error_t cause;
    int error = download(rest, APPLICATIONS, "?limit=2", &text);
    if (!error && json_load_bounded(built(&text), 0, applications, &cause) == 0 &&
        !json_is_array(*applications)) {
        json_decref(*applications);
        *applications = NULL;
    }
    builder_free(&text);
    return error == -ENOENT ? 0 : error;
}

/* The root ends before a page's name. But a prefix may have such a name too, so each is tried. */
static int try_roots(struct rest *rest, const char *url, json_t **applications)
{
    int error = take_root(rest, url);
    if (error || strstr(rest->shown, "/history/"))
        return error;
    for (bool is_page = ends_in_page(rest->shown); !error && !*applications && cut_last_part(rest);
         is_page = ends_in_page(rest->shown))
        error = is_page ? try_root(rest, applications) : 0;
    if (error || *applications || (error = take_root(rest, url)) < 0)
        return error;
    if (rest->shown[strlen(rest->shown) - 1] == '/')
        cut_last_part(rest);
    return try_root(rest, applications);
}

/* The address may be only a link, which redirects to the UI without the rest of a path. */
static int try_redirect(struct rest *rest, json_t **applications)
{
    struct builder page = {.start = NULL};
    char *reached = NULL;
    int error = download(rest, "", "", &page);
    builder_free(&page);
    if (error)
        return error == -ENOENT ? 0 : error;
    curl_easy_getinfo(rest->curl, CURLINFO_EFFECTIVE_URL, &reached);
    char *target = reached ? strdup(reached) : NULL;
    error = target ? try_roots(rest, target, applications) : 0;
    free(target);
    return error;
}

static bool is_running(const json_t *applications)
{
    const json_t *attempts = json_object_get(json_array_get(applications, 0), "attempts");
    return json_array_size(applications) == 1 &&
           !json_is_true(json_object_get(json_array_get(attempts, 0), "completed"));
}

static int take_application(struct rest *rest, const json_t *applications, json_t **application)
{
    if (applications ? !is_running(applications) : strstr(rest->shown, "/history/") != NULL)
        return error_explain(
            -EMEDIUMTYPE,
            "%s is a history server, which has no blocks; give the address of the running "
            "application's own UI, such as http://DRIVER:4040, or watch its directories with keep=",
            rest->shown);
    const char *id = json_string_value(json_object_get(json_array_get(applications, 0), "id"));
    if (!id)
        return error_explain(-EMEDIUMTYPE,
                             "%s is not the UI of a Spark application; that is mostly at "
                             "http://DRIVER:4040, and the cluster's own UI links to it",
                             rest->shown);
    char *escaped = curl_easy_escape(rest->curl, id, 0);
    if (!escaped || asprintf(&rest->app, APPLICATIONS "/%s/", escaped) < 0)
        rest->app = NULL;
    curl_free(escaped);
    *application = json_incref(json_array_get(applications, 0));
    return rest->app ? 0 : error_explain(-ENOMEM, "out of memory");
}

static void configure(CURL *curl, const char *ca_file)
{
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, (long)MOST_REDIRECTS);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)REPLY_SECONDS);
    curl_easy_setopt(curl, CURLOPT_NETRC, (long)CURL_NETRC_OPTIONAL);
    curl_easy_setopt(curl, CURLOPT_COOKIEFILE, ""); /* A proxy's login may need them. */
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
    if (ca_file)
        curl_easy_setopt(curl, CURLOPT_CAINFO, ca_file);
}

int rest_open(struct rest *rest, const char *url, const char *ca_file, json_t **application)
{
    json_auto_t *applications = NULL;
    pthread_mutex_init(&rest->lock, NULL);
    if (!(rest->curl = curl_easy_init()))
        return error_explain(-ENOMEM, "out of memory");
    configure(rest->curl, ca_file);
    int error = try_roots(rest, url, &applications);
    if (!error && !applications && !strstr(rest->shown, "/history/"))
        error = try_redirect(rest, &applications);
    return error ? error : take_application(rest, applications, application);
}

void rest_close(struct rest *rest)
{
    curl_easy_cleanup(rest->curl);
    curl_free(rest->root);
    curl_free(rest->shown);
    free(rest->app);
}
