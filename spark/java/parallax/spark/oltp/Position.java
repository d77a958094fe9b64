package parallax.spark.oltp;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Optional;
import java.util.OptionalLong;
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

  /** True if Spark's checkpoint has finished a batch that ends here for the source in `folder`. */
  boolean isLastCommitOf(Path folder) {
    Path checkpoint = folder.getParent().getParent();
    OptionalLong batch = Arrays.stream(filesAt(folder).list(new Path(checkpoint, "commits")))
                             .map(file -> file.getPath().getName())
                             .filter(name -> name.matches("[0-9]+"))
                             .mapToLong(Long::parseLong)
                             .max();
    if (batch.isEmpty())
      return false;
    // After a version and the batch's settings, there is a line for each source.
    return read(new Path(checkpoint, "offsets/" + batch.getAsLong()))
        .flatMap(text -> text.lines().skip(2 + Long.parseLong(folder.getName())).findFirst())
        .equals(Optional.of(json()));
  }

  static Optional<Position> load(Path file) {
    return read(file).map(Position::parse);
  }

  private static Optional<String> read(Path file) {
    CheckpointFileManager files = filesAt(file);
    if (!files.exists(file))
      return Optional.empty();
    try (var input = files.open(file)) {
      return Optional.of(new String(input.readAllBytes(), StandardCharsets.UTF_8));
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
