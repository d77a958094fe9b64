#include "document/parser.h"

#include <algorithm>
#include <cstdlib>
#include <utility>
#include <vector>

#include <simdjson.h>

#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"

namespace parallax::document {

namespace ondemand = simdjson::ondemand;

namespace {

std::string Explain(simdjson::error_code error) {
  switch (error) {
    case simdjson::EMPTY: return "it is empty";
    case simdjson::UTF8_ERROR: return "it is not UTF-8";
    case simdjson::UNCLOSED_STRING: return "a string is never closed";
    case simdjson::UNESCAPED_CHARS:
      return "a string holds a line break or another control character";
    case simdjson::STRING_ERROR: return "a string has a bad escape, or half of a surrogate pair";
    case simdjson::TRAILING_CONTENT: return "more text follows the value";
    case simdjson::INCOMPLETE_ARRAY_OR_OBJECT:
      return "it does not end by closing its first bracket";
    case simdjson::TAPE_ERROR: return "a comma, colon, quote or bracket is missing or out of place";
    default: return simdjson::error_message(error);
  }
}

}  // namespace

// Appends the nodes of one JSON text. A member that returns false has set problem().
class TreeBuilder {
 public:
  TreeBuilder(std::vector<Value>& nodes, std::string_view text)
      : nodes_(nodes), has_escapes_(text.contains('\\')) {}

  const std::string& problem() const { return problem_; }

  // `source` is a simdjson document or value.
  template <typename Source>
  [[gnu::always_inline]] bool Add(Source& source, std::string_view key, std::size_t depth) {
    ondemand::json_type type{};
    std::string_view token;
    if (!Check(source.type().get(type))) return false;
    // A document's token comes in a result, and a value's comes bare.
    if (!Check(simdjson::simdjson_result<std::string_view>(source.raw_json_token()).get(token)))
      return false;
    const std::size_t index = nodes_.size();
    Value& node = nodes_.emplace_back();
    node.key_ = key;
    node.json_ = !token.empty() && token.back() > ' ' ? token : TrimWhitespace(token);
    switch (type) {
      case ondemand::json_type::object: return AddObject(source, index, depth);
      case ondemand::json_type::array: return AddArray(source, index, depth);
      case ondemand::json_type::string: return ReadString(source, node);
      case ondemand::json_type::number: return ReadNumber(source, node);
      default: return ReadLiteral(source, node);
    }
  }

  bool Check(simdjson::error_code error) {
    return error == simdjson::SUCCESS || Refuse(Explain(error));
  }

 private:
  bool Refuse(std::string problem) {
    problem_ = std::move(problem);
    return false;
  }

  template <typename Source>
  bool AddObject(Source& source, std::size_t index, std::size_t depth) {
    ondemand::object object;
    if (!CheckDepth(depth) || !Check(source.get_object().get(object))) return false;
    const char* end = nodes_[index].json_.begin() + 1;
    for (auto&& result : object) {
      if (!Check(result.error())) return false;
      ondemand::field& field = result.value_unsafe();  // Not a copy, which is slow to make.
      std::string_view key;
      if (!has_escapes_) {
        key = field.escaped_key();
      } else if (!Check(field.unescaped_key().get(key))) {
        return false;
      }
      const std::size_t child = nodes_.size();
      if (!Add(field.value(), key, depth + 1)) return false;
      end = nodes_[child].json_.end();
    }
    Close(index, Type::kObject, end);
    return CheckNamesDiffer(nodes_[index]);
  }

  template <typename Source>
  bool AddArray(Source& source, std::size_t index, std::size_t depth) {
    ondemand::array array;
    if (!CheckDepth(depth) || !Check(source.get_array().get(array))) return false;
    const char* end = nodes_[index].json_.begin() + 1;
    for (auto&& result : array) {
      const std::size_t child = nodes_.size();
      if (!Check(result.error()) || !Add(result.value_unsafe(), {}, depth + 1)) return false;
      end = nodes_[child].json_.end();
    }
    Close(index, Type::kArray, end);
    return true;
  }

  // Only white space lies between `content_end` and the closing bracket.
  void Close(std::size_t index, Type type, const char* content_end) {
    Value& node = nodes_[index];
    while (*content_end != '}' && *content_end != ']') ++content_end;
    node.type_ = type;
    node.descendants_ = nodes_.size() - index - 1;
    node.json_ = {node.json_.begin(), content_end + 1};
  }

  template <typename Source>
  bool ReadString(Source& source, Value& node) {
    node.type_ = Type::kString;
    if (has_escapes_) return Check(source.get_string().get(node.string_));
    node.string_ = node.json_.substr(1, node.json_.size() - 2);
    return Check(source.get_raw_json_string().error());
  }

