package parallax.spark;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.io.Serializable;
import java.net.URLEncoder;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * A server and its key. The certificate is PEM text, so that executors need no copy of the file.
 */
public record Account(String endpoint, String key, String certificate) implements Serializable {
  static Account of(String endpoint, String key, Optional<String> certificateFile) {
    if (!endpoint.matches("https?://[\\w.:\\[\\]-]+/?")) {
      throw new ParallaxException("the account's endpoint must be like http://127.0.0.1:8081/");
    }
    if (!key.matches("([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}[A-Za-z0-9+/=]=)?")) {
      throw new ParallaxException("the account's key must be base64, as the server prints it");
    }
    try {
      String pem =
          certificateFile.isEmpty() ? "" : Files.readString(Path.of(certificateFile.get()));
      return new Account(endpoint.replaceFirst("/$", ""), key, pem);
    } catch (IOException error) {
      throw new ParallaxException("cannot read spark.parallax.certificate: %s", error);
    }
  }

  /** Calls the route with these steps under /api. It must be one that is safe to repeat. */
  public byte[] call(String method, JsonNode body, String... steps) {
    Map<String, String> headers = Map.of("Authorization", "Bearer " + key);
    String text = body == null ? "" : body.toString();
    HttpResponse<byte[]> reply = Http.send(this, method, "/api" + path(steps), headers, text, true);
    return reply.body();
  }

  static String path(String... steps) {
    return Arrays.stream(steps)
        .map(step -> "/" + URLEncoder.encode(step, StandardCharsets.UTF_8).replace("+", "%20"))
        .collect(Collectors.joining());
  }

  @Override
  public String toString() {
    return endpoint;
  }
}
