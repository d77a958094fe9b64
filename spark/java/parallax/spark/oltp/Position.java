package parallax.spark.oltp;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.Optional;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.connector.read.streaming.Offset;
import org.apache.spark.sql.execution.streaming.checkpointing.CheckpointFileManager;
import parallax.spark.Json;
import parallax.spark.ParallaxException;

/** A place in a container's change feed: the last LSN read from each range. Immutable. */
final class Position extends Offset {
  final String rid;
  final long[] lsns;

  Position(String rid, long[] lsns) {
    this.rid = rid;
    this.lsns = lsns;
  }

  static Position parse(String text) {
    JsonNode json = text.startsWith("{") ? Json.parse(text) : Json.object();
    if (!json.has("lsns")) {
      throw new ParallaxException("the checkpoint is not one of Parallax's: choose another folder");
    }
    return new Position(json.path("container").asText(),
        json.get("lsns").valueStream().mapToLong(JsonNode::asLong).toArray());
  }

  @Override
  public String json() {
    return Json.object().put("container", rid).set("lsns", Json.of(lsns)).toString();
  }

  static Optional<Position> load(Path file) {
    CheckpointFileManager files = filesAt(file);
    if (!files.exists(file))
      return Optional.empty();
    try (var input = files.open(file)) {
      return Optional.of(parse(new String(input.readAllBytes(), StandardCharsets.UTF_8)));
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  /** Replaces the file in one step. */
  void save(Path file) {
    CheckpointFileManager files = filesAt(file);
    files.mkdirs(file.getParent());
    var output = files.createAtomic(file, true);
    try {
      output.write(json().getBytes(StandardCharsets.UTF_8));
      output.close();
    } catch (IOException error) {
      output.cancel();
      throw new UncheckedIOException(error);
    }
  }

  private static CheckpointFileManager filesAt(Path file) {
    return CheckpointFileManager.create(file, SparkSession.active().sessionState().newHadoopConf());
  }
}
