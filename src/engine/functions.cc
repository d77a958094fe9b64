// Lifts the kernels, which take one row, into DuckDB functions, which take vectors.

#include "engine/functions.h"

#include <algorithm>
#include <array>
#include <optional>
#include <type_traits>
#include <utility>

#include <duckdb.hpp>
#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>

#include "base/format.h"
#include "base/limits.h"
#include "base/memory.h"
#include "engine/code_functions.h"
#include "engine/dictionary_memo.h"
#include "engine/errors.h"
#include "engine/kernels.h"
#include "engine/vectors.h"
#include "routines/routine.h"
#include "routines/time_text.h"

namespace parallax::engine {
namespace {

using duckdb::idx_t;
using duckdb::LogicalType;
using plan::Function;

// DuckDB does not count the strings of a vector against its memory limit.
void CheckVectorText(std::size_t bytes) {
  constexpr std::size_t kVectorTextBytes = 256 * limits::kMebibyte;
  if (bytes > kVectorTextBytes)
    ThrowThroughDuckDb({ErrorCode::kExhausted, "the query makes too many long strings at once"});
  if (const Status room = memory::CheckRoom("the query", bytes); !room)
    ThrowThroughDuckDb(room.error());
}

template <typename T>
LogicalType SqlType() {
  if constexpr (std::is_same_v<T, bool>) return LogicalType::BOOLEAN;
  if constexpr (std::is_same_v<T, double>) return LogicalType::DOUBLE;
  if constexpr (std::is_same_v<T, plan::Wide>) return LogicalType::HUGEINT;
  if constexpr (std::is_same_v<T, kernels::Bytes> || std::is_same_v<T, kernels::OwnedBytes>) {
    return LogicalType::BLOB;
  }
  if constexpr (kIsText<T>) return LogicalType::VARCHAR;
  return LogicalType::BIGINT;
}

template <typename T>
inline constexpr bool kIsOwned = std::is_base_of_v<std::string, T>;

template <typename T>
struct Outcome {
  using Type = T;
  static constexpr bool kCanFail = false;
  static constexpr bool kCanBeNull = false;
};
template <typename T>
struct Outcome<std::optional<T>> : Outcome<T> {
  static constexpr bool kCanBeNull = true;
};
template <typename T>
struct Outcome<Result<T>> : Outcome<T> {
  static constexpr bool kCanFail = true;
};

template <typename T>
class VectorOutput {
 public:
  explicit VectorOutput(duckdb::Vector& vector) : vector_(vector) {
    vector.SetVectorType(duckdb::VectorType::FLAT_VECTOR);
    data_ = duckdb::FlatVector::GetDataMutable<Stored<T>>(vector);
  }

  void SetNull(idx_t row) { duckdb::FlatVector::SetNull(vector_, row, true); }

  void Set(idx_t row, const std::optional<T>& value) { value ? Set(row, *value) : SetNull(row); }

  void Set(idx_t row, const T& value) {
    if constexpr (kIsText<T>) {
      text_bytes_ += kIsOwned<T> ? value.size() : 0;
      if (text_bytes_ > limits::kMebibyte) CheckVectorText(text_bytes_);
      data_[row] = duckdb::StringVector::AddStringOrBlob(vector_, value.data(), value.size());
    } else if constexpr (std::is_same_v<T, plan::Wide>) {
      data_[row] = {static_cast<std::int64_t>(value >> 64), static_cast<std::uint64_t>(value)};
    } else {
      data_[row] = value;
    }
  }