  template <typename Source>
  bool ReadNumber(Source& source, Value& node) {
    ondemand::number number;
    const simdjson::error_code error = source.get_number().get(number);
    if (error == simdjson::SUCCESS && number.is_int64()) {
      node.type_ = Type::kInteger;
      node.integer_ = number.get_int64();
      node.number_ = static_cast<double>(node.integer_);
      return true;
    }
    node.type_ = Type::kDouble;
    if (error == simdjson::SUCCESS) {
      node.number_ = number.as_double();
      return true;
    }
    const auto digits = node.json_.substr(node.json_.starts_with('-') ? 1 : 0);
    const bool is_long_integer = error == simdjson::BIGINT_ERROR && !digits.starts_with('0') &&
                                 digits.find_first_not_of("0123456789") == std::string_view::npos;
    if (const auto nearest = ParseNumber<double>(node.json_); nearest && is_long_integer) {
      node.number_ = *nearest;
      return true;
    }
    return Refuse(Formatted("{} is not a JSON number, or is beyond the range of a double",
                            Abbreviate(node.json_)));
  }

  template <typename Source>
  bool ReadLiteral(Source& source, Value& node) {
    bool ignored = false;
    if (node.json_ == "null") {
      node.type_ = Type::kNull;
      return Check(source.is_null().get(ignored));
    }
    if (node.json_ != "true" && node.json_ != "false") {
      return Refuse(Formatted("'{}' is not a JSON value", Abbreviate(node.json_)));
    }
    node.type_ = Type::kBoolean;
    node.integer_ = node.json_ == "true" ? 1 : 0;
    return Check(source.get_bool().get(ignored));
  }

  bool CheckDepth(std::size_t depth) {
    return depth <= limits::kDocumentDepth ||
           Refuse(Formatted("it nests deeper than {} levels", limits::kDocumentDepth));
  }

  bool CheckNamesDiffer(const Value& object) {
    // Names that differ in this cheap fingerprint differ, which settles most small objects.
    std::uint64_t seen = 0;
    std::size_t count = 0;
    for (const Value& property : object) {
      if (++count > 24) return CheckNamesDifferBySorting(object);
      const std::string_view key = property.key_;
      const std::size_t hash = key.empty() ? 0 : key.size() * 7 + key.front() * 3UZ + key.back();
      const std::uint64_t bit = std::uint64_t{1} << (hash % 64);
      if ((seen & bit) != 0 && &object[key] != &property) return RefuseRepeat(key);
      seen |= bit;
    }
    return true;
  }

  bool CheckNamesDifferBySorting(const Value& object) {
    std::vector<std::string_view> keys;
    for (const Value& property : object) keys.push_back(property.key_);
    std::ranges::sort(keys);
    const auto repeat = std::ranges::adjacent_find(keys);
    return repeat == keys.end() || RefuseRepeat(*repeat);
  }

  bool RefuseRepeat(std::string_view key) {
    return Refuse(Formatted("an object has two properties named '{}'", Abbreviate(key)));
  }

  std::vector<Value>& nodes_;
  const bool has_escapes_;  // Most texts have none, and their strings then need no copy.
  std::string problem_;
};

struct Parser::Buffers {
  ondemand::parser parser;
  std::string padded_text;
  std::vector<Value> nodes;
};

Parser::Parser() : buffers_(std::make_unique<Buffers>()) {}
Parser::Parser(Parser&&) noexcept = default;
Parser& Parser::operator=(Parser&&) noexcept = default;
Parser::~Parser() = default;

Result<const Value*> Parser::Parse(std::string_view json) {
  // A parser may last as long as the server, and must not keep what one large text needed.
  constexpr std::size_t kMostKeptBytes = 256 * limits::kKibibyte;
  std::unique_ptr<Buffers> outgrown;  // `json` may lie in it.
  if (buffers_->padded_text.capacity() > std::max(kMostKeptBytes, 16 * json.size())) [[unlikely]]
    outgrown = std::exchange(buffers_, std::make_unique<Buffers>());
  auto& [parser, text, nodes] = *buffers_;
  text.assign(json).append(simdjson::SIMDJSON_PADDING, ' ');
  nodes.clear();
  TreeBuilder builder(nodes, json);
  ondemand::document root;
  const bool parsed =
      builder.Check(parser.iterate(text.data(), json.size(), text.size()).get(root)) &&
      builder.Add(root, {}, 0) &&
      builder.Check(nodes.front().json().size() == TrimWhitespace(json).size()
                        ? simdjson::SUCCESS
                        : simdjson::TRAILING_CONTENT);
  if (parsed) return &nodes.front();
  if (nodes.size() < 2)
    return Fail(ErrorCode::kInvalidArgument, "invalid JSON: {}", builder.problem());
  return Fail(ErrorCode::kInvalidArgument, "invalid JSON: {}, at or after byte {}",
              builder.problem(), nodes.back().json().data() - text.data() + 1);
}

Result<const Value*> Parser::ParseObject(std::string_view json) {
  ASSIGN_OR_RETURN(const Value* value, Parse(json));
  if (!value->is(Type::kObject)) {
    return Fail(ErrorCode::kInvalidArgument, "expected a JSON object, found {}",
                Abbreviate(value->json()));
  }
  return value;
}

bool IsValidUtf8(std::string_view text) { return simdjson::validate_utf8(text); }

}  // namespace parallax::document
