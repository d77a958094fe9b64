// MongoDB's OP_MSG, with no session, which spares the server the work of retryable writes.

#include <algorithm>
#include <cstring>

#include "base/encoding.h"
#include "document/parser.h"
#include "tools/protocol.h"

namespace parallax::bench {
namespace {

using document::Type;
using namespace std::string_view_literals;

constexpr std::int32_t kOpMsg = 2013;
constexpr std::size_t kHeaderBytes = 21;  // With the flags and the kind of the one section.

enum class Tag : std::uint8_t {
  kDouble = 0x01,
  kString = 0x02,
  kObject = 0x03,
  kArray = 0x04,
  kBoolean = 0x08,
  kNull = 0x0A,
  kInt64 = 0x12,
};

// Fills in the length at `start`, which counts itself and all that follows.
void SetLength(std::string& out, std::size_t start) {
  const auto length = static_cast<std::int32_t>(out.size() - start);
  std::memcpy(&out[start], &length, sizeof length);
}

void AppendBson(std::string& out, const document::Value& container);

void AppendElement(std::string& out, std::string_view name, const document::Value& value) {
  const auto begin = [&](Tag tag) -> std::string& {
    return out.append(1, static_cast<char>(tag)).append(name).append(1, '\0');
  };
  switch (value.type()) {
    case Type::kMissing:
    case Type::kNull: begin(Tag::kNull); break;
    case Type::kBoolean: AppendLittleEndian(begin(Tag::kBoolean), value.boolean()); break;
    case Type::kInteger: AppendLittleEndian(begin(Tag::kInt64), value.integer()); break;
    case Type::kDouble: AppendLittleEndian(begin(Tag::kDouble), value.number()); break;
    case Type::kArray: AppendBson(begin(Tag::kArray), value); break;
    case Type::kObject: AppendBson(begin(Tag::kObject), value); break;
    case Type::kString:
      AppendLittleEndian(begin(Tag::kString), static_cast<std::int32_t>(value.string().size() + 1));
      out.append(value.string()).append(1, '\0');
      break;
  }
}

void AppendBson(std::string& out, const document::Value& container) {
  const std::size_t start = out.size();
  AppendLittleEndian(out, std::int32_t{0});
  int index = 0;
  for (const document::Value& child : container) {
    if (container.is(Type::kArray)) {
      AppendElement(out, std::to_string(index++), child);
    } else {
      AppendElement(out, child.key(), child);
    }
  }
  out += '\0';
  SetLength(out, start);
}

// The readable parts of a reply, for an error message.
std::string Printable(std::string_view bson) {
  std::string text(bson);
  std::ranges::replace_if(text, [](char c) { return c < ' ' || c > '~'; }, ' ');
  return text;
}

class MongoProtocol final : public Protocol {
 public:
  std::string_view id_property() const override { return "_id"; }

  Result<std::string> Upsert(std::string_view id, std::string_view json) override {
    command_.assign(R"({"update":"telemetry","updates":[{"q":{"_id":")").append(id);
    command_.append(R"("},"upsert":true,"u":)").append(json);
    command_.append(R"(}],"writeConcern":{"w":1,"j":true},"$db":"bench"})");
    return Encode();
  }

  Result<std::string> Read(std::string_view id) override {
    command_.assign(R"({"find":"telemetry","filter":{"_id":")").append(id);
    command_.append(R"("},"limit":1,"singleBatch":true,"$db":"bench"})");
    return Encode();
  }

  Result<std::string> Query(std::string_view json) override {
    command_ = json;
    return Encode();
  }

  // Looks for whole encoded elements, which the generated documents never contain.
  Result<bool> CheckReply(std::string_view received, Operation operation,
                          std::string_view id) override {
    constexpr std::string_view kOk = "\x01ok\0\0\0\0\0\0\0\xF0\x3F"sv;  // ok: 1.0
    constexpr std::string_view kOneWritten = "\x10n\0\x01\0\0\0"sv;     // n: 1
    if (received.size() < kHeaderBytes) return false;
    if (received.size() < LoadLittleEndian<std::uint32_t>(received)) return false;
    const std::string_view reply = received.substr(kHeaderBytes);
    const bool done = operation != Operation::kUpsert
                          ? operation == Operation::kQuery || reply.contains(id)
                          : reply.contains(kOneWritten) && !reply.contains("writeConcernError");
    if (!done || !reply.contains(kOk)) return Fail(ErrorCode::kInternal, "{}", Printable(reply));
    return true;
  }

 private:
  Result<std::string> Encode() {
    ASSIGN_OR_RETURN(const document::Value* command, parser_.ParseObject(command_));
    std::string message;
    message.reserve(1024);
    // The length, the request's number, the number it replies to, the operation and the flags.
    for (const std::int32_t field : {0, 1, 0, kOpMsg, 0}) AppendLittleEndian(message, field);
    message += '\0';  // A section that is one document.
    AppendBson(message, *command);
    SetLength(message, 0);
    return message;
  }

  std::string command_;  // As JSON.
  document::Parser parser_;
};

}  // namespace

std::unique_ptr<Protocol> MakeMongoProtocol() { return std::make_unique<MongoProtocol>(); }

}  // namespace parallax::bench
