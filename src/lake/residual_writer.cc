#include "lake/residual_writer.h"

namespace parallax::lake {

void ResidualWriter::StartRow() {
  text_.clear();
  json_.emplace(text_);
  open_is_array_.clear();
}

void ResidualWriter::Keep(const document::Value& value) {
  for (; written_steps_ < path_.size(); ++written_steps_) {
    const Step& step = path_[written_steps_];
    const auto* index = std::get_if<std::size_t>(&step);
    if (open_is_array_.size() == written_steps_) {
      open_is_array_.push_back(index != nullptr);
      index != nullptr ? json_->BeginArray() : json_->BeginObject();
    }
    if (index != nullptr) {
      json_->Integer(static_cast<std::int64_t>(*index));
    } else {
      json_->Key(std::get<std::string_view>(step));
    }
  }
  json_->Write(value);
}

std::string_view ResidualWriter::FinishRow() {
  if (!open_is_array_.empty()) Close();
  return text_;
}

void ResidualWriter::LeaveWritten() {
  if (open_is_array_.size() > path_.size()) Close();
  --written_steps_;
}

void ResidualWriter::Close() {
  open_is_array_.back() ? json_->EndArray() : json_->EndObject();
  open_is_array_.pop_back();
}

}  // namespace parallax::lake
