#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "base/meters.h"

namespace parallax::api::admin {

// Writes Prometheus's text format. Names get the prefix parallax_.
class MetricsText {
 public:
  using Labels = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  // Begins a gauge or, if the name ends in _total, a counter.
  MetricsText& Begin(std::string_view name, std::string_view help);
  void Add(Labels labels, double value);

  MetricsText& BeginHistogram(std::string_view name, std::string_view help);
  void Add(Labels labels, const meters::Histogram& histogram);

  std::string Finish() && { return std::move(text_); }

 private:
  MetricsText& BeginFamily(std::string_view name, std::string_view type, std::string_view help);
  void AddSample(std::string_view suffix, std::string_view labels, double value);

  std::string name_;
  std::string text_;
};

}  // namespace parallax::api::admin
