#include "lake/arrow_bridge.h"

#include <algorithm>

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/type.h>

namespace parallax::lake {
namespace {

using document::Type;

arrow::Status ToArrowStatus(const Status& status) {
  return status ? arrow::Status::OK() : arrow::Status::IOError(status.error().message);
}

class Input final : public arrow::io::RandomAccessFile {
 public:
  explicit Input(std::unique_ptr<ReadableFile> file) : file_(std::move(file)) {}

  arrow::Result<int64_t> GetSize() override { return static_cast<int64_t>(file_->size()); }

  using RandomAccessFile::ReadAt;
  arrow::Result<int64_t> ReadAt(int64_t position, int64_t count, void* out) override {
    ARROW_RETURN_NOT_OK(ToArrowStatus(file_->ReadAt(
        position, std::span(static_cast<char*>(out), static_cast<std::size_t>(count)))));
    return count;
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t position, int64_t count) override {
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer, arrow::AllocateBuffer(count));
    ARROW_RETURN_NOT_OK(ReadAt(position, count, buffer->mutable_data()));
    return buffer;
  }

  // Threads share the file, so it has no position.
  arrow::Status Seek(int64_t /*position*/) override { return NoPosition(); }
  arrow::Result<int64_t> Tell() const override { return NoPosition(); }
  arrow::Result<int64_t> Read(int64_t /*count*/, void* /*out*/) override { return NoPosition(); }
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t /*count*/) override {
    return NoPosition();
  }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  static arrow::Status NoPosition() { return arrow::Status::NotImplemented("reading in sequence"); }

  std::unique_ptr<ReadableFile> file_;
};

class Output final : public arrow::io::OutputStream {
 public:
  explicit Output(std::unique_ptr<WritableFile> file) : file_(std::move(file)) {}

  using OutputStream::Write;
  arrow::Status Write(const void* bytes, int64_t count) override {
    size_ += count;
    return ToArrowStatus(
        file_->Append({static_cast<const char*>(bytes), static_cast<std::size_t>(count)}));
  }

  arrow::Result<int64_t> Tell() const override { return size_; }
  bool closed() const override { return closed_; }
  arrow::Status Close() override {
    closed_ = true;
    return ToArrowStatus(file_->Sync());
  }

 private:
  std::unique_ptr<WritableFile> file_;
  int64_t size_ = 0;
  bool closed_ = false;
};

}  // namespace

Status FromArrow(const arrow::Status& status) {
  if (status.ok()) return {};
  return Fail(status.IsOutOfMemory() ? ErrorCode::kExhausted : ErrorCode::kIo, "{}",
              status.message());
}

std::shared_ptr<arrow::io::RandomAccessFile> ToArrow(std::unique_ptr<ReadableFile> file) {
  return std::make_shared<Input>(std::move(file));
}

std::shared_ptr<arrow::io::OutputStream> ToArrow(std::unique_ptr<WritableFile> file) {
  return std::make_shared<Output>(std::move(file));
}

std::shared_ptr<arrow::DataType> ArrowType(const Field& field) {
  switch (field.type) {
    case Type::kBoolean: return arrow::boolean();
    case Type::kInteger: return arrow::int64();
    case Type::kDouble: return arrow::float64();
    case Type::kArray: return arrow::list(ArrowType(field.children.front()));
    case Type::kObject: {
      arrow::FieldVector members;
      for (const Field& child : field.children) {
        if (child.is_stored()) members.push_back(arrow::field(child.stored_name, ArrowType(child)));
      }
      return arrow::struct_(members);
    }
    default: return arrow::utf8();
  }
}

const Field& SequenceField() {
  static const Field kField = PlainField(kSequenceColumn, Type::kInteger);
  return kField;
}

const Field& ResidualField() {
  static const Field kField = PlainField(kResidualColumn, Type::kString);
  return kField;
}

Field WithHiddenFields(Field root) {
  root.children.push_back(SequenceField());
  root.children.push_back(ResidualField());
  return root;
}

}  // namespace parallax::lake
