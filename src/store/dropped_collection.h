#pragma once

#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/encoding.h"
#include "store/internal_container.h"

// A collection's log goes with it, but change streams may not have read it all. So one may first be
// made internal, by replacing its settings with some that have no partition key. It then has no
// name and outlasts even its database, and its version and time are those of the drop.
namespace parallax::store {

inline bool IsDropped(const ContainerSettings& settings) {
  return settings.collection && IsInternal(settings);
}

// The latest drop of a collection whose log is gone. The store keeps it as a note.
struct LostDrop {
  // An empty name stands for all databases.
  static std::string NoteName(std::string_view database) {
    return "lost-drop/" + std::string(database);
  }

  static LostDrop Decode(std::string_view note) {
    if (note.empty()) return {};
    const auto milliseconds = LoadLittleEndian<std::int64_t>(note.substr(sizeof(Sequence)));
    return {LoadLittleEndian<Sequence>(note), Timestamp(std::chrono::milliseconds(milliseconds))};
  }

  std::string Encode() const {
    std::string note;
    AppendLittleEndian(note, sequence);
    AppendLittleEndian<std::int64_t>(note, time.time_since_epoch().count());
    return note;
  }

  Sequence sequence = 0;
  Timestamp time;
};

}  // namespace parallax::store
