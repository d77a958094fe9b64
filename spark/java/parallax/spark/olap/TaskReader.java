package parallax.spark.olap;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.Iterator;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.metric.CustomTaskMetric;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/** Reads each piece of a task from its file if this executor can, and otherwise from the server. */
final class TaskReader implements PartitionReader<ColumnarBatch> {
  /** `files` is null if they are not to be tried. */
  record Factory(LakeFiles files, ServerRows server) implements PartitionReaderFactory {
    @Override
    public boolean supportColumnarReads(InputPartition task) {
      return true;
    }

    @Override
    public PartitionReader<ColumnarBatch> createColumnarReader(InputPartition task) {
      return new TaskReader(this, ((OlapScan.Task) task).pieces().iterator());
    }

    @Override
    public PartitionReader<InternalRow> createReader(InputPartition task) {
      throw new UnsupportedOperationException("cosmos.olap reads only columns");
    }
  }

  private final Factory sources;
  private final Iterator<JsonNode> pieces;
  private Batches piece;
  private ColumnarBatch batch;
  private long fromFiles;
  private long fromServer;

  private TaskReader(Factory sources, Iterator<JsonNode> pieces) {
    this.sources = sources;
    this.pieces = pieces;
  }

  @Override
  public boolean next() throws IOException {
    while (piece != null || pieces.hasNext()) {
      if (piece == null)
        piece = open(pieces.next());
      batch = piece.next();
      if (batch == null) {
        close();
      } else if (batch.numRows() > 0) {
        return true;
      }
    }
    return false;
  }

  private Batches open(JsonNode next) throws IOException {
    if (sources.files() != null && sources.files().has(next)) {
      fromFiles++;
      return sources.files().open(next);
    }
    fromServer++;
    return sources.server().open(next);
  }

  @Override
  public ColumnarBatch get() {
    return batch;
  }

  @Override
  public CustomTaskMetric[] currentMetricsValues() {
    return new CustomTaskMetric[] {new Metrics.Count(Metrics.FromFiles.NAME, fromFiles),
        new Metrics.Count(Metrics.FromServer.NAME, fromServer)};
  }

  @Override
  public void close() throws IOException {
    if (piece != null)
      piece.close();
    piece = null;
  }
}
