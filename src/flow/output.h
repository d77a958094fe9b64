#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "flow/inputs.h"

namespace parallax::flow {

// The rows that a sink is to take, through the windows that `inputs` had when it was compiled.
class Output {
 public:
  // `inputs` and `sink` must outlive the result.
  [[nodiscard]] static Result<Output> Compile(const Binding& binding, const Binding::Sink& sink,
                                              Inputs& inputs);

  const std::vector<dataflow::Column>& columns() const { return stream_.columns; }
  const std::vector<std::size_t>& keys() const { return keys_; }
  bool is_sorted() const { return is_sorted_; }  // By the script.
  bool has_markers() const { return stream_.has_marker || sink_.is_upsertable; }

  // Fails at a row whose marker the sink does not allow.
  [[nodiscard]] Status Run(const std::function<Status(Row, Marker)>& take) const;

 private:
  Output(const Endpoint& sink, Inputs& inputs) : sink_(sink), inputs_(inputs) {}

  Result<Marker> Allow(Marker marker) const;

  const Endpoint& sink_;
  Inputs& inputs_;
  dataflow::CompiledStream stream_;
  std::vector<std::size_t> keys_;
  bool is_sorted_ = false;
};

}  // namespace parallax::flow
