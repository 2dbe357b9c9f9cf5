/* Finds the cause of a failure in rclone's log, whose wording differs by version and by store. */
#include "base/text.h"
#include "io/rclone.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MAX_SIGNS = 8,
    MAX_QUOTED = 300,
    SHORTEST_SECRET = 4,
};

/* The first that fits is taken, so the exact ones come first. */
static const struct cause {
    const char *words;
    const char *signs[MAX_SIGNS];
} causes[] = {
    {"$TMPDIR has no room for the copies",
     {"no space left on device", "disk quota exceeded", "too big for remaining disk space"}},
    {"rclone needs /dev/null, and there is none", {"panic: splice: no such file"}},
    {"cannot read the certificates that AWS_CA_BUNDLE or ca_bundle names", {"--ca-cert"}},
    {"the store refused the credentials: the secret key is wrong",
     {"SignatureDoesNotMatch", "AuthenticationFailed"}},
    {"the store refused the credentials: it does not know the access key", {"InvalidAccessKeyId"}},
    {"the store refused the credentials: the session token is wrong or has expired",
     {"ExpiredToken", "InvalidToken", "invalid_grant"}},
    {"the store refused the request, because this machine's clock is wrong",
     {"RequestTimeTooSkewed"}},
    {"found no credentials for the store in the environment",
     {"NoCredentialProviders", "failed to refresh cached credentials",
      "SharedConfigProfileNotExist", "failed to get shared config profile",
      "could not find default credentials", "DefaultAzureCredential"}},
    {"this rclone is too old for Azure's logins; set AZURE_STORAGE_KEY or AZURE_STORAGE_SAS_TOKEN, "
     "or install rclone 1.62 or later",
     {"No authentication method configured"}},
    {"this rclone is too old, or was built without this store; install rclone 1.60 or later",
     {"unknown flag", "didn't find backend"}},
    {"the store has no bucket of that name", {"NoSuchBucket", "ContainerNotFound"}},
    {"the bucket is in another region; set AWS_REGION",
     {"AuthorizationHeaderMalformed", "PermanentRedirect", "BucketRegionError"}},
    {"the object is archived, and must be restored first",
     {"InvalidObjectState", "BlobArchived", "Object in GLACIER"}},
    {"the store is throttling requests; try again later",
     {"SlowDown", "TooManyRequests", "ServerBusy", "rateLimitExceeded", "status code: 429",
      "StatusCode: 429"}},
    {"the store is unavailable, or is throttling requests; try again later",
     {"ServiceUnavailable", "status code: 503", "StatusCode: 503"}},
    {"access denied: the credentials are wrong, or have no right to list or read this",
     {"AccessDenied", "AuthorizationPermissionMismatch", "AuthorizationFailure", "Forbidden",
      "status code: 403", "StatusCode: 403", "Error 403", "permission denied"}},
    {"the store's TLS certificate is not trusted; for S3, AWS_CA_BUNDLE names one to trust",
     {"x509:"}},
    {"the store does not speak TLS; if it is meant to have none, start its endpoint with http://, "
     "as "
     "in AWS_ENDPOINT_URL=http://HOST:PORT",
     {"HTTP response to HTTPS client", "does not look like a TLS handshake"}},
    {"cannot connect to the store",
     {"connection refused", "network is unreachable", "no route to host"}},
    {"cannot find the store's host", {"no such host", "dial tcp: lookup"}},
    {"the connection to the store timed out",
     {"i/o timeout", "timeout awaiting", "handshake timeout"}},
    {"the connection to the store was cut",
     {"connection reset", "unexpected EOF", ": EOF", "broken pipe", "server closed",
      "connection broken"}},
    {"a file changed each time that it was fetched", {"corrupted on transfer"}},
    {"the store failed with an error of its own",
     {"InternalError", "status code: 50", "StatusCode: 50"}},
};

int store_failure(struct error *why, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why->cause, sizeof why->cause, format, arguments);
    va_end(arguments);
    return why->code = IO_STORE_FAILED;
}

bool rclone_tells_of_change(const char *line)
{
    static const char *const signs[] = {
        "NoSuchKey",           "BlobNotFound",          "object not found",
        "file does not exist", "corrupted on transfer", "PreconditionFailed",
        "No such object",
    };
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++)
        if (strstr(line, signs[i]))
            return true;
    return false;
}

/* A store may echo a request, and rclone quotes URLs, whose queries may be signed. */
static void hide_secrets(char *text)
{
    static const char *const signs[] = {"KEY", "SECRET", "TOKEN", "PASSWORD"};
    for (char **variable = environ; *variable; variable++) {
        const char *value = strchrnul(*variable, '=');
        bool is_secret = false;
        for (size_t i = 0; i < sizeof signs / sizeof *signs; i++)
            is_secret |=
                !!memmem(*variable, (size_t)(value - *variable), signs[i], strlen(signs[i]));
        if (is_secret && strlen(value++) > SHORTEST_SECRET)
            for (char *at = text; (at = strstr(at, value)); at += strlen(value))
                memset(at, '*', strlen(value));
    }
    for (char *at = text; (at = strchr(at, '?'));) {
        at++;
        const char *end = at + strcspn(at, "\" \n");
        memmove(at, end, strlen(end) + 1);
    }
}

/* The last line that rclone began, which sums up. Lines that continue it are indented. */
static int quote(const char *log, struct error *why)
{
    char *text = strdup(log);
    if (!text)
        return store_failure(why, "rclone failed");
    hide_secrets(text);
    const char *last = "it gave no reason";
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        last = line[0] && !isspace((unsigned char)line[0]) ? line : last;
    store_failure(why, "rclone failed: %.*s", MAX_QUOTED, last);
    free(text);
    return IO_STORE_FAILED;
}

int rclone_explain(const char *log, struct error *why)
{
    for (const struct cause *cause = causes; cause < causes + sizeof causes / sizeof *causes;
         cause++)
        for (size_t i = 0; i < MAX_SIGNS && cause->signs[i]; i++)
            if (strstr(log, cause->signs[i]))
                return store_failure(why, "%s (%s)", cause->words,
                                     cause->signs[i] + strspn(cause->signs[i], ": "));
    return quote(log, why);
}
