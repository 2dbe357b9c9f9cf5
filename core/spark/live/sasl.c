/* The client's side of RFC 2831, with the fixed names that Spark uses. */
#include "spark/live/connection.h"

#include "base/error.h"

#include <errno.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#define USER "c3BhcmtTYXNsVXNlcg==" /* the Base64 of sparkSaslUser */
#define REALM "default"
#define DIGEST_URI "null/" REALM
#define NONCE_COUNT "00000001"

enum {
    SASL_TAG = 0xea,
    MD5_BYTES = 16,
    PASSWORD_LINE = 76,
    MOST_NONCE = 256
};

struct exchange {
    char nonce[MOST_NONCE + 1];
    char own_nonce[(2 * MD5_BYTES) + 1];
    struct bytes secret;
};

void put_base64_lines(struct builder *out, struct bytes bytes, size_t line_length)
{
    for (size_t at = 0; at < bytes.size; at += 3) {
        uint8_t group[5];
        if (at > 0 && at / 3 * 4 % line_length == 0)
            put_byte(out, '\n');
        put_bytes(out, group,
                  (size_t)EVP_EncodeBlock(group, bytes.start + at, (int)MIN(3, bytes.size - at)));
    }
}

/* Replaces the text from `start` on by its digest. */
static void digest_since(struct builder *text, size_t start, bool as_hex)
{
    uint8_t digest[MD5_BYTES] = {0};
    text->has_failed |= text->has_failed || !EVP_Digest(text->start + start, text->size - start,
                                                        digest, NULL, EVP_md5(), NULL);
    text->size = start;
    if (as_hex)
        put_hex(text, (struct bytes){digest, sizeof digest});
    else
        put_bytes(text, digest, sizeof digest);
}

static void put_words(struct builder *out, const char *const *words)
{
    for (; *words; words++)
        put_string(out, *words);
}

#define PUT_WORDS(out, ...) put_words(out, (const char *const[]){__VA_ARGS__, NULL})

/* `method` is "AUTHENTICATE" in the client's proof, and empty in the server's. */
static void put_proof(struct builder *out, const struct exchange *exchange, const char *method)
{
    size_t start = out->size;
    put_string(out, USER ":" REALM ":");
    put_base64_lines(out, exchange->secret, PASSWORD_LINE);
    digest_since(out, start, false);
    PUT_WORDS(out, ":", exchange->nonce, ":", exchange->own_nonce);
    digest_since(out, start, true);
    PUT_WORDS(out, ":", exchange->nonce, ":", NONCE_COUNT, ":", exchange->own_nonce, ":auth:");
    size_t request = out->size;
    PUT_WORDS(out, method, ":" DIGEST_URI);
    digest_since(out, request, true);
    digest_since(out, start, true);
}

static int send_token(struct connection *connection, const char *name, struct bytes token,
                      struct response *response)
{
    struct builder request = {.start = NULL};
    put_byte(&request, SASL_TAG);
    put_sized_text(&request, name);
    put_big_endian(&request, token.size, sizeof(uint32_t));
    put_bytes(&request, token.start, token.size);
    int error = request.has_failed
                    ? error_explain(-ENOMEM, "out of memory")
                    : connection_ask(connection, built(&request), PATIENCE_MS, response);
    builder_free(&request);
    if (error == -EREMOTEIO)
        return error_explain(-EACCES, "%s refuses the secret: %s", connection_peer(connection),
                             remote_cause_of(built(&response->body)).text);
    return error;
}

static int read_challenge(const struct connection *connection, const char *challenge,
                          struct exchange *exchange)
{
    const char *nonce = strstr(challenge, "nonce=\"");
    if (!nonce || sscanf(nonce, "nonce=\"%256[^\"\\]", exchange->nonce) != 1)
        return error_explain(-EPROTO, "%s does not authenticate as Spark does",
                             connection_peer(connection));
    if (!strstr(challenge, "auth\"") && !strstr(challenge, "auth,"))
        return error_explain(
            -ENOTSUP,
            "%s insists on SASL's encryption (spark.network.sasl.serverAlwaysEncrypt), which "
            "blockfs lacks; use spark.ssl.rpc.enabled",
            connection_peer(connection));
    snprintf(exchange->own_nonce, sizeof exchange->own_nonce, "%08x%08x%08x%08x", arc4random(),
             arc4random(), arc4random(), arc4random());
    return 0;
}

static int answer(struct connection *connection, const char *name, const struct exchange *exchange,
                  struct response *response)
{
    struct builder token = {.start = NULL};
    PUT_WORDS(&token, "charset=utf-8,username=\"" USER "\",realm=\"" REALM "\",nonce=\"",
              exchange->nonce, "\",nc=" NONCE_COUNT ",cnonce=\"", exchange->own_nonce,
              "\",digest-uri=\"" DIGEST_URI "\",qop=auth,response=");
    put_proof(&token, exchange, "AUTHENTICATE");
    int error = token.has_failed
                    ? error_explain(-ENOTSUP, "cannot compute MD5, which spark.authenticate needs")
                    : send_token(connection, name, built(&token), response);
    token.size = 0;
    put_string(&token, "rspauth=");
    put_proof(&token, exchange, "");
    if (!error && (token.has_failed || !bytes_equal(built(&token), built(&response->body))))
        error = error_explain(-EACCES, "%s does not know the secret", connection_peer(connection));
    builder_free(&token);
    return error;
}

int sasl_authenticate(struct connection *connection, const char *name, struct bytes secret)
{
    struct exchange exchange = {.secret = secret};
    struct response response = {.id = 0};
    int error = send_token(connection, name, bytes_of(""), &response);
    if (!error)
        error = read_challenge(connection, builder_string(&response.body), &exchange);
    if (!error)
        error = answer(connection, name, &exchange, &response);
    builder_free(&response.body);
    return error;
}
