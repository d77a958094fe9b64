#include "api/admin/metrics_text.h"

#include <chrono>
#include <cstddef>

#include "base/format.h"

namespace parallax::api::admin {
namespace {

// Each is followed by a comma.
std::string SpellLabels(MetricsText::Labels labels) {
  std::string spelling;
  for (const auto& [label, text] : labels) {
    spelling.append(label).append("=\"");
    for (const char c : text) {
      if (c == '\\' || c == '"' || c == '\n') spelling += '\\';
      spelling += c == '\n' ? 'n' : c;
    }
    spelling += "\",";
  }
  return spelling;
}

}  // namespace

MetricsText& MetricsText::Begin(std::string_view name, std::string_view help) {
  return BeginFamily(name, name.ends_with("_total") ? "counter" : "gauge", help);
}

void MetricsText::Add(Labels labels, double value) { AddSample("", SpellLabels(labels), value); }

MetricsText& MetricsText::BeginHistogram(std::string_view name, std::string_view help) {
  return BeginFamily(name, "histogram", help);
}

void MetricsText::Add(Labels labels, const meters::Histogram& histogram) {
  const auto& bounds = meters::Histogram::kBoundsMicroseconds;
  const std::string spelling = SpellLabels(labels);
  double count = 0;  // Each bucket is read once, so they agree with it even as they grow.
  for (std::size_t i = 0; i <= bounds.size(); ++i) {
    const std::string bound =
        i < bounds.size() ? Formatted("{:g}", static_cast<double>(bounds[i]) / 1e6) : "+Inf";
    count += static_cast<double>(histogram.count(i));
    AddSample("_bucket", spelling + SpellLabels({{"le", bound}}), count);
  }
  AddSample("_sum", spelling, std::chrono::duration<double>(histogram.sum()).count());
  AddSample("_count", spelling, count);
}

MetricsText& MetricsText::BeginFamily(std::string_view name, std::string_view type,
                                      std::string_view help) {
  name_ = Formatted("parallax_{}", name);
  text_ += Formatted("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help, type);
  return *this;
}

void MetricsText::AddSample(std::string_view suffix, std::string_view labels, double value) {
  text_.append(name_).append(suffix);
  if (!labels.empty()) text_.append("{").append(labels).back() = '}';
  text_ += Formatted(" {}\n", value);
}

}  // namespace parallax::api::admin