 private:
  duckdb::Vector& vector_;
  Stored<T>* data_;
  std::size_t text_bytes_ = 0;
};

// How a plan::OwnedValue holds it.
template <typename T>
using Held = std::conditional_t<kIsText<T>, std::string,
                                std::conditional_t<std::is_enum_v<T>, std::int64_t, T>>;

template <typename T>
T Unwrap(const plan::OwnedValue& value) {
  const Held<T>& held = *std::get_if<Held<T>>(&value);
  if constexpr (kIsText<T>) {
    return {held.data(), held.size()};
  } else {
    return static_cast<T>(held);
  }
}

template <typename T>
std::optional<plan::OwnedValue> Wrap(const T& value, bool null_on_error) {
  if constexpr (Outcome<T>::kCanFail) {
    if (value.has_value()) return Wrap(*value, null_on_error);
    if (!null_on_error || value.error().code != ErrorCode::kInvalidArgument) return std::nullopt;
    return plan::OwnedValue();
  } else if constexpr (Outcome<T>::kCanBeNull) {
    return value ? Wrap(*value, null_on_error) : plan::OwnedValue();
  } else {
    return plan::OwnedValue(Held<T>(value));
  }
}

template <auto kKernel, typename = decltype(kKernel)>
struct Lifted;

template <auto kKernel, typename Returned, typename... Arguments>
struct Lifted<kKernel, Returned (*)(Arguments...)> {
  using Output = Outcome<Returned>::Type;
  static constexpr bool kCanFail = Outcome<Returned>::kCanFail;
  static constexpr bool kCanBeNull = Outcome<Returned>::kCanBeNull;

  template <std::size_t... kIndex>
  static void Run(duckdb::DataChunk& input, duckdb::Vector& result, bool null_on_error,
                  std::index_sequence<kIndex...> /*indexes*/) {
    std::array<duckdb::UnifiedVectorFormat, sizeof...(kIndex)> columns;
    (input.data[kIndex].ToUnifiedFormat(columns[kIndex]), ...);
    const bool has_nulls = (columns[kIndex].validity.CanHaveNull() || ...);
    const bool is_constant = input.AllConstant();
    const idx_t rows = is_constant ? 1 : input.size();
    VectorOutput<Output> output(result);
    for (idx_t row = 0; row < rows; ++row) {
      if (has_nulls && (IsNull(columns[kIndex], row) || ...)) {
        output.SetNull(row);
        continue;
      }
      const Returned value = kKernel(Read<Arguments>(columns[kIndex], row)...);
      if constexpr (!kCanFail) {
        output.Set(row, value);
      } else if (value.has_value()) {
        output.Set(row, *value);
      } else if (null_on_error && value.error().code == ErrorCode::kInvalidArgument) {
        output.SetNull(row);
      } else {
        ThrowThroughDuckDb(value.error());
      }
    }
    if (is_constant) result.SetVectorType(duckdb::VectorType::CONSTANT_VECTOR);
  }

  static void Execute(duckdb::DataChunk& input, duckdb::Vector& result, bool null_on_error) {
    Run(input, result, null_on_error, std::index_sequence_for<Arguments...>());
  }

  static std::optional<plan::OwnedValue> Call(std::span<const plan::OwnedValue> values,
                                              bool null_on_error) {
    return [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
      return (std::holds_alternative<Held<Arguments>>(values[kIndex]) && ...)
                 ? Wrap(kKernel(Unwrap<Arguments>(values[kIndex])...), null_on_error)
                 : std::nullopt;
    }(std::index_sequence_for<Arguments...>());
  }

