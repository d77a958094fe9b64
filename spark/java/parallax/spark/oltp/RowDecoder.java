package parallax.spark.oltp;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.time.ZoneOffset;
import java.util.Iterator;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.util.ArrayBasedMapData;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.sql.catalyst.util.GenericArrayData;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.types.*;
import org.apache.spark.unsafe.types.UTF8String;
import parallax.spark.Options;
import parallax.spark.ParallaxException;
import scala.Option;

/**
 * Turns documents into rows. A value that its column cannot hold is null, or if strict an error.
 */
record RowDecoder(StructType schema, Times times, boolean isStrict)
    implements PartitionReaderFactory {
  static final String RAW_BODY = "_rawBody";

  static RowDecoder of(Options options, StructType schema) {
    String mode = options.choice("read.schemaConversionMode", "Relaxed", "Relaxed", "Strict");
    return new RowDecoder(schema, Times.of(options), mode.equals("Strict"));
  }

  static JsonNode requireObject(JsonNode row) {
    if (row.isObject())
      return row;
    throw new ParallaxException("the query must give objects, and not %s", abbreviate(row));
  }

  private static String abbreviate(JsonNode value) {
    return StringUtils.abbreviate(value.toString(), 80);
  }

  @Override
  public PartitionReader<InternalRow> createReader(InputPartition slice) {
    Iterator<JsonNode> documents = ((Slice) slice).read();
    Option<Object> rawBody = schema.getFieldIndex(RAW_BODY);
    return new PartitionReader<>() {
      private InternalRow row;

      @Override
      public boolean next() {
        if (!documents.hasNext())
          return false;
        JsonNode document = requireObject(documents.next());
        row = toRow(document, schema);
        if (rawBody.isDefined() && !document.has(RAW_BODY)) {
          row.update((Integer) rawBody.get(), UTF8String.fromString(document.toString()));
        }
        return true;
      }

      @Override
      public InternalRow get() {
        return row;
      }

      @Override
      public void close() {}
    };
  }

  private InternalRow toRow(JsonNode object, StructType type) {
    Object[] values = new Object[type.size()];
    for (int i = 0; i < values.length; i++) {
      StructField field = type.apply(i);
      values[i] = decode(object.path(field.name()), field.dataType(), field.name());
    }
    return new GenericInternalRow(values);
  }

  private Object decode(JsonNode value, DataType type, String name) {
    if (value.isMissingNode() || value.isNull())
      return null;
    Object decoded;
    try {
      decoded = value.isContainerNode() ? fromContainer(value, type, name)
          : value.isNumber()            ? fromNumber(value, type)
                                        : fromScalar(value, type);
    } catch (ArithmeticException | IOException inexact) {
      decoded = null;
    }
    if (decoded == null && type instanceof StringType)
      return UTF8String.fromString(value.toString());
    if (decoded != null || !isStrict)
      return decoded;
    throw new ParallaxException(
        "the value %s of '%s' is not of type %s", abbreviate(value), name, type.simpleString());
  }

  private Object fromContainer(JsonNode value, DataType type, String name) {
    if (type instanceof StructType struct && value.isObject())
      return toRow(value, struct);
    if (type instanceof ArrayType array && value.isArray()) {
      return decodeAll(value, array.elementType(), name);
    }
    if (type instanceof MapType map && map.keyType() instanceof StringType && value.isObject()) {
      Object[] keys =
          value.propertyStream().map(each -> UTF8String.fromString(each.getKey())).toArray();
      return new ArrayBasedMapData(
          new GenericArrayData(keys), decodeAll(value, map.valueType(), name));
    }
    return null;
  }

  private GenericArrayData decodeAll(JsonNode values, DataType type, String name) {
    return new GenericArrayData(
        values.valueStream().map(each -> decode(each, type, name)).toArray());
  }

  private Object fromNumber(JsonNode value, DataType type) {
    if (type instanceof LongType)
      return exactLong(value);
    if (type instanceof DoubleType)
      return value.doubleValue();
    if (type instanceof FloatType)
      return value.floatValue();
    if (type instanceof IntegerType)
      return value.decimalValue().intValueExact();
    if (type instanceof ShortType)
      return value.decimalValue().shortValueExact();
    if (type instanceof ByteType)
      return value.decimalValue().byteValueExact();
    if (type instanceof DateType)
      return times.toDays(exactLong(value));
    if (type instanceof TimestampType || type instanceof TimestampNTZType) {
      return times.toMicroseconds(exactLong(value));
    }
    if (type instanceof DecimalType wanted) {
      Decimal number = Decimal.apply(value.decimalValue());
      return number.changePrecision(wanted.precision(), wanted.scale()) ? number : null;
    }
    return null;
  }

  private static long exactLong(JsonNode number) {
    return number.isInt() || number.isLong() ? number.longValue()
                                             : number.decimalValue().longValueExact();
  }

  private Object fromScalar(JsonNode value, DataType type) throws IOException {
    if (value.isBoolean())
      return type instanceof BooleanType ? value.booleanValue() : null;
    if (type instanceof BinaryType)
      return value.binaryValue();
    UTF8String text = UTF8String.fromString(value.textValue());
    Option<Object> time = Option.empty();
    if (type instanceof DateType)
      time = DateTimeUtils.stringToDate(text);
    if (type instanceof TimestampType)
      time = DateTimeUtils.stringToTimestamp(text, times.zone());
    if (type instanceof TimestampNTZType)
      time = DateTimeUtils.stringToTimestamp(text, ZoneOffset.UTC);
    if (time.isDefined())
      return time.get();
    return type instanceof StringType ? text : null;
  }
}
