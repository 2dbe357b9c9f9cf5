/* Opening an application: who it is, where its driver listens, and how it is secured. */
#include "spark/live/app.h"

#include "base/error.h"
#include "base/file_io.h"
#include "spark/live/replies.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

enum {
    MOST_SECRET_BYTES = 64 << 10
};

int64_t field_number(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

const char *field_text(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text ? text : "";
}

/* ---- The application's settings ---- */

const char *environment_property(const json_t *environment, const char *list, const char *name)
{
    size_t i;
    const json_t *pair;
    json_array_foreach(json_object_get(environment, list), i, pair) {
        const char *its_name = json_string_value(json_array_get(pair, 0));
        if (its_name && strcmp(its_name, name) == 0)
            return json_string_value(json_array_get(pair, 1));
    }
    return NULL;
}

static const char *property(const json_t *environment, const char *name)
{
    return environment_property(environment, "sparkProperties", name);
}

static bool is_on(const json_t *environment, const char *name)
{
    const char *value = property(environment, name);
    return value && strncasecmp(value + strspn(value, " \t"), "true", strlen("true")) == 0;
}

/* Spark takes the Base64 of its own spark.authenticate.secret.file for the secret. */
static int read_secret(struct live_app *app, const char *path, bool is_sparks_file)
{
    uint8_t bytes[MOST_SECRET_BYTES];
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -errno : read_fully(fd, bytes, sizeof bytes);
    if (fd >= 0)
        close(fd);
    if (size < 0)
        return error_with_errno((int)size, "cannot read the secret in %s", path);
    struct bytes content = {bytes, (size_t)size};
    struct builder encoded = {.start = NULL};
    put_base64_lines(&encoded, content, SIZE_MAX);
    if (bytes_start_with(content, bytes_of("\ufeff")))
        content = (struct bytes){bytes + 3, content.size - 3};
    content = is_sparks_file ? built(&encoded) : bytes_trimmed(content);
    app->peers.secret = (struct bytes){
        (uint8_t *)arena_copy(&app->arena, content.start, content.size), content.size};
    app->arena.has_failed |= encoded.has_failed;
    builder_free(&encoded);
    return content.size > 0 && size < MOST_SECRET_BYTES
               ? 0
               : error_explain(-EINVAL, "%s is empty, or too long for a secret", path);
}

/* Spark would let us fall back to SASL alone, and so send unencrypted what the job protects. */
static int secure(struct live_app *app, const json_t *environment,
                  const struct live_settings *settings)
{
    static const char *const ciphers[] = {"spark.network.crypto.enabled",
                                          "spark.authenticate.enableSaslEncryption"};
    struct transport *transport = &app->peers.transport;
    transport->uses_tls = is_on(environment, "spark.ssl.rpc.enabled");
    if (settings->ca_file)
        transport->ca_file = arena_copy(&app->arena, settings->ca_file, strlen(settings->ca_file));
    if (!is_on(environment, "spark.authenticate"))
        return 0;
    for (size_t i = 0; i < sizeof ciphers / sizeof *ciphers && !transport->uses_tls; i++)
        if (is_on(environment, ciphers[i]))
            return error_explain(-ENOTSUP,
                                 "%s: blockfs lacks the encryption of %s, and does not read "
                                 "without it; it works with spark.ssl.rpc.enabled",
                                 live_url(app), ciphers[i]);
    if (!settings->secret_file)
        return error_explain(-EACCES,
                             "%s has spark.authenticate on; name a file with its secret in "
                             "--secret-file or secret_file=",
                             live_url(app));
    return read_secret(app, settings->secret_file,
                       property(environment, "spark.authenticate.secret.file") ||
                           property(environment, "spark.authenticate.secret.driver.file"));
}

static int find_driver(struct live_app *app, const json_t *environment)
{
    const char *host = property(environment, "spark.driver.host");
    const char *digits = property(environment, "spark.driver.port");
    long port = digits ? strtol(digits, NULL, 10) : 0;
    if (!host || !is_port(port) || !is_plain_name(bytes_of(host)))
        return error_explain(-EPROTO, "%s does not tell spark.driver.host and spark.driver.port",
                             live_url(app));
    app->driver.peers = &app->peers;
    app->driver.location = (struct live_location){
        "driver", arena_copy(&app->arena, host, strlen(host)), (uint16_t)port};
    driver_init(&app->driver, field_text(json_object_get(environment, "runtime"), "scalaVersion"));
    return 0;
}

static int read_environment(struct live_app *app, const struct live_settings *settings)
{
    json_auto_t *environment = NULL;
    int error = rest_get(&app->rest, "environment", &environment);
    if (error == -ENOENT)
        return error_explain(error, "%s does not show its environment", live_url(app));
    if (!error)
        error = find_driver(app, environment);
    app->has_usual_cache = !property(environment, "spark.sql.cache.serializer") &&
                           !is_on(environment, "spark.kryo.registrationRequired");
    app->has_old_map_ids = is_on(environment, "spark.shuffle.useOldFetchProtocol");
    return error ? error : secure(app, environment, settings);
}

/* ---- Opening ---- */

bool live_is_url(const char *text)
{
    text += strspn(text, " \t\r\n");
    return strncasecmp(text, "http://", strlen("http://")) == 0 ||
           strncasecmp(text, "https://", strlen("https://")) == 0;
}

static char *copy_text(struct live_app *app, struct bytes text)
{
    return arena_copy(&app->arena, text.start, text.size);
}

static int introduce(struct live_app *app, const char *url, const struct live_settings *settings)
{
    json_auto_t *application = NULL;
    const char *trimmed = copy_text(app, bytes_trimmed(bytes_of(url)));
    int error = trimmed ? rest_open(&app->rest, trimmed, settings->ca_file, &application) : 0;
    app->id = copy_text(app, bytes_of(field_text(application, "id")));
    app->name = copy_text(app, bytes_of(field_text(application, "name")));
    if (!error && !app->arena.has_failed && !is_plain_name(bytes_of(app->id)))
        return error_explain(-EPROTO, "%s: the application's id is not one that Spark gives",
                             live_url(app));
    return error || app->arena.has_failed ? error : read_environment(app, settings);
}

int live_open(const char *url, const struct live_settings *settings, struct live_app **opened)
{
    struct live_app *app = malloc(sizeof *app);
    if (!app)
        return error_explain(-ENOMEM, "out of memory");
    *app = (struct live_app){
        .fetches_objects = settings->fetches_objects,
        .searching = PTHREAD_MUTEX_INITIALIZER,
        .map_stages = json_object(),
        .known_shuffles = json_object(),
        .highest_shuffle = -1,
        .searched_stages = -1,
        .surveying = PTHREAD_MUTEX_INITIALIZER,
        .executors = json_object(),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .confirmed_ms = json_object(),
        .shuffle_stages = json_object(),
        .failed_objects = json_object(),
    };
    peers_init(&app->peers);
    int error = introduce(app, url, settings);
    if (!error &&
        (app->arena.has_failed || !app->map_stages || !app->known_shuffles || !app->executors ||
         !app->confirmed_ms || !app->shuffle_stages || !app->failed_objects))
        error = error_explain(-ENOMEM, "out of memory");
    if (error)
        live_close(app);
    else
        *opened = app;
    return error;
}

void live_close(struct live_app *app)
{
    if (!app)
        return;
    peers_free(&app->peers);
    rest_close(&app->rest);
    json_decref(app->map_stages);
    json_decref(app->known_shuffles);
    json_decref(app->executors);
    json_decref(app->confirmed_ms);
    json_decref(app->shuffle_stages);
    json_decref(app->failed_objects);
    arena_free(&app->arena);
    free(app);
}

const char *live_url(const struct live_app *app)
{
    return app->rest.shown;
}

const char *live_id(const struct live_app *app)
{
    return app->id;
}

const char *live_name(const struct live_app *app)
{
    return app->name;
}

void live_manager_name(const struct live_app *app, const char *executor,
                       char name[BFS_NAME_MAX + 1])
{
    snprintf(name, BFS_NAME_MAX + 1, "%.160s-%s%.80s", app->id,
             strcmp(executor, "driver") == 0 ? "" : "executor-", executor);
}

bool live_may_name_manager(const char *name)
{
    return strstr(name, "-executor-") || strstr(name, "-driver");
}

int live_visit(struct live_app *app, const char *path, const char *key, live_visitor *visit,
               void *context)
{
    return rest_visit(&app->rest, path, key, visit, context);
}

int live_get(struct live_app *app, const char *path, json_t **reply)
{
    return rest_get(&app->rest, path, reply);
}

bool remember_stage(struct live_app *app, const struct live_shuffle *shuffle)
{
    pthread_mutex_lock(&app->lock);
    bool is_new = !json_object_get(app->shuffle_stages, key_of(shuffle->id).text);
    json_object_set_new(
        app->shuffle_stages, key_of(shuffle->id).text,
        json_pack("[II]", (json_int_t)shuffle->stage, (json_int_t)shuffle->reducers));
    pthread_mutex_unlock(&app->lock);
    return is_new;
}

int64_t live_shuffle_stage(struct live_app *app, int32_t shuffle, uint32_t *reducers)
{
    pthread_mutex_lock(&app->lock);
    const json_t *known = json_object_get(app->shuffle_stages, key_of(shuffle).text);
    int64_t stage = known ? json_integer_value(json_array_get(known, 0)) : -1;
    *reducers = (uint32_t)json_integer_value(json_array_get(known, 1));
    pthread_mutex_unlock(&app->lock);
    return stage;
}