  static duckdb::vector<LogicalType> Types() {
    return {SqlType<Arguments>()..., SqlType<Output>()};
  }
};

struct Kernel {
  std::string_view name;
  void (*execute)(duckdb::DataChunk&, duckdb::Vector&, bool null_on_error);
  std::optional<plan::OwnedValue> (*call)(std::span<const plan::OwnedValue>, bool null_on_error);
  duckdb::vector<LogicalType> (*types)();  // Of the arguments, then of the result.
  bool can_fail;
  bool can_be_null;
};

template <auto kKernel>
constexpr Kernel Lift(std::string_view name) {
  using Lifting = Lifted<kKernel>;
  return {name,
          Lifting::Execute,
          Lifting::Call,
          Lifting::Types,
          Lifting::kCanFail || kIsOwned<typename Lifting::Output>,
          Lifting::kCanBeNull};
}

constexpr auto kKernels = std::to_array<std::pair<Function, Kernel>>({
    {Function::kRequire, Lift<kernels::Require>("px_require")},
    {Function::kPower, Lift<kernels::Power>("px_power")},
    {Function::kSqrt, Lift<kernels::Sqrt>("px_sqrt")},
    {Function::kLog, Lift<kernels::Log>("px_log")},
    {Function::kLog10, Lift<kernels::Log10>("px_log10")},
    {Function::kRoundDouble, Lift<kernels::RoundDouble>("px_round_double")},
    {Function::kAddDecimals, Lift<kernels::AddDecimals>("px_add_decimals")},
    {Function::kMultiplyDecimals, Lift<kernels::MultiplyDecimals>("px_multiply_decimals")},
    {Function::kDivideDecimals, Lift<kernels::DivideDecimals>("px_divide_decimals")},
    {Function::kDecimalRemainder, Lift<kernels::DecimalRemainder>("px_decimal_remainder")},
    {Function::kRoundDecimal, Lift<kernels::RoundDecimal>("px_round_decimal")},
    {Function::kCheckRange, Lift<kernels::CheckRange>("px_check_range")},
    {Function::kDoubleToInteger, Lift<kernels::DoubleToInteger>("px_double_to_integer")},
    {Function::kDoubleToDecimal, Lift<kernels::DoubleToDecimal>("px_double_to_decimal")},
    {Function::kDecimalToDouble, Lift<kernels::DecimalToDouble>("px_decimal_to_double")},
    {Function::kDecimalToText, Lift<plan::FormatDecimal>("px_decimal_to_text")},
    {Function::kDoubleToText, Lift<kernels::DoubleToText>("px_double_to_text")},
    {Function::kTimeToText, Lift<plan::FormatTime>("px_time_to_text")},
    {Function::kTextToBoolean, Lift<kernels::TextToBoolean>("px_text_to_boolean")},
    {Function::kTextToInteger, Lift<kernels::TextToInteger>("px_text_to_integer")},
    {Function::kTextToDecimal, Lift<kernels::TextToDecimal>("px_text_to_decimal")},
    {Function::kTextToDouble, Lift<kernels::TextToDouble>("px_text_to_double")},
    {Function::kTextToTime, Lift<kernels::TextToTime>("px_text_to_time")},
    {Function::kTextToUtc, Lift<kernels::TextToUtc>("px_text_to_utc")},
    {Function::kFitTime, Lift<kernels::FitTime>("px_fit_time")},
    {Function::kFitNumeral, Lift<kernels::FitNumeral>("px_fit_numeral")},
    {Function::kPad, Lift<kernels::Pad>("px_pad")},
    {Function::kCheckCount, Lift<kernels::CheckCount>("px_check_count")},
    {Function::kCheckPattern, Lift<kernels::CheckPattern>("px_check_pattern")},
    {Function::kConcat, Lift<kernels::Concat>("px_concat")},
    {Function::kReverse, Lift<kernels::Reverse>("px_reverse")},
    {Function::kTrimStart, Lift<kernels::TrimStart>("px_trim_start")},
    {Function::kTrimEnd, Lift<kernels::TrimEnd>("px_trim_end")},
    {Function::kLeft, Lift<kernels::Left>("px_left")},
    {Function::kRight, Lift<kernels::Right>("px_right")},
    {Function::kSubstring, Lift<kernels::Substring>("px_substring")},
    {Function::kFind, Lift<kernels::Find>("px_find")},
    {Function::kReplace, Lift<kernels::Replace>("px_replace")},
    {Function::kLike, Lift<kernels::Like>("px_like")},
    {Function::kDictionaryKey, Lift<kernels::DictionaryKey>("px_dictionary_key")},
    {Function::kTimePart, Lift<kernels::TimePart>("px_time_part")},
    {Function::kAddTime, Lift<kernels::AddTime>("px_add_time")},
    {Function::kCountTime, Lift<kernels::CountTime>("px_count_time")},
    {Function::kTruncateTime, Lift<kernels::TruncateTime>("px_truncate_time")},
    {Function::kEndOfMonth, Lift<kernels::EndOfMonth>("px_end_of_month")},
    {Function::kMakeDate, Lift<kernels::MakeDate>("px_make_date")},
    {Function::kCot, Lift<kernels::Cot>("px_cot")},
    {Function::kAsin, Lift<kernels::Asin>("px_asin")},
    {Function::kAcos, Lift<kernels::Acos>("px_acos")},
    {Function::kAtan2, Lift<kernels::Atan2>("px_atan2")},
    {Function::kSeededRandom, Lift<kernels::SeededRandom>("px_seeded_random")},
    {Function::kShiftLeft, Lift<kernels::ShiftLeft>("px_shift_left")},
    {Function::kCountBits, Lift<kernels::CountBits>("px_count_bits")},
    {Function::kFitReal, Lift<kernels::FitReal>("px_fit_real")},
    {Function::kFitMoney, Lift<kernels::FitMoney>("px_fit_money")},
    {Function::kDoubleToScientific, Lift<kernels::DoubleToScientific>("px_double_to_scientific")},
    {Function::kDoubleToFixed, Lift<kernels::DoubleToFixed>("px_double_to_fixed")},
    {Function::kOffsetToText, Lift<plan::FormatOffset>("px_offset_to_text")},
    {Function::kTextToMoney, Lift<kernels::TextToMoney>("px_text_to_money")},
    {Function::kTextToZoned, Lift<kernels::TextToZoned>("px_text_to_zoned")},
    {Function::kTextToOffset, Lift<kernels::TextToOffset>("px_text_to_offset")},
    {Function::kTextToUuid, Lift<kernels::TextToUuid>("px_text_to_uuid")},
    {Function::kIsNumeral, Lift<kernels::IsNumeral>("px_is_numeral")},
    {Function::kDaysToTime, Lift<kernels::DaysToTime>("px_days_to_time")},
    {Function::kTimeToDays, Lift<kernels::TimeToDays>("px_time_to_days")},
    {Function::kFormat, Lift<kernels::Format>("px_format")},
    {Function::kPlainNumeral, Lift<kernels::PlainNumeral>("px_plain_numeral")},
    {Function::kPlainTime, Lift<kernels::PlainTime>("px_plain_time")},
    {Function::kCheckEscape, Lift<kernels::CheckEscape>("px_check_escape")},
    {Function::kSplice, Lift<kernels::Splice>("px_splice")},
    {Function::kRepeat, Lift<kernels::Repeat>("px_repeat")},
    {Function::kTranslate, Lift<kernels::Translate>("px_translate")},
    {Function::kFindPattern, Lift<kernels::FindPattern>("px_find_pattern")},
    {Function::kFold, Lift<kernels::Fold>("px_fold")},
    {Function::kFirstCode, Lift<kernels::FirstCode>("px_first_code")},
    {Function::kCharacter, Lift<kernels::Character>("px_character")},
    {Function::kSoundex, Lift<kernels::Soundex>("px_soundex")},
    {Function::kSoundexLikeness, Lift<kernels::SoundexLikeness>("px_soundex_likeness")},
    {Function::kQuoteName, Lift<kernels::QuoteName>("px_quote_name")},
    {Function::kNamePart, Lift<kernels::NamePart>("px_name_part")},
    {Function::kConcatBytes, Lift<kernels::ConcatBytes>("px_concat_bytes")},
    {Function::kSliceBytes, Lift<kernels::SliceBytes>("px_slice_bytes")},
    {Function::kFitBytes, Lift<kernels::FitBytes>("px_fit_bytes")},
    {Function::kTrimZeros, Lift<kernels::TrimZeros>("px_trim_zeros")},
    {Function::kTextToBytes, Lift<kernels::TextToBytes>("px_text_to_bytes")},
    {Function::kBytesToText, Lift<kernels::BytesToText>("px_bytes_to_text")},
    {Function::kHexToBytes, Lift<kernels::HexToBytes>("px_hex_to_bytes")},
    {Function::kBytesToHex, Lift<kernels::BytesToHex>("px_bytes_to_hex")},
    {Function::kBytesToInteger, Lift<kernels::BytesToInteger>("px_bytes_to_integer")},
    {Function::kBytesToTime, Lift<kernels::BytesToTime>("px_bytes_to_time")},
    {Function::kBytesToUuid, Lift<kernels::BytesToUuid>("px_bytes_to_uuid")},
    {Function::kHash, Lift<kernels::Hash>("px_hash")},
    {Function::kChecksum, Lift<kernels::Checksum>("px_checksum")},
    {Function::kUuidKey, Lift<kernels::UuidKey>("px_uuid_key")},
    {Function::kPackInteger, Lift<kernels::PackInteger>("px_pack_integer")},
    {Function::kPackWide, Lift<kernels::PackWide>("px_pack_wide")},
    {Function::kPackDouble, Lift<kernels::PackDouble>("px_pack_double")},
    {Function::kPackBytes, Lift<kernels::PackBytes>("px_pack_bytes")},
    {Function::kVariantKind, Lift<kernels::VariantKind>("px_variant_kind")},
    {Function::kVariantKey, Lift<kernels::VariantKey>("px_variant_key")},
    {Function::kVariantToText, Lift<kernels::VariantToText>("px_variant_to_text")},
    {Function::kVariantToBytes, Lift<kernels::VariantToBytes>("px_variant_to_bytes")},
    {Function::kVariantToJson, Lift<kernels::VariantToJson>("px_variant_to_json")},
    {Function::kVariantSize, Lift<kernels::VariantSize>("px_variant_size")},
    {Function::kVariantProperty, Lift<kernels::VariantProperty>("px_variant_property")},
    {Function::kJsonValue, Lift<kernels::JsonValue>("px_json_value")},
    {Function::kJsonQuery, Lift<kernels::JsonQuery>("px_json_query")},
    {Function::kJsonExists, Lift<kernels::JsonExists>("px_json_exists")},
    {Function::kJsonKind, Lift<kernels::JsonKindOf>("px_json_kind")},
    {Function::kJsonModify, Lift<kernels::JsonModify>("px_json_modify")},
    {Function::kEscapeJson, Lift<kernels::EscapeJson>("px_escape_json")},
    {Function::kBucketTime, Lift<kernels::BucketTime>("px_bucket_time")},
    {Function::kMakeTimeOfDay, Lift<kernels::MakeTimeOfDay>("px_make_time_of_day")},
    {Function::kMakeOffset, Lift<kernels::MakeOffset>("px_make_offset")},
    {Function::kMakeZoned, Lift<kernels::MakeZoned>("px_make_zoned")},
    {Function::kZonedLocal, Lift<kernels::ZonedLocal>("px_zoned_local")},
    {Function::kZonedUtc, Lift<kernels::ZonedUtc>("px_zoned_utc")},
    {Function::kZonedOffset, Lift<kernels::ZonedOffset>("px_zoned_offset")},
    {Function::kUtcInZone, Lift<kernels::UtcInZone>("px_utc_in_zone")},
    {Function::kLocalInZone, Lift<kernels::LocalInZone>("px_local_in_zone")},
    {Function::kWrappingAdd, Lift<routines::WrappingAdd>("px_wrapping_add")},
    {Function::kWrappingSubtract, Lift<routines::WrappingSubtract>("px_wrapping_subtract")},
    {Function::kWrappingMultiply, Lift<routines::WrappingMultiply>("px_wrapping_multiply")},
    {Function::kQuotient, Lift<routines::Quotient>("px_quotient")},
    {Function::kModulo, Lift<routines::Modulo>("px_modulo")},
    {Function::kIeeeDivide, Lift<routines::IeeeDivide>("px_ieee_divide")},
    {Function::kRoundDown, Lift<routines::RoundDown>("px_round_down")},
    {Function::kShiftTime, Lift<routines::ShiftTime>("px_shift_time")},
    {Function::kUnixTime, Lift<routines::UnixTime>("px_unix_time")},
    {Function::kParseTime, Lift<routines::ParseDateTime>("px_parse_time")},
    {Function::kMatchText, Lift<routines::MatchText>("px_match_text")},
});

void Register(duckdb::ExtensionLoader& loader, const Kernel& kernel, bool null_on_error) {
  duckdb::vector<LogicalType> types = kernel.types();
  const LogicalType result_type = types.back();
  types.pop_back();
  const std::string name = Formatted("{}{}", null_on_error ? kNullOnErrorPrefix : "", kernel.name);
  duckdb::ScalarFunction function(
      duckdb::Identifier(name), std::move(types), result_type,
      [execute = kernel.execute, null_on_error](
          duckdb::DataChunk& input, duckdb::ExpressionState& state, duckdb::Vector& result) {
        duckdb::ExecuteFunctionState::GetFunctionState(state)->Cast<DictionaryMemo>().Run(
            input, result,
            [&](auto& arguments, auto& out) { execute(arguments, out, null_on_error); });
      });
  function.SetInitStateCallback(DictionaryMemo::Make);
  if (kernel.can_fail) function.SetFallible();
  // Otherwise DuckDB may assume that only a null argument gives null.
  if (null_on_error || kernel.can_be_null) {
    function.SetNullHandling(duckdb::FunctionNullHandling::SPECIAL_HANDLING);
  }
  loader.RegisterFunction(std::move(function));
}

// By the Representation of the result.
constexpr auto kRoutineNames =
    std::to_array<std::string_view>({"px_boolean_routine", "px_integer_routine", "px_wide_routine",
                                     "px_double_routine", "px_text_routine"});

// The first argument is the routine's number.
template <typename T>
void RunRoutine(duckdb::DataChunk& input, duckdb::ExpressionState& state, duckdb::Vector& result) {
  const bool is_constant = input.AllConstant();
  const idx_t rows = is_constant ? 1 : input.size();
  if (rows == 0) return;
  std::vector<duckdb::UnifiedVectorFormat> columns(input.ColumnCount());
  for (std::size_t i = 0; i < columns.size(); ++i) input.data[i].ToUnifiedFormat(columns[i]);
  routines::Call call(Read<std::int64_t>(columns[0], 0), columns.size() - 1);
  const std::span arguments = call.arguments();
  const duckdb::ClientContext& context = state.GetContext();
  VectorOutput<T> output(result);
  for (idx_t row = 0; row < rows; ++row) {
    context.InterruptCheck();
    for (std::size_t i = 1; i < columns.size(); ++i) arguments[i - 1] = ReadValue(columns[i], row);
    const Result<plan::OwnedValue> value = call.Run();
    if (!value) ThrowThroughDuckDb(value.error());
    value->index() == 0 ? output.SetNull(row) : output.Set(row, std::get<T>(*value));
  }
  if (is_constant) result.SetVectorType(duckdb::VectorType::CONSTANT_VECTOR);
}

template <typename... T>
void RegisterRoutines(duckdb::ExtensionLoader& loader) {
  const auto* name = kRoutineNames.begin();
  for (const auto& [type, run] : {std::pair(SqlType<T>(), &RunRoutine<T>)...}) {
    duckdb::ScalarFunction function(duckdb::Identifier(std::string(*name++)), {LogicalType::BIGINT},
                                    type, run, nullptr, nullptr, nullptr, LogicalType::ANY);
    function.SetNullHandling(duckdb::FunctionNullHandling::SPECIAL_HANDLING);
    loader.RegisterFunction(std::move(function));
  }
}

// Unlike coalesce, this passes on a dictionary, by which rows are grouped several times as fast.
void OrEmpty(duckdb::DataChunk& input, duckdb::ExpressionState& /*state*/, duckdb::Vector& result) {
  duckdb::UnifiedVectorFormat texts;
  input.data[0].ToUnifiedFormat(texts);
  idx_t first_null = texts.validity.CanHaveNull() ? 0 : input.size();
  while (first_null < input.size() && !IsNull(texts, first_null)) ++first_null;
  if (first_null == input.size()) return result.Reference(input.data[0]);
  VectorOutput<std::string_view> output(result);
  for (idx_t row = 0; row < input.size(); ++row) {
    output.Set(row, IsNull(texts, row) ? std::string_view("") : Read<std::string_view>(texts, row));
  }
}

// Replaces a call by its argument's value, if it has one.
template <bool kFailsAtOnce>
duckdb::unique_ptr<duckdb::Expression> BindConstant(duckdb::FunctionBindExpressionInput& call) {
  using duckdb::ExpressionExecutor;
  const duckdb::Expression& argument = *call.children[0];
  if (!argument.IsFoldable()) return nullptr;
  duckdb::Value value;
  if constexpr (kFailsAtOnce) {
    value = ExpressionExecutor::EvaluateScalar(call.context, argument);
  } else if (!ExpressionExecutor::TryEvaluateScalar(call.context, argument, value)) {
    return nullptr;
  }
  return duckdb::make_uniq<duckdb::BoundConstantExpression>(std::move(value));
}

// A call that stays is volatile, so that the optimizer tries neither it nor what contains it.
void RegisterConstant(duckdb::ExtensionLoader& loader, std::string_view name,
                      duckdb::function_bind_expression_t bind) {
  duckdb::ScalarFunctionSet overloads{duckdb::Identifier(std::string(name))};
  for (const LogicalType type : {LogicalType::BOOLEAN, LogicalType::BIGINT, LogicalType::HUGEINT,
                                 LogicalType::DOUBLE, LogicalType::VARCHAR, LogicalType::BLOB}) {
    duckdb::ScalarFunction function(duckdb::Identifier(std::string(name)), {type}, type,
                                    duckdb::ScalarFunction::NopFunction);
    function.SetVolatile();
    function.SetBindExpressionCallback(bind);
    overloads.AddFunction(std::move(function));
  }
  loader.RegisterFunction(std::move(overloads));
}

}  // namespace

std::string_view KernelName(const plan::Expression& call) {
  if (call.function == Function::kTextOfCode) return kTextOfCodeFunction;
  if (call.function == Function::kRoutine) {
    return kRoutineNames.at(std::to_underlying(call.type.representation()));
  }
  const auto* found =
      std::ranges::find(kKernels, call.function, &std::pair<Function, Kernel>::first);
  return found == kKernels.end() ? "" : found->second.name;
}

std::optional<plan::OwnedValue> CallKernel(Function function,
                                           std::span<const plan::OwnedValue> arguments,
                                           bool null_on_error) {
  const auto* found = std::ranges::find(kKernels, function, &std::pair<Function, Kernel>::first);
  return found->second.call(arguments, null_on_error);
}

void RegisterKernels(duckdb::DatabaseInstance& database) {
  duckdb::ExtensionLoader loader(database, "parallax");
  Register(loader, Lift<kernels::Identity>(kOpaque), false);
  Register(loader, Lift<kernels::CheckFinite>(kCheckFinite), false);
  duckdb::ScalarFunction or_empty(duckdb::Identifier(std::string(kOrEmpty)), {LogicalType::VARCHAR},
                                  LogicalType::VARCHAR, OrEmpty);
  or_empty.SetNullHandling(duckdb::FunctionNullHandling::SPECIAL_HANDLING);
  loader.RegisterFunction(std::move(or_empty));
  RegisterConstant(loader, kWhenReached, BindConstant<false>);
  RegisterConstant(loader, kAtOnce, BindConstant<true>);
  RegisterRoutines<bool, std::int64_t, plan::Wide, double, std::string>(loader);
  for (const auto& [function, kernel] : kKernels) {
    Register(loader, kernel, false);
    if (kernel.can_fail) Register(loader, kernel, true);
  }
}

}  // namespace parallax::engine
