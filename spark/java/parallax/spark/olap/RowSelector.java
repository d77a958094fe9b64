package parallax.spark.olap;

import java.util.Arrays;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarArray;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.apache.spark.sql.vectorized.ColumnarMap;
import org.apache.spark.unsafe.types.UTF8String;
import org.roaringbitmap.PeekableIntIterator;
import org.roaringbitmap.buffer.ImmutableRoaringBitmap;

/** Hides the dead rows of one file, and the last column, which numbers them. It copies no value. */
final class RowSelector {
  private final PeekableIntIterator dead;
  private int[] live = {};

  /** `dead` may be null. */
  RowSelector(ImmutableRoaringBitmap dead) {
    this.dead = (dead == null ? ImmutableRoaringBitmap.bitmapOf() : dead).getIntIterator();
  }

  /** Requires batches in the file's order. */
  ColumnarBatch select(ColumnarBatch batch) {
    ColumnVector[] columns = new ColumnVector[batch.numCols() - 1];
    int count = findLive(batch.column(columns.length), batch.numRows());
    Arrays.setAll(columns,
        i -> count == batch.numRows() ? batch.column(i) : new Selected(batch.column(i), live));
    return new ColumnarBatch(columns, count);
  }

  private int findLive(ColumnVector numbers, int rows) {
    if (rows == 0)
      return 0;
    dead.advanceIfNeeded((int) numbers.getLong(0));
    if (!dead.hasNext() || dead.peekNext() > numbers.getLong(rows - 1))
      return rows;
    if (live.length < rows)
      live = new int[rows];
    int count = 0;
    for (int row = 0; row < rows; row++) {
      int number = (int) numbers.getLong(row);
      if (dead.hasNext() && dead.peekNext() < number)
        dead.advanceIfNeeded(number);
      if (dead.hasNext() && dead.peekNext() == number) {
        dead.next();
      } else {
        live[count++] = row;
      }
    }
    return count;
  }

  private static final class Selected extends ColumnVector {
    private final ColumnVector all;
    private final int[] rows;
    private final ColumnVector[] members;

    Selected(ColumnVector all, int[] rows) {
      super(all.dataType());
      this.all = all;
      this.rows = rows;
      members = new ColumnVector[type instanceof StructType struct ? struct.size() : 0];
      Arrays.setAll(members, i -> new Selected(all.getChild(i), rows));
    }

    @Override
    public void close() {} // The file's reader owns the values.
    @Override
    public boolean hasNull() {
      return all.hasNull();
    }
    @Override
    public int numNulls() {
      return all.numNulls();
    }
    @Override
    public ColumnVector getChild(int index) {
      return members[index];
    }
    @Override
    public boolean isNullAt(int row) {
      return all.isNullAt(rows[row]);
    }
    @Override
    public boolean getBoolean(int row) {
      return all.getBoolean(rows[row]);
    }
    @Override
    public byte getByte(int row) {
      return all.getByte(rows[row]);
    }
    @Override
    public short getShort(int row) {
      return all.getShort(rows[row]);
    }
    @Override
    public int getInt(int row) {
      return all.getInt(rows[row]);
    }
    @Override
    public long getLong(int row) {
      return all.getLong(rows[row]);
    }
    @Override
    public float getFloat(int row) {
      return all.getFloat(rows[row]);
    }
    @Override
    public double getDouble(int row) {
      return all.getDouble(rows[row]);
    }
    @Override
    public UTF8String getUTF8String(int row) {
      return all.getUTF8String(rows[row]);
    }
    @Override
    public byte[] getBinary(int row) {
      return all.getBinary(rows[row]);
    }
    @Override
    public ColumnarArray getArray(int row) {
      return all.getArray(rows[row]);
    }
    @Override
    public ColumnarMap getMap(int row) {
      return all.getMap(rows[row]);
    }
    @Override
    public Decimal getDecimal(int row, int precision, int scale) {
      return all.getDecimal(rows[row], precision, scale);
    }
  }
}
