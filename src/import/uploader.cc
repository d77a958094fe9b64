#include "import/uploader.h"

#include "base/encoding.h"
#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"

namespace parallax::import {
namespace {

constexpr std::size_t kUploadBatchBytes = limits::kMebibyte;
constexpr std::size_t kUploadBatchRecords = 16'384;
static_assert(kUploadBatchBytes + limits::kDocumentBytes < limits::kRequestBytes);

}  // namespace

std::string Printable(std::string_view text) {
  std::string printable;
  while (!text.empty()) {
    std::size_t size = 1;
    while (size < text.size() && IsUtf8Continuation(text[size])) ++size;
    const std::string_view character = text.substr(0, size);
    text.remove_prefix(size);
    const bool is_control = character < " " || (character >= "\x7F" && character < "\u00A0");
    if (!is_control && document::IsValidUtf8(character)) {
      printable += character;
    } else {
      for (const char byte : character) printable += "\\x" + EncodeHex({&byte, 1});
    }
  }
  return printable;
}

Status Uploader::Add(std::uint64_t position, std::string_view json) {
  filling_.body.append(json).push_back('\n');
  return Append(position, {});
}

Status Uploader::Reject(std::uint64_t position, std::string reason) {
  return Append(position, std::move(reason));
}

void Uploader::Note(std::uint64_t position, std::string message) {
  report_(Formatted("{}:{}: note: {}", file_, position, message));
}

Status Uploader::Flush() {
  RETURN_IF_ERROR(Send());
  return Settle();
}

Status Uploader::Append(std::uint64_t position, std::string problem) {
  ++records_;
  filling_.records.push_back({file_, position, std::move(problem)});
  if (filling_.body.size() < kUploadBatchBytes && filling_.records.size() < kUploadBatchRecords)
    return {};
  return Send();
}

Status Uploader::Send() {
  RETURN_IF_ERROR(Settle());
  std::swap(sent_, filling_);
  filling_.body.clear();
  filling_.records.clear();
  reply_ = std::async(std::launch::async, [this] { return write_(sent_.body); });
  return {};
}

Status Uploader::Settle() {
  if (!reply_.valid()) return status_;
  status_ = Count(reply_.get());
  if (!status_ && totals_.written > 0 && !sent_.records.empty()) {
    const Record& first = sent_.records.front();
    status_ = WithContext(
        Formatted("nothing from {}:{} on is known to be imported", first.file, first.position),
        status_.error());
  }
  return status_;
}

Status Uploader::Count(const Result<std::string>& reply) {
  if (!reply) return std::unexpected(reply.error());
  ASSIGN_OR_RETURN(const document::Value* parsed, parser_.ParseObject(*reply));
  const document::Value& answer = *parsed;
  totals_.written += answer["written"].integer();
  totals_.replaced += answer["replaced"].integer();
  totals_.generated_ids += answer["generatedIds"].integer();
  totals_.restamped += answer["restamped"].integer();
  totals_.converted_ids += answer["convertedIds"].integer();
  totals_.missing_partition_keys += answer["missingPartitionKeys"].integer();

  std::vector<Record*> lines;
  for (Record& record : sent_.records) {
    if (record.problem.empty()) lines.push_back(&record);
  }
  std::int64_t answered = answer["written"].integer();
  for (const document::Value& error : answer["errors"]) {
    const std::int64_t line = error["line"].integer();
    if (line < 1 || line > std::ssize(lines)) continue;
    lines[line - 1]->problem = error["message"].string();
    if (error["code"].string() == "Conflict") ++totals_.conflicts;
    ++answered;
  }
  for (const Record& record : sent_.records) {
    if (record.problem.empty()) continue;
    ++totals_.rejected;
    report_(Formatted("{}:{}: {}", record.file, record.position, record.problem));
  }
  if (answered == std::ssize(lines)) return {};
  return Fail(ErrorCode::kInternal, "the server answered for {} of {} records", answered,
              lines.size());
}

}  // namespace parallax::import
