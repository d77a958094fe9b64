package parallax.spark.oltp;

import java.io.Serializable;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.ZoneOffset;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.sql.internal.SQLConf;
import parallax.spark.Options;

/** How documents count dates and times: as Spark does, in days and microseconds, or not. */
record Times(boolean areMilliseconds, ZoneId zone) implements Serializable {
  static Times of(Options options) {
    boolean isSpark2 = options.text("write.upsertEnabled").isPresent();
    String mode = options.choice("serialization.dateTimeConversionMode",
        isSpark2 ? "AlwaysEpochMilliseconds" : "Default", "Default", "AlwaysEpochMilliseconds",
        "AlwaysEpochMillisecondsWithSystemDefaultTimezone");
    ZoneId session = DateTimeUtils.getZoneId(SQLConf.get().sessionLocalTimeZone());
    return new Times(!mode.equals("Default"), mode.endsWith("Timezone") ? session : ZoneOffset.UTC);
  }

  long fromDays(int days) {
    if (!areMilliseconds)
      return days;
    return LocalDate.ofEpochDay(days).atStartOfDay(zone).toInstant().toEpochMilli();
  }

  int toDays(long number) {
    return Math.toIntExact(areMilliseconds
            ? LocalDate.ofInstant(Instant.ofEpochMilli(number), zone).toEpochDay()
            : number);
  }

  long fromMicroseconds(long time) {
    return areMilliseconds ? Math.floorDiv(time, 1000) : time;
  }

  long toMicroseconds(long number) {
    return areMilliseconds ? Math.multiplyExact(number, 1000) : number;
  }
}
