package parallax.spark.oltp;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Collections;
import java.util.Iterator;
import java.util.NoSuchElementException;

/** Documents that come a page at a time, as they are needed. */
abstract class Pages implements Iterator<JsonNode> {
  private Iterator<JsonNode> page = Collections.emptyIterator();

  /** Null after the last. A page may be empty. */
  abstract Iterator<JsonNode> nextPage();

  @Override
  public final boolean hasNext() {
    while (!page.hasNext()) {
      Iterator<JsonNode> next = nextPage();
      if (next == null)
        return false;
      page = next;
    }
    return true;
  }

  @Override
  public final JsonNode next() {
    if (!hasNext())
      throw new NoSuchElementException();
    return page.next();
  }
}
