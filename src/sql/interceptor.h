#pragma once

#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "sql/listener.h"

namespace parallax::sql {

// Takes the result sets that were meant for another listener, and passes on errors and remarks.
struct Interceptor final : Listener {
  explicit Interceptor(Listener& outer) : outer(outer) {}

  Status OnColumns(std::span<const Column> columns) override { return on_columns(columns); }
  Status OnRow(std::span<const plan::Value> row) override { return on_row(row); }
  Status OnCompletion(const Completion& completion) override {
    return completion.has_failed ? Pass(outer.OnCompletion(completion)) : Status();
  }
  Status OnMessage(const Message& message) override {
    return on_message ? on_message(message) : Pass(outer.OnMessage(message));
  }
  Status OnTransaction(TransactionEvent event, std::uint64_t id) override {
    return Pass(outer.OnTransaction(event, id));
  }
  Status Pass(Status status) {
    has_outer_failed |= !status;
    return status;
  }

  Listener& outer;
  std::function<Status(std::span<const Column>)> on_columns;
  std::function<Status(std::span<const plan::Value>)> on_row;
  std::function<Status(const Message&)> on_message;  // Optional.
  bool has_outer_failed = false;
};

}  // namespace parallax::sql
