package parallax.spark.olap;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.Closeable;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.parquet.HadoopReadOptions;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.hadoop.util.HadoopInputFile;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.paths.SparkPath;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.datasources.PartitionedFile;
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat;
import org.apache.spark.sql.sources.Filter;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.apache.spark.util.SerializableConfiguration;
import org.roaringbitmap.buffer.ImmutableRoaringBitmap;
import org.slf4j.LoggerFactory;
import scala.Function1;
import scala.collection.Iterator;
import scala.jdk.javaapi.CollectionConverters;

/**
 * Reads pieces with Spark's own vectorised Parquet reader. If `isNumbered`, that adds a column of
 * row numbers. `settings` is null for a local folder, since they are slow to broadcast.
 */
record LakeFiles(String folder, Broadcast<SerializableConfiguration> settings, boolean isNumbered,
    Function1<PartitionedFile, Iterator<InternalRow>> reader) implements Serializable {
  private static final Configuration LOCAL = new Configuration();
  private static final Duration RETRY_AFTER = Duration.ofMinutes(5);
  // By folder, since an object store that cannot be reached is slow to say so.
  private static final Map<String, Instant> FAILURES = new ConcurrentHashMap<>();

  /** Nothing if the session has turned that reader off, or a column has the name it reserves. */
  static Optional<LakeFiles> of(
      SparkSession session, String folder, StructType columns, Filter[] filters, boolean hasDead) {
    ParquetFileFormat parquet = new ParquetFileFormat();
    String numbers = ParquetFileFormat.ROW_INDEX_TEMPORARY_COLUMN_NAME();
    if (columns.getFieldIndex(numbers).isDefined())
      return Optional.empty();
    StructType read = hasDead ? columns.add(numbers, DataTypes.LongType) : columns;
    if (!parquet.supportBatch(session, read))
      return Optional.empty();
    Configuration hadoop = session.sessionState().newHadoopConf();
    hadoop.setBoolean("parquet.page.verify-checksum.enabled", true);
    var reader = parquet.buildReaderWithPartitionValues(session, read, new StructType(), read,
        CollectionConverters.asScala(List.of(filters)).toList(),
        new scala.collection.immutable.Map.Map1<>("returning_batch", "true"), hadoop);
    var settings = folder.startsWith("file:")
        ? null
        : SerializableConfiguration.broadcast(session.sparkContext(), hadoop);
    return Optional.of(new LakeFiles(folder, settings, hasDead, reader));
  }

  private Configuration hadoop() {
    return settings == null ? LOCAL : settings.value().value();
  }

  boolean has(JsonNode piece) {
    if (!piece.has("file"))
      return false;
    if (FAILURES.getOrDefault(folder, Instant.MIN).isAfter(Instant.now()))
      return false;
    try {
      Path path = pathOf(piece);
      var files = path.getFileSystem(hadoop());
      try (var file = files.open(path)) {
        return file.read(piece.get("bytes").asLong() - 1, new byte[1], 0, 1) == 1;
      }
    } catch (FileNotFoundException absent) {
      return false;
    } catch (IOException | RuntimeException | LinkageError error) {
      LoggerFactory.getLogger(LakeFiles.class)
          .warn("Reading {} through the server: {}", folder, error.toString());
      FAILURES.put(folder, Instant.now().plus(RETRY_AFTER));
      return false;
    }
  }

  Batches open(JsonNode piece) throws IOException {
    Iterator<?> batches = reader.apply(bytesOf(piece));
    RowSelector selector = new RowSelector(piece.has("dead")
            ? new ImmutableRoaringBitmap(ByteBuffer.wrap(piece.get("dead").binaryValue()))
            : null);
    return new Batches() {
      @Override
      public ColumnarBatch next() {
        ColumnarBatch batch = batches.hasNext() ? (ColumnarBatch) batches.next() : null;
        return batch != null && isNumbered ? selector.select(batch) : batch;
      }

      @Override
      public void close() throws IOException {
        if (batches instanceof Closeable file)
          file.close();
      }
    };
  }

  private Path pathOf(JsonNode piece) {
    return new Path(folder + "/" + piece.get("file").asText());
  }

  // The server counts in rows, and Spark's reader in bytes.
  private PartitionedFile bytesOf(JsonNode piece) throws IOException {
    long size = piece.get("bytes").asLong();
    long start = 0;
    long end = size;
    if (!piece.get("isWhole").asBoolean()) {
      var input = HadoopInputFile.fromPath(pathOf(piece), hadoop());
      var options = HadoopReadOptions.builder(hadoop()).build();
      try (ParquetFileReader file = ParquetFileReader.open(input, options)) {
        for (BlockMetaData group : file.getRowGroups()) {
          if (group.getRowIndexOffset() == piece.get("from").asLong())
            start = group.getStartingPos();
          if (group.getRowIndexOffset() == piece.get("to").asLong())
            end = group.getStartingPos();
        }
      }
    }
    return new PartitionedFile(InternalRow.empty(), SparkPath.fromPath(pathOf(piece)), start,
        end - start, new String[0], 0, size, scala.collection.immutable.Map$.MODULE$.empty());
  }
}
