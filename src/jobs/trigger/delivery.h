#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "base/clock.h"
#include "jobs/pipeline.h"
#include "jobs/trigger/dead_letters.h"
#include "jobs/trigger/endpoint.h"
#include "jobs/trigger/message.h"

namespace parallax::jobs::trigger {

// Posts batches one at a time, so that they arrive in order.
//
// With dead letters, a batch that the endpoint refuses is halved until one change is left, and only
// that one is counted against. Batches then grow back. An endpoint that is down, busy or wrongly
// addressed has refused nothing.
class Delivery final : public Sink {
 public:
  Delivery(std::unique_ptr<Endpoint> endpoint, MessageFormat format,
           std::optional<DeadLetters> dead_letters, std::size_t most_items, const Clock& clock)
      : endpoint_(std::move(endpoint)),
        format_(std::move(format)),
        dead_letters_(std::move(dead_letters)),
        most_items_(most_items),
        clock_(clock),
        items_(most_items) {}

  Status Write(Batch& batch, const std::stop_token& stop) override;
  std::vector<std::string> warnings() const override;

 private:
  // Succeeds once the event has been set aside.
  [[nodiscard]] Status CountRefusal(DeadLetters& letters, const Event& event, Error refusal);

  const std::unique_ptr<Endpoint> endpoint_;
  const MessageFormat format_;
  std::optional<DeadLetters> dead_letters_;
  const std::size_t most_items_;
  const Clock& clock_;

  std::size_t items_;  // The most for the next batch.
  store::Sequence refused_change_ = 0;
  int refusals_ = 0;  // Of that change.
};

}  // namespace parallax::jobs::trigger
