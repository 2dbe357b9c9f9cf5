#include "spark/live/rest.h"

#include "base/cancel.h"
#include "base/error.h"
#include "base/installed.h"
#include "base/json_tree.h"
#include "base/text.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define APPLICATIONS "/api/v1/applications"
#define UI_PAGE                                                                                    \
    "/@(jobs|stages|storage|environment|executors|SQL|StreamingQuery|streaming|connect|sqlserver|" \
    "api|static|metrics)"
#define HISTORY_PAGE "*://*/history/@(app|local|spark)*"

enum {
    CONNECT_SECONDS = 5,
    REPLY_SECONDS = 30,
    MOST_REDIRECTS = 8,
    MOST_REPLY_BYTES = 256 << 20,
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

/* libcurl calls this about once a second while it waits. */
static int is_unwanted(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                       curl_off_t sent)
{
    (void)context, (void)to_get, (void)got, (void)to_send, (void)sent;
    return cancel_check() < 0;
}

static int explain_failure(const struct rest *rest, CURLcode code)
{
    if (code == CURLE_WRITE_ERROR || code == CURLE_FILESIZE_EXCEEDED)
        return error_explain(-EFBIG, "%s: a reply is larger than the limit of 256 MiB",
                             rest->shown);
    if (code == CURLE_UNSUPPORTED_PROTOCOL && starts_with(rest->shown, "https:"))
        return error_explain(
            -EPROTO, "%s redirects to an address without TLS, which is not followed", rest->shown);
    if (code == CURLE_COULDNT_CONNECT)
        return error_explain(-ECONNREFUSED,
                             "%s: nothing answers there; the application may have ended",
                             rest->shown);
    if (code == CURLE_SSL_CACERT_BADFILE)
        return error_explain(-EIO,
                             "%s: cannot read the certificates to trust; check --ca-file, ca_file= "
                             "or else SSL_CERT_FILE",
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
static int request(struct rest *rest, const char *prefix, const char *path, struct builder *reply,
                   long *status)
{
    char *url;
    *reply = (struct builder){.limit = MOST_REPLY_BYTES};
    if (asprintf(&url, "%s%s%s", rest->root, prefix, path) < 0)
        return error_explain(-ENOMEM, "out of memory");
    pthread_mutex_lock(&rest->lock);
    curl_easy_setopt(rest->curl, CURLOPT_URL, url);
    curl_easy_setopt(rest->curl, CURLOPT_WRITEDATA, reply);
    CURLcode code = curl_easy_perform(rest->curl);
    curl_easy_getinfo(rest->curl, CURLINFO_RESPONSE_CODE, status);
    pthread_mutex_unlock(&rest->lock);
    free(url);
    return code == CURLE_OK ? 0 : explain_failure(rest, code);
}

/* The same, where only a status of 200 will do. */
static int download(struct rest *rest, const char *prefix, const char *path, struct builder *reply)
{
    long status = 0;
    int error = request(rest, prefix, path, reply, &status);
    return error ? error : explain_status(rest, status);
}

/* Fails as json_visit_elements() does. */
static int parse(struct bytes text, json_t **value)
{
    json_error_t cause;
    int error = json_load_bounded(text, JSON_DECODE_ANY | JSON_ALLOW_NUL, value, &cause);
    return error == -EFBIG ? -E2BIG : error ? -EBADMSG : 0;
}

static int explain_reply(const struct rest *rest, const char *path, int result)
{
    if (result == -E2BIG)
        return error_explain(-EFBIG, "%s: an item of %s exceeds the limit of 500,000 values",
                             rest->shown, path);
    if (result == -EBADMSG)
        return error_explain(-EPROTO, "%s: the reply for %s is not the JSON that Spark gives",
                             rest->shown, path);
    return result;
}

int rest_get(struct rest *rest, const char *path, json_t **reply)
{
    struct builder text;
    int error = download(rest, rest->app, path, &text);
    if (!error)
        error = explain_reply(rest, path, parse(built(&text), reply));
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

/* Finds only where a value ends, so that it can be skipped, or be measured before it is parsed. */
static struct bytes take_value(struct bytes *text)
{
    size_t size = 0;
    size_t depth = 0;
    for (bool is_quoted = false; size < text->size; size++) {
        uint8_t byte = text->start[size];
        bool closes = byte == ']' || byte == '}';
        if (is_quoted)
            size += byte == '\\' && size + 1 < text->size;
        else if (depth == 0 && (closes || byte == ',' || byte == ':'))
            break;
        else
            depth = depth + (byte == '[' || byte == '{') - closes;
        is_quoted ^= byte == '"';
    }
    struct bytes value = {text->start, size};
    *text = (struct bytes){text->start + size, text->size - size};
    return bytes_trimmed(value);
}

/* Returns 1 at the field's value, 0 if the object has no such field, or -EBADMSG. */
static int find_field(struct bytes *text, const char *key)
{
    if (!take_mark(text, '{'))
        return -EBADMSG;
    if (take_mark(text, '}'))
        return 0;
    do {
        json_auto_t *name = NULL;
        if (parse(take_value(text), &name) < 0 || !json_is_string(name) || !take_mark(text, ':'))
            return -EBADMSG;
        if (strcmp(json_string_value(name), key) == 0)
            return 1;
        if (take_value(text).size == 0)
            return -EBADMSG;
    } while (take_mark(text, ','));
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
        json_auto_t *element = NULL;
        if ((result = parse(take_value(&text), &element)) == 0)
            result = visit(element, context);
    } while (result == 0 && take_mark(&text, ','));
    return result || take_mark(&text, ']') ? result : -EBADMSG;
}

int rest_visit(struct rest *rest, const char *path, const char *key, live_visitor *visit,
               void *context)
{
    struct builder text;
    int result = download(rest, rest->app, path, &text);
    if (result == 0)
        result = explain_reply(rest, path, json_visit_elements(built(&text), key, visit, context));
    builder_free(&text);
    return result;
}

/* ---- Finding the UI's root ---- */

/* In ann:12/34@host, libcurl takes the password for a port and a path, which messages would show.
 */
static bool has_misread_password(CURLU *parts, const char *url)
{
    char *user = NULL;
    bool has_user = curl_url_get(parts, CURLUPART_USER, &user, 0) == CURLUE_OK;
    curl_free(user);
    return !has_user && url[strcspn(url, "@=")] == '@';
}

static int take_root(struct rest *rest, const char *url)
{
    CURLU *parts = curl_url();
    CURLUcode code = curl_url_set(parts, CURLUPART_URL, url,
                                  CURLU_ALLOW_SPACE | CURLU_URLENCODE | CURLU_GUESS_SCHEME);
    char *root = NULL;
    char *shown = NULL;
    if (code == CURLUE_OK && has_misread_password(parts, url))
        code = CURLUE_BAD_PASSWORD;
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
    if (code == CURLUE_OK && root && shown &&
        (starts_with(shown, "http:") || starts_with(shown, "https:")))
        return 0;
    return error_explain(
        -EINVAL,
        "cannot read the application's URL (%s); give that of its UI, such as "
        "http://DRIVER:4040, and write any @ / ? # in a password as %%40 and so on",
        curl_url_strerror(code ? code : CURLUE_UNSUPPORTED_SCHEME));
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
    return slash[-1] != '/' && fnmatch(UI_PAGE, slash, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static bool is_history_page(const struct rest *rest)
{
    return fnmatch(HISTORY_PAGE, rest->shown, FNM_EXTMATCH) == 0;
}

/*
 * Gives the array of applications, or NULL if the UI's root is elsewhere. A wrong guess may lie
 * outside of what a proxy allows, so its refusal is no error.
 */
static int try_root(struct rest *rest, bool is_guess, json_t **applications)
{
    struct builder text;
    json_auto_t *reply = NULL;
    long status = 0;
    int error = request(rest, APPLICATIONS, "?limit=2", &text, &status);
    if (!error && status == HTTP_OK && parse(built(&text), &reply) == 0 && json_is_array(reply))
        *applications = json_incref(reply);
    builder_free(&text);
    if (!error && !is_guess)
        error = explain_status(rest, status);
    return error == -ENOENT ? 0 : error;
}

/* The root ends before a page's name. But a prefix may have such a name too, so each is tried. */
static int try_roots(struct rest *rest, const char *url, json_t **applications)
{
    int error = take_root(rest, url);
    if (error || is_history_page(rest))
        return error;
    for (bool is_page = ends_in_page(rest->shown); !error && !*applications && cut_last_part(rest);
         is_page = ends_in_page(rest->shown))
        error = is_page ? try_root(rest, true, applications) : 0;
    if (error || *applications || (error = take_root(rest, url)) < 0)
        return error;
    while (rest->shown[strlen(rest->shown) - 1] == '/' && cut_last_part(rest))
        continue;
    return try_root(rest, false, applications);
}

/* Of the scheme, any login, the host and the port. */
static size_t origin_length(const char *url)
{
    const char *host = strstr(url, "//") + 2;
    return (size_t)(host - url) + strcspn(host, "/");
}

/* The login holds for its own server, and for no other. The caller frees the result. */
static char *with_login(const struct rest *rest, const char *url)
{
    size_t length = origin_length(rest->shown);
    char *joined;
    if (strncmp(url, rest->shown, length) != 0 || url[length] != '/')
        return strdup(url);
    int size =
        asprintf(&joined, "%.*s%s", (int)origin_length(rest->root), rest->root, url + length);
    return size < 0 ? NULL : joined;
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
    char *target = reached ? with_login(rest, reached) : NULL;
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
    if (applications ? !is_running(applications) : is_history_page(rest))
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

static void configure(CURL *curl, bool needs_tls, const char *ca_file)
{
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, needs_tls ? "https" : "http,https");
    curl_easy_setopt(curl, CURLOPT_MAXFILESIZE, (long)MOST_REPLY_BYTES);
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, (long)MOST_REDIRECTS);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)REPLY_SECONDS);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, is_unwanted);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_NETRC, (long)CURL_NETRC_OPTIONAL);
    curl_easy_setopt(curl, CURLOPT_COOKIEFILE, ""); /* A proxy's login may need them. */
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(curl, CURLOPT_CAINFO, ca_file ? ca_file : installed_certificates());
    if (ca_file)
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
}

int rest_open(struct rest *rest, const char *url, const char *ca_file, json_t **application)
{
    json_auto_t *applications = NULL;
    pthread_mutex_init(&rest->lock, NULL);
    if (!(rest->curl = curl_easy_init()))
        return error_explain(-ENOMEM, "out of memory");
    configure(rest->curl, strncasecmp(url, "https:", strlen("https:")) == 0, ca_file);
    int error = try_roots(rest, url, &applications);
    if (!error && !applications && !is_history_page(rest))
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
