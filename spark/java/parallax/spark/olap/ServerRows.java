package parallax.spark.olap;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.Serializable;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowStreamReader;
import org.apache.spark.sql.util.ArrowUtils;
import org.apache.spark.sql.vectorized.ArrowColumnVector;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import parallax.spark.Account;

/** Reads pieces from the server, a page of Arrow at a time, so that a slow task ties up nothing. */
record ServerRows(Account account, ObjectNode scan) implements Serializable {
  Batches open(JsonNode piece) {
    ObjectNode request = scan.deepCopy();
    ObjectNode rest = request.putObject("piece");
    rest.setAll((ObjectNode) piece);
    rest.remove("dead");
    return new Batches() {
      private ArrowStreamReader page;

      @Override
      public ColumnarBatch next() throws IOException {
        close();
        if (rest.get("from").asLong() >= rest.get("to").asLong())
          return null;
        byte[] bytes = account.call("POST", request, "spark", "rows");
        page = new ArrowStreamReader(new ByteArrayInputStream(bytes), ArrowUtils.rootAllocator());
        page.loadNextBatch();
        VectorSchemaRoot rows = page.getVectorSchemaRoot();
        rest.put("from", Long.parseLong(rows.getSchema().getCustomMetadata().get("next")));
        return new ColumnarBatch(rows.getFieldVectors()
                                     .stream()
                                     .map(ArrowColumnVector::new)
                                     .toArray(ColumnVector[] ::new),
            rows.getRowCount());
      }

      @Override
      public void close() throws IOException {
        if (page != null)
          page.close();
        page = null;
      }
    };
  }
}
