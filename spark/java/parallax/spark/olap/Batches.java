package parallax.spark.olap;

import java.io.Closeable;
import java.io.IOException;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/** The live rows of one piece of a table. Columns go by position, whatever their names are. */
interface Batches extends Closeable {
  /** Null at the end. The batch may be empty, and is valid until the next call. */
  ColumnarBatch next() throws IOException;
}
