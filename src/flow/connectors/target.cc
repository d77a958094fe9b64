#include "flow/connectors/target.h"

#include "base/format.h"
#include "base/text.h"

namespace parallax::flow {
namespace {

constexpr int kDivergedNumber = -1;

}  // namespace

std::string Progress::Encode() const {
  std::string text;
  for (Progress copy = *this; const std::int64_t* number : copy.numbers())
    text += Formatted("{}{}", text.empty() ? "" : " ", *number);
  return text;
}

Progress Progress::Decode(std::string_view text) {
  Progress progress;
  const std::vector<std::string_view> words = Split(text, ' ');
  for (std::size_t i = 0; i < words.size() && i < progress.numbers().size(); ++i)
    *progress.numbers()[i] = ParseNumber<std::int64_t>(words[i]).value_or(0);
  return progress;
}

std::unexpected<Error> Diverged() {
  return std::unexpected(
      Error{ErrorCode::kPreconditionFailed, "the output must be built anew", kDivergedNumber});
}

bool IsDiverged(const Error& error) { return error.number == kDivergedNumber; }

bool MayPass(const Error& error) {
  return error.code == ErrorCode::kUnavailable || error.code == ErrorCode::kContended ||
         error.code == ErrorCode::kCancelled || error.code == ErrorCode::kOverloaded;
}

std::unexpected<Error> NotEmpty(const Endpoint& sink) {
  return Fail(
      ErrorCode::kAlreadyExists,
      "{} has rows already, and a continuous flow keeps only its own there: choose another, "
      "or give the sink truncate: true to replace them",
      sink.shown);
}

Status RefuseRetractions(const Load& load) {
  return load.retractions ? load.retractions([](Row) { return Diverged(); }) : Status();
}

}  // namespace parallax::flow
