package parallax.spark;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLHandshakeException;
import javax.net.ssl.TrustManagerFactory;

/** Requests to a server, over connections that all the tasks of a process share. */
final class Http {
  private static final Duration PATIENCE = Duration.ofMinutes(10);
  private static final long PAUSE_MILLISECONDS = 500;
  private static final int ATTEMPTS = 4;
  private static final Map<String, HttpClient> CLIENTS = new ConcurrentHashMap<>();

  private Http() {}

  /**
   * Gives a reply whose status is below 400, and waits while the server is overloaded. A request
   * that gets no answer may have been carried out, so it is sent again only if `isRepeatable`.
   */
  static HttpResponse<byte[]> send(Account account, String method, String path,
      Map<String, String> headers, String body, boolean isRepeatable) {
    HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(account.endpoint() + path))
                                      .method(method, HttpRequest.BodyPublishers.ofString(body))
                                      .timeout(PATIENCE);
    headers.forEach(request::header);
    HttpClient client = CLIENTS.computeIfAbsent(account.certificate(), Http::makeClient);
    Instant deadline = Instant.now().plus(PATIENCE);
    try {
      for (int failures = 0;; Thread.sleep(PAUSE_MILLISECONDS)) {
        try {
          var reply = client.send(request.build(), HttpResponse.BodyHandlers.ofByteArray());
          if (reply.statusCode() < 400)
            return reply;
          boolean isBusy = reply.statusCode() == 429 || reply.statusCode() == 449;
          if (!isBusy || Instant.now().isAfter(deadline))
            throw refusal(account, reply);
        } catch (SSLHandshakeException error) {
          throw new ParallaxException("%s is not trusted (%s): set spark.parallax.certificate to "
                  + "the file that the server names when it starts",
              account, error.getMessage());
        } catch (IOException error) {
          if (isRepeatable && ++failures < ATTEMPTS)
            continue;
          throw new ParallaxException("no answer from %s: %s", account, error);
        }
      }
    } catch (InterruptedException error) {
      // Spark stops a stream by interrupting it, and takes any other exception for a failure.
      throw Http.<RuntimeException>unchecked(error);
    }
  }

  /** Throws a checked exception through Spark's interfaces, which declare none. */
  @SuppressWarnings("unchecked")
  static <T extends Throwable> T unchecked(Throwable error) throws T {
    throw (T) error;
  }

  private static ParallaxException refusal(Account account, HttpResponse<byte[]> reply) {
    boolean isJson = reply.body().length > 0 && reply.body()[0] == '{';
    JsonNode message = isJson ? Json.parse(reply.body()).findValue("message") : null;
    return new ParallaxException("%s (status %d from %s)",
        message == null ? "the request failed" : message.asText(), reply.statusCode(), account);
  }

  private static HttpClient makeClient(String certificate) {
    HttpClient.Builder client = HttpClient.newBuilder()
                                    .version(HttpClient.Version.HTTP_1_1)
                                    .connectTimeout(Duration.ofSeconds(10));
    if (certificate.isEmpty())
      return client.build();
    try {
      var pem = new ByteArrayInputStream(certificate.getBytes(StandardCharsets.UTF_8));
      KeyStore trusted = KeyStore.getInstance(KeyStore.getDefaultType());
      trusted.load(null, null);
      trusted.setCertificateEntry(
          "server", CertificateFactory.getInstance("X.509").generateCertificate(pem));
      var trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
      trust.init(trusted);
      SSLContext tls = SSLContext.getInstance("TLS");
      tls.init(null, trust.getTrustManagers(), null);
      return client.sslContext(tls).build();
    } catch (GeneralSecurityException | IOException error) {
      throw new ParallaxException("spark.parallax.certificate is not a certificate: %s", error);
    }
  }
}
