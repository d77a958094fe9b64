#include "lang/mongo/context.h"

#include "base/memory.h"
#include "lang/mongo/limits.h"

namespace parallax::lang::mongo {

void Context::Bind(std::size_t slot, Value value) {
  if (locals_.size() <= slot) locals_.resize(slot + 1);
  locals_[slot] = value;
}

std::string& Context::Buffer() {
  if (used_.buffers == buffers_.size()) buffers_.push_back(std::make_unique<std::string>());
  return *buffers_[used_.buffers++];
}

Status Context::Room(std::size_t bytes) const {
  if (used_.bytes + bytes <= kMostValueBytes)
    return memory::CheckRoom("the expression", used_.bytes + bytes);
  return Refuse(Code::kExceededMemoryLimit,
                "The values computed from one document take more than {} MiB",
                kMostValueBytes / limits::kMebibyte);
}

Result<Value> Context::Count(Value made) {
  RETURN_IF_ERROR(Room(made.bytes().size()));
  used_.bytes += made.bytes().size();
  return CheckComputed(made);
}

Result<Value> Context::Keep(Value value) {
  if (value.bytes().empty()) return value;
  RETURN_IF_ERROR(Room(value.bytes().size()));
  return Count(Value::Of(value.type(), Buffer().assign(value.bytes())));
}

Result<Value> Context::ArrayOf(std::span<const Value> elements) {
  std::size_t bytes = 0;
  for (const Value element : elements) bytes += element.bytes().size();
  RETURN_IF_ERROR(Room(bytes));
  Builder array(Buffer(), Type::kArray);
  for (const Value element : elements) array.Push(OrNull(element));
  return Finish(array);
}

void Context::Rewind(Mark mark) {
  constexpr std::size_t kLargestKept = 64 * limits::kKibibyte;
  for (std::size_t i = mark.buffers; i < used_.buffers; ++i) {
    buffers_[i]->clear();
    if (buffers_[i]->capacity() > kLargestKept) buffers_[i]->shrink_to_fit();
  }
  used_ = mark;
}

Status Context::EndTurn(Mark mark, std::size_t held_bytes) {
  constexpr std::size_t kTurnsPerLook = 64;
  Rewind({mark.buffers, mark.bytes + held_bytes});
  if (++turns_ % kTurnsPerLook != 0) return Room(0);
  const auto now = std::chrono::steady_clock::now();
  if (turns_ == kTurnsPerLook) deadline_ = now + kMostExpressionTime;
  if (now <= deadline_) return Room(0);
  return Refuse(Code::kMaxTimeMSExpired, "An expression took more than {} s over one document",
                kMostExpressionTime.count());
}

}  // namespace parallax::lang::mongo
