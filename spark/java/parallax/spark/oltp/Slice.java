package parallax.spark.oltp;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Iterator;
import org.apache.spark.sql.connector.read.InputPartition;

/** The documents that one task reads. */
interface Slice extends InputPartition {
  Iterator<JsonNode> read();
}
