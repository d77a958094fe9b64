package parallax.spark.oltp;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.*;
import java.io.Serializable;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.catalyst.util.MapData;
import org.apache.spark.sql.types.*;
import org.apache.spark.unsafe.types.VariantVal;
import parallax.spark.Json;
import parallax.spark.Options;
import parallax.spark.ParallaxException;

/** Turns rows into documents. One with a `_rawBody` is that text, with only its `_etag` added. */
record RowEncoder(StructType schema, Times times, Inclusion inclusion) implements Serializable {
  /** Each leaves out the properties that the one before does, and more. */
  enum Inclusion { Always, NonNull, NonEmpty, NonDefault }

  static RowEncoder of(Options options, StructType schema) {
    requireEncodable(schema, "");
    return new RowEncoder(
        schema, Times.of(options), options.choice("serialization.inclusionMode", Inclusion.Always));
  }

  private static void requireEncodable(DataType type, String name) {
    if (type instanceof StructType struct) {
      if (Stream.of(struct.fieldNames()).distinct().count() < struct.size()) {
        throw new ParallaxException("two columns have the same name, in %s", struct.simpleString());
      }
      for (StructField field : struct.fields()) requireEncodable(field.dataType(), field.name());
    } else if (type instanceof ArrayType array) {
      requireEncodable(array.elementType(), name);
    } else if (type instanceof MapType map
        && (map.keyType() instanceof StringType || map.keyType() instanceof IntegralType)) {
      requireEncodable(map.valueType(), name);
    } else if (!(type instanceof NumericType || type instanceof StringType || isTime(type)
                   || type instanceof BooleanType || type instanceof BinaryType
                   || type instanceof DateType || type instanceof NullType
                   || type instanceof VariantType)) {
      throw new ParallaxException(
          "writing '%s', of type %s, is not supported: cast it", name, type.simpleString());
    }
  }

  private static boolean isTime(DataType type) {
    return type instanceof TimestampType || type instanceof TimestampNTZType;
  }

  ObjectNode encode(InternalRow row) {
    ObjectNode document = toObject(row, schema);
    if (!document.has(RowDecoder.RAW_BODY))
      return document;
    if (Json.parse(document.get(RowDecoder.RAW_BODY).asText()) instanceof ObjectNode raw) {
      return document.has("_etag") ? raw.set("_etag", document.get("_etag")) : raw;
    }
    throw new ParallaxException("the column _rawBody must hold the text of a JSON object");
  }

  private ObjectNode toObject(InternalRow row, StructType type) {
    ObjectNode object = Json.object();
    for (int i = 0; i < type.size(); i++) {
      StructField field = type.apply(i);
      Object value = row.isNullAt(i) ? null : row.get(i, field.dataType());
      JsonNode encoded = toJson(value, field.dataType(), field.name());
      if (isIncluded(encoded))
        object.set(field.name(), encoded);
    }
    return object;
  }

  private boolean isIncluded(JsonNode value) {
    Inclusion leftOutFrom = null;
    if (value.isNull()) {
      leftOutFrom = Inclusion.NonNull;
    } else if (value.isContainerNode() ? value.isEmpty() : "".equals(value.textValue())) {
      leftOutFrom = Inclusion.NonEmpty;
    } else if (value.isNumber() ? value.doubleValue() == 0 : value == BooleanNode.FALSE) {
      leftOutFrom = Inclusion.NonDefault;
    }
    return leftOutFrom == null || inclusion.compareTo(leftOutFrom) < 0;
  }

  private JsonNode toJson(Object value, DataType type, String name) {
    if (value == null)
      return NullNode.instance;
    if (type instanceof StructType struct)
      return toObject((InternalRow) value, struct);
    if (type instanceof ArrayType array)
      return toArray((ArrayData) value, array.elementType(), name);
    if (type instanceof MapType map) {
      ArrayNode keys = toArray(((MapData) value).keyArray(), map.keyType(), name);
      ArrayNode values = toArray(((MapData) value).valueArray(), map.valueType(), name);
      ObjectNode object = Json.object();
      for (int i = 0; i < keys.size(); i++) object.set(keys.get(i).asText(), values.get(i));
      return object;
    }
    if (type instanceof DateType)
      return LongNode.valueOf(times.fromDays((Integer) value));
    if (isTime(type))
      return LongNode.valueOf(times.fromMicroseconds((Long) value));
    if (value instanceof Decimal number)
      return DecimalNode.valueOf(number.toJavaBigDecimal());
    if (value instanceof Number number)
      return toNumber(number, name);
    if (value instanceof Boolean flag)
      return BooleanNode.valueOf(flag);
    if (value instanceof byte[] bytes)
      return BinaryNode.valueOf(bytes);
    if (value instanceof VariantVal variant)
      return Json.parse(variant.toJson(times.zone()));
    return TextNode.valueOf(value.toString());
  }

  private ArrayNode toArray(ArrayData values, DataType type, String name) {
    ArrayNode array = Json.array();
    for (int i = 0; i < values.numElements(); i++) {
      array.add(toJson(values.isNullAt(i) ? null : values.get(i, type), type, name));
    }
    return array;
  }

  private static JsonNode toNumber(Number number, String name) {
    if (!Double.isFinite(number.doubleValue())) {
      throw new ParallaxException("'%s' is %s, which JSON cannot hold", name, number);
    }
    if (number instanceof Double wide)
      return DoubleNode.valueOf(wide);
    if (number instanceof Float narrow)
      return FloatNode.valueOf(narrow);
    return LongNode.valueOf(number.longValue());
  }
}
