// What is coloured and offered. The server has the last word on what is valid.

export function words(text: string): string[] {
  return text.trim().split(/\s+/);
}

export interface Vocabulary {
  keywords: string[];
  functions: string[];
  types: string[];
}

export const sqlWords: Vocabulary = {
  keywords: words(`
  ALL ALTER AND ANY APPLY AS ASC BEGIN BETWEEN BREAK BULK BY CASE CATCH COLLATE COMMIT CONTINUE
  CREATE CREDENTIAL CROSS CUBE CURRENT CURRENT_DATE CURRENT_TIMESTAMP DATABASE DECLARE DEFAULT
  DELETE DENY DESC DISTINCT DROP ELSE END ESCAPE EXCEPT EXEC EXISTS EXPLAIN EXTERNAL FETCH
  FOLLOWING FOR FROM FULL GENERATE_SERIES GO GRANT GROUP HAVING IF IN INNER INSERT INTERSECT
  INTO IS JOIN LEFT LIKE LOGIN NEXT NOT NULL OFFSET ON ONLY OPENJSON OPENROWSET OR ORDER OUTER
  OVER PARTITION PERCENT PIVOT PRECEDING PRINT RETURN REVOKE RIGHT ROLLBACK ROLLUP ROWS SCHEMA
  SELECT SET STRING_SPLIT TABLE THEN THROW TIES TO TOP TRY UNBOUNDED UNION UNPIVOT UPDATE USE
  VALUES VIEW WAITFOR WHEN WHERE WHILE WITH WITHIN`),
  functions: words(`
  ABS ACOS APPROX_COUNT_DISTINCT ASCII ASIN ATAN ATN2 AVG BINARY_CHECKSUM BIT_COUNT CAST CEILING
  CHAR CHARINDEX CHECKSUM CHOOSE COALESCE CONCAT CONCAT_WS CONVERT COS COT COUNT COUNT_BIG
  CUME_DIST CURRENT_TIMEZONE CURRENT_TIMEZONE_ID DATALENGTH DATEADD DATEDIFF DATEDIFF_BIG
  DATEFROMPARTS DATENAME DATEPART DATETIME2FROMPARTS DATETIMEFROMPARTS DATETIMEOFFSETFROMPARTS
  DATETRUNC DATE_BUCKET DAY DEGREES DENSE_RANK DIFFERENCE EOMONTH EXP FIRST_VALUE FLOOR FORMAT
  GETDATE GETUTCDATE GET_BIT GREATEST GROUPING HASHBYTES IIF ISDATE ISJSON ISNULL ISNUMERIC
  JSON_ARRAY JSON_MODIFY JSON_OBJECT JSON_PATH_EXISTS JSON_QUERY JSON_VALUE LAG LAST_VALUE LEAD
  LEAST LEFT_SHIFT LEN LOG LOG10 LOWER LTRIM MAX MIN MONTH NCHAR NEWID NTILE NULLIF PARSE
  PARSENAME PATINDEX PERCENTILE_CONT PERCENTILE_DISC PERCENT_RANK PI POWER QUOTENAME RADIANS
  RAND RANK REPLACE REPLICATE REVERSE RIGHT_SHIFT ROUND ROW_NUMBER RTRIM SET_BIT SIGN SIN
  SMALLDATETIMEFROMPARTS SOUNDEX SPACE SQL_VARIANT_PROPERTY SQRT SQUARE STDEV STDEVP STR
  STRING_AGG STRING_ESCAPE STUFF SUBSTRING SUM SWITCHOFFSET SYSDATETIME SYSDATETIMEOFFSET
  SYSUTCDATETIME TAN TIMEFROMPARTS TODATETIMEOFFSET TRANSLATE TRIM TRY_CAST TRY_CONVERT
  TRY_PARSE UNICODE UPPER VAR VARP YEAR`),
  types: words(`
  bigint binary bit char date datetime datetime2 datetimeoffset decimal float int money nchar
  numeric nvarchar real smallint time tinyint uniqueidentifier varbinary varchar`),
};

export const noSqlWords: Vocabulary = {
  keywords: words(`
  AND ARRAY AS ASC BETWEEN BY DESC DISTINCT ESCAPE EXISTS false FROM GROUP IN JOIN LIKE LIMIT
  NOT null OFFSET OR ORDER RANK SELECT TOP true undefined VALUE WHERE`),
  functions: words(`
  ABS ACOS AGO ARRAY_AVG ARRAY_CONCAT ARRAY_CONTAINS ARRAY_CONTAINS_ALL ARRAY_CONTAINS_ANY
  ARRAY_LENGTH ARRAY_MAX ARRAY_MEDIAN ARRAY_MIN ARRAY_SLICE ARRAY_SUM ASIN ATAN ATN2 AVG CEILING
  CHOOSE CONCAT CONTAINS CONTAINS_ALL_CI CONTAINS_ALL_CS CONTAINS_ANY_CI CONTAINS_ANY_CS COS COT
  COUNT COUNTIF DateTimeAdd DateTimeBin DateTimeDiff DateTimeFormat DateTimeFromParts
  DateTimePart DateTimeToTicks DateTimeToTimestamp DAY DEGREES DocumentId ENDSWITH EXP FLOOR
  FullTextContains FullTextContainsAll FullTextContainsAny FullTextScore GetCurrentDateTime
  GetCurrentDateTimeStatic GetCurrentTicks GetCurrentTicksStatic GetCurrentTimestamp
  GetCurrentTimestampStatic IIF INDEX_OF IntAdd IntBitAnd IntBitLeftShift IntBitNot IntBitOr
  IntBitRightShift IntBitXor IntDiv IntMod IntMul IntSub IS_ARRAY IS_BOOL IS_BOOLEAN IS_DATETIME
  IS_DEFINED IS_FINITE_NUMBER IS_INTEGER IS_NULL IS_NUMBER IS_OBJECT IS_PRIMITIVE IS_STRING
  LastIndexOf LastSubstringAfter LastSubstringBefore LEFT LENGTH LOG LOG10 LOWER LTRIM MAKELIST
  MAKESET MAX MIN MONTH NOW NumberBin ObjectToArray PI POWER RADIANS RAND RegexExtract
  RegexExtractAll RegexMatch RegexReplace RegexReplaceAll REPLACE REPLICATE REVERSE RIGHT ROUND
  RRF RTRIM SetDifference SetEqual SetIntersect SetUnion SIGN SIN SQRT SQUARE ST_AREA
  ST_DISTANCE ST_INTERSECTS ST_ISVALID ST_ISVALIDDETAILED ST_WITHIN STARTSWITH StringEquals
  StringJoin StringSplit StringToArray StringToBoolean StringToNull StringToNumber
  StringToObject SUBSTRING SubstringAfter SubstringBefore SUM TAN TicksToDateTime
  TimestampToDateTime ToString TRIM TRUNC UPPER VectorDistance YEAR`),
  types: [],
};

