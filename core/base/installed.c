#include "base/installed.h"

#include <libgen.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#define OWN_CERTIFICATES "/share/ca-certificates.crt"

static char prefix[PATH_MAX + sizeof "/.."] = "/usr";
static char own_certificates[sizeof prefix + sizeof OWN_CERTIFICATES];
static char named_certificates[PATH_MAX];
static const char *certificates;

/*
 * In the tarball the link leads to the loader, which for this reason is one folder deep too. In a
 * root without /proc, the absolute path by which the launcher started us will do.
 */
static void find_prefix(void)
{
    char program[PATH_MAX] = "";
    const char *started_as = (const char *)getauxval(AT_EXECFN); /* NOLINT(*-no-int-to-ptr) */
    if (readlink("/proc/self/exe", program, sizeof program - 1) > 0 ||
        (started_as[0] == '/' && realpath(started_as, program)))
        snprintf(prefix, sizeof prefix, "%s/..", dirname(program));
}

const char *installed_prefix(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_prefix);
    return prefix;
}

/* Ours come last, and not in addition, since the host's owner may distrust some of them. */
static void find_certificates(void)
{
    static const char *const places[] = {
        "/etc/ssl/certs/ca-certificates.crt", /* Debian, Ubuntu, Alpine */
        "/etc/pki/tls/certs/ca-bundle.crt",   /* RHEL, Amazon Linux */
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
        "/etc/ssl/ca-bundle.pem", /* SUSE */
        "/etc/ssl/cert.pem",
        own_certificates,
    };
    snprintf(own_certificates, sizeof own_certificates, "%s" OWN_CERTIFICATES, installed_prefix());
    const char *named = getenv("SSL_CERT_FILE");
    if (named && named[0])
        certificates = realpath(named, named_certificates) ? named_certificates : named;
    for (size_t i = 0; !certificates && i < sizeof places / sizeof *places; i++)
        if (access(places[i], F_OK) == 0)
            certificates = places[i];
}

const char *installed_certificates(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_certificates);
    return certificates;
}
