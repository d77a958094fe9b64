#include "routines/flow_text.h"

#include <cmath>

#include "base/format.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "routines/dynamic.h"

namespace parallax::routines {
namespace {

// The double that has the float's shortest digits.
double Shortened(double value, bool is_float) {
  if (!is_float) return value;
  return ParseNumber<double>(Formatted("{}", static_cast<float>(value))).value_or(value);
}

std::string WithPoint(std::string numeral) {
  return numeral.contains('.') ? std::move(numeral) : numeral + ".0";
}

std::string WithShortFraction(plan::Ticks ticks, std::string_view pattern) {
  std::string text = plan::FormatTime(ticks, pattern, plan::kMaxTimeScale);
  if (text.contains('.')) text.erase(text.find_last_not_of('0') + 1);
  return text;
}

}  // namespace

std::string FlowRealText(double value, bool is_float) {
  value = Shortened(value, is_float);
  if (!std::isfinite(value)) return FormatReal(value);
  const bool is_plain = value == 0 || (std::abs(value) >= 1e-3 && std::abs(value) < 1e7);
  std::string text(32, '\0');
  const auto format = is_plain ? std::chars_format::fixed : std::chars_format::scientific;
  text.resize(std::to_chars(text.data(), text.data() + text.size(), value, format).ptr -
              text.data());
  if (is_plain) return WithPoint(std::move(text));
  const std::size_t mark = text.find('e');
  return Formatted("{}E{}", WithPoint(text.substr(0, mark)), std::stoi(text.substr(mark + 1)));
}

std::string FlowRealJson(double value, bool is_float) {
  std::string json;
  document::JsonWriter writer(json);
  value = Shortened(value, is_float);
  std::isfinite(value) ? writer.Double(value) : writer.String(FormatReal(value));
  return json;
}

std::string FlowTimeText(plan::Ticks ticks) { return WithShortFraction(ticks, "Y-m-d H:M:SF"); }

std::string FlowTimeJson(plan::Ticks ticks) {
  return Formatted("\"{}Z\"", WithShortFraction(ticks, "Y-m-dTH:M:SF"));
}

}  // namespace parallax::routines