/** What can follow a pipe. */
export const kqlOperators = words(`
  as count distinct evaluate extend getschema invoke join limit lookup make-series mv-apply
  mv-expand order parse parse-kv parse-where partition project project-away project-keep
  project-rename project-reorder render sample sample-distinct search serialize sort summarize
  take top top-hitters top-nested union where`);

export const kqlCharts = words(`
  timechart linechart areachart stackedareachart columnchart barchart scatterchart piechart
  treemap card anomalychart table`);

export const kqlWords: Vocabulary = {
  keywords: words(`
  and asc between by contains datatable declare desc endswith false from has has_all has_any
  hasprefix hassuffix in kind let matches materialize not of on or print range regex set
  startswith step to true union with`),
  functions: words(`
  abs acos ago arg_max arg_min around array_concat array_iff array_index_of array_length
  array_reverse array_rotate_left array_rotate_right array_shift_left array_shift_right
  array_slice array_sort_asc array_sort_desc array_split array_sum asin assert atan atan2 avg
  avgif bag_has_key bag_keys bag_merge bag_pack bag_pack_columns bag_remove_keys bag_set_key
  bag_zip base64_decode_tostring base64_encode_tostring beta_cdf beta_inv beta_pdf bin bin_at
  binary_all_and binary_all_or binary_all_xor binary_and binary_not binary_or binary_shift_left
  binary_shift_right binary_xor bitset_count_ones buildschema case ceiling coalesce
  column_ifexists cos cot count count_distinct countif countof covariance covariancep
  datetime_add datetime_diff datetime_list_timezones datetime_local_to_utc datetime_part
  datetime_utc_to_local dayofmonth dayofweek dayofyear dcount dcountif degrees dynamic_to_json
  endofday endofmonth endofweek endofyear erf erfc estimate_data_size exp exp10 exp2 extract
  extract_all extract_json format_bytes format_datetime format_timespan gamma gettype getyear
  gzip_decompress_from_base64_string has_any_index hash hash_md5 hash_sha1 hash_sha256
  hash_xxhash64 hourofday iff indexof indexof_regex ipv4_is_in_range ipv4_is_private isascii
  isempty isfinite isinf isnan isnotempty isnotnull isnull isutf8 jaccard_index log log10 log2
  loggamma make_bag make_datetime make_list make_list_if make_list_with_nulls make_set
  make_set_if make_timespan max max_of maxif min min_of minif monthofyear new_guid next now
  pack_all pack_array parse_command_line parse_csv parse_ipv4 parse_json parse_path parse_url
  parse_urlquery parse_version percentile percentiles percentiles_array pi pow prev radians rand
  regex_quote repeat replace_regex replace_string replace_strings reverse round row_cumsum
  row_number series_abs series_acos series_add series_asin series_atan series_ceiling series_cos
  series_cosine_similarity series_divide series_dot_product series_equals series_exp
  series_fill_backward series_fill_const series_fill_forward series_fill_linear series_fir
  series_fit_line series_fit_line_dynamic series_floor series_greater series_greater_equals
  series_iir series_less series_less_equals series_log series_magnitude series_multiply
  series_not_equals series_pearson_correlation series_pow series_product series_seasonal
  series_sign series_sin series_stats series_stats_dynamic series_subtract series_sum series_tan
  set_difference set_equals set_has_element set_intersect set_union sign sin split sqrt
  startofday startofmonth startofweek startofyear stdev stdevp strcat strcat_array strcat_delim
  strcmp string_size strlen strrep substring sum sumif take_any tan tobool todatetime todecimal
  todouble toguid tohex toint tolong tolower toreal toscalar tostring totimespan toupper
  translate treepath trim trim_end trim_start unicode_codepoints_from_string
  unicode_codepoints_to_string unixtime_milliseconds_todatetime unixtime_seconds_todatetime
  url_decode url_encode url_encode_component variance variancep week_of_year welch_test zip
  zlib_decompress_from_base64_string`),
  types: words(`
  bool datetime decimal dynamic guid int long real string timespan`),
};
