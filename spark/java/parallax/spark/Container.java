package parallax.spark;

import java.io.Serializable;
import java.net.URLEncoder;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Base64;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** A container, and the requests of Cosmos DB's protocol that reach its documents. */
public record Container(Account account, String database, String name) implements Serializable {
  public static final DateTimeFormatter HTTP_DATE =
      DateTimeFormatter.ofPattern("EEE, dd MMM yyyy HH:mm:ss 'GMT'", Locale.US)
          .withZone(ZoneOffset.UTC);

  public static Container of(Options options) {
    Connection connection = Connection.of(options);
    return new Container(
        connection.account(), connection.database(), options.required("container"));
  }

  /** `feed` is a kind of resource in the container, such as "docs", or empty for the container. */
  public HttpResponse<byte[]> send(
      String method, String feed, Map<String, String> headers, String body, boolean isRepeatable) {
    String date = HTTP_DATE.format(Instant.now());
    String signed =
        String.join("\n", method.toLowerCase(Locale.ROOT), feed.isEmpty() ? "colls" : feed,
            "dbs/" + database + "/colls/" + name, date.toLowerCase(Locale.ROOT), "", "");
    Map<String, String> all = new HashMap<>(headers);
    all.put("x-ms-date", date);
    all.put("authorization",
        URLEncoder.encode("type=master&ver=1.0&sig=" + sign(signed), StandardCharsets.UTF_8));
    String path = Account.path("dbs", database, "colls", name, feed);
    return Http.send(account, method, path, all, body, isRepeatable);
  }

  public HttpResponse<byte[]> get(String feed, Map<String, String> headers) {
    return send("GET", feed, headers, "", true);
  }

  /** Partition key ranges are numbered from 0, and never split. */
  public int countRanges() {
    return Json.parse(get("pkranges", Map.of()).body()).get("PartitionKeyRanges").size();
  }

  private String sign(String text) {
    try {
      Mac mac = Mac.getInstance("HmacSHA256");
      mac.init(new SecretKeySpec(Base64.getDecoder().decode(account.key()), mac.getAlgorithm()));
      return Base64.getEncoder().encodeToString(mac.doFinal(text.getBytes(StandardCharsets.UTF_8)));
    } catch (GeneralSecurityException error) {
      throw new IllegalStateException(error);
    }
  }

  @Override
  public String toString() {
    return database + "/" + name;
  }
}
