#pragma once

#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "flow/connectors/moment.h"
#include "flow/definition.h"

namespace parallax::flow {

// What the compiler reads: the sources at one moment, each through a window. Not thread-safe.
class Inputs final : public dataflow::Environment {
 public:
  // By step. One whose window is whole is replaced as it is read; any other must be there.
  using Shapes = std::map<std::string, Shape>;

  Inputs(const Services& services, std::stop_token stop)
      : services_(services), stop_(std::move(stop)) {}

  Result<dataflow::Source> OpenSource(const dataflow::Step& step) override;
  Status Run(const plan::Query& query, const std::function<Status(Row)>& sink) override;

  Moment* moment = nullptr;  // With none, only constants can be worked out.
  Shapes* shapes = nullptr;
  std::map<std::string, Window> windows;      // By step. Any other source is read whole.
  std::optional<Documents::Markers> markers;  // For the rows of a source that captures changes.
  bool is_row_by_row = false;                 // Otherwise only captured changes carry their order.
  bool types_arrays = false;                  // As in dataflow::Source.

 private:
  Result<dataflow::Source> Open(const std::string& step);

  const Services& services_;
  const std::stop_token stop_;
};

// The sources and sinks of one run, whose options may depend on its parameters and its time.
struct Binding {
  struct Sink {
    const dataflow::Step* step = nullptr;
    Endpoint endpoint;
    dataflow::Lineage lineage;
  };

  // With a `stream`, only the sources of that, and no sink. `definition` must outlive the result.
  [[nodiscard]] static Result<Binding> Make(const Services& services, const Definition& definition,
                                            Parameters parameters, Timestamp now,
                                            std::string_view stream = {});

  dataflow::Invocation InvocationWith(Inputs& inputs) const {
    return {*script, inputs, parameters, now};
  }

  const dataflow::Script* script = nullptr;
  Parameters parameters;
  plan::Ticks now = 0;
  Moment::Sources sources;
  std::vector<Sink> sinks;  // In the order in which they are written.
};

// Names the step before the message, and gives its position after it unless that has one.
[[nodiscard]] std::unexpected<Error> BlameStep(const dataflow::Step& step, Error error);

}  // namespace parallax::flow
