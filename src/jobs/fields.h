#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "base/result.h"
#include "document/value.h"
#include "jobs/pipeline.h"
#include "store/catalog.h"

// Reads the fields of a definition. Each error names the field, and never quotes its value, which
// may be a secret. A field that is left out gives `fallback`, or an error if there is none.
namespace parallax::jobs {

// Refuses anything but an object whose fields are all `known`. `what` names it, as in "a trigger".
[[nodiscard]] Status CheckFields(const document::Value& object,
                                 std::span<const std::string_view> known, std::string_view what);

// Refuses an empty string.
[[nodiscard]] Result<std::string_view> TextField(const document::Value& object,
                                                 std::string_view name,
                                                 std::optional<std::string_view> fallback = {});

// One of `choices`. The first is the fallback.
[[nodiscard]] Result<std::string_view> ChoiceField(const document::Value& object,
                                                   std::string_view name,
                                                   std::span<const std::string_view> choices);

[[nodiscard]] Result<std::int64_t> IntegerField(const document::Value& object,
                                                std::string_view name, std::int64_t least,
                                                std::int64_t most, std::int64_t fallback);

[[nodiscard]] Result<bool> FlagField(const document::Value& object, std::string_view name,
                                     bool fallback);

// "beginning", "now" or an ISO 8601 time.
[[nodiscard]] Result<Start> StartField(const document::Value& object, std::string_view name,
                                       std::string_view fallback);

// The container that the fields `database` and `container` name.
[[nodiscard]] Result<std::shared_ptr<const store::Container>> SourceContainer(
    const document::Value& object, const store::Catalog& catalog);

}  // namespace parallax::jobs
