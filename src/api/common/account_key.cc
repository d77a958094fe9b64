#include "api/common/account_key.h"

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/file_system.h"
#include "base/text.h"

namespace parallax::api {
namespace {

constexpr std::size_t kKeyBytes = 64;

constexpr auto kKeyTitles =
    std::to_array<std::string_view>({"primary key", "primary read-only key", "secondary key",
                                     "secondary read-only key", "local key"});

std::string_view FileOfKey(KeyName name) {
  return name == KeyName::kPrimary ? "key" : "secondary-key";
}

std::string RandomKey() { return EncodeBase64(RandomBytes(kKeyBytes)); }

Status CheckKeyText(std::string_view text) {
  if (!DecodeBase64(text).value_or("").empty()) return {};
  return Fail(ErrorCode::kInvalidArgument,
              "a key must be base64 text, such as `openssl rand -base64 48` prints");
}

}  // namespace

Result<std::unique_ptr<AccountKey>> AccountKey::Open(const std::filesystem::path& data_folder,
                                                     std::string_view fixed) {
  auto keys = std::make_unique<AccountKey>(data_folder);
  keys->Add(KeyName::kLocal, RandomKey(), "", {});
  if (!fixed.empty()) {
    RETURN_IF_ERROR(CheckKeyText(fixed));
    keys->is_fixed_ = true;
    keys->Publish(KeyName::kPrimary, fixed);
    return keys;
  }
  RETURN_IF_ERROR(keys->Load(KeyName::kPrimary));
  RETURN_IF_ERROR(keys->Load(KeyName::kSecondary));
  if (keys->Get(KeyName::kPrimary)->bytes == keys->Get(KeyName::kSecondary)->bytes) {
    return Fail(ErrorCode::kInvalidArgument,
                "{} is the same as the primary key, which could then not be revoked: remove it",
                (data_folder / FileOfKey(KeyName::kSecondary)).string());
  }
  return keys;
}

const Key* AccountKey::Find(std::string_view password) const {
  return FindIf([&](const Key& key) { return SecretsEqual(password, key.text); });
}

Status AccountKey::Regenerate(KeyName name) {
  const std::scoped_lock lock(mutex_);
  return Replace(name, RandomKey());
}

Status AccountKey::Adopt(std::string_view primary, std::string_view secondary) {
  RETURN_IF_ERROR(CheckKeyText(primary));
  if (!secondary.empty()) RETURN_IF_ERROR(CheckKeyText(secondary));
  const std::scoped_lock lock(mutex_);
  RETURN_IF_ERROR(Replace(KeyName::kPrimary, primary));
  return Replace(KeyName::kSecondary, secondary);
}

Status AccountKey::Load(KeyName name) {
  const std::filesystem::path path = folder_ / FileOfKey(name);
  const Result<std::string> contents = FileSystem::Local().ReadWhole(path);
  if (!contents && contents.error().code == ErrorCode::kNotFound) return Replace(name, RandomKey());
  if (!contents) return std::unexpected(contents.error());
  const std::string_view text = TrimWhitespace(*contents);
  if (const Status fit = CheckKeyText(text); !fit) return WithContext(path.string(), fit.error());
  Publish(name, text);
  return {};
}

Status AccountKey::Replace(KeyName name, std::string_view text) {
  const Key* current = Get(name);
  if (current != nullptr ? current->text == text : text.empty()) return {};
  if (is_fixed_) {
    return Fail(ErrorCode::kUnsupported,
                "the server was started with --key, so it has that one key until it is restarted");
  }
  const std::filesystem::path path = folder_ / FileOfKey(name);
  RETURN_IF_ERROR(text.empty()
                      ? FileSystem::Local().Remove(path)
                      : FileSystem::Local().WriteAtomically(path, std::string(text) + '\n'));
  Publish(name, text);
  return {};
}

void AccountKey::Publish(KeyName name, std::string_view text) {
  const bool is_primary = name == KeyName::kPrimary;
  const KeyName reader = is_primary ? KeyName::kPrimaryReadOnly : KeyName::kSecondaryReadOnly;
  std::stop_source& revoker = revokers_[is_primary ? 0 : 1];
  std::stop_source before = std::exchange(revoker, {});
  if (text.empty()) {
    current_[std::to_underlying(name)] = current_[std::to_underlying(reader)] = nullptr;
  } else {
    const std::string bytes = DecodeBase64(text).value_or("");
    const std::string derived =
        HmacSha256(bytes, "read-only key 1") + HmacSha256(bytes, "read-only key 2");
    Add(name, std::string(text), bytes, revoker.get_token());
    Add(reader, EncodeBase64(derived), derived, revoker.get_token());
  }
  before.request_stop();
}

void AccountKey::Add(KeyName name, std::string text, std::string bytes, std::stop_token revoked) {
  const bool only_reads = name == KeyName::kPrimaryReadOnly || name == KeyName::kSecondaryReadOnly;
  current_[std::to_underlying(name)] = &all_.emplace_back(
      only_reads ? KeyRole::kReadOnly : KeyRole::kAccount, name,
      kKeyTitles[std::to_underlying(name)], std::move(text), std::move(bytes), std::move(revoked));
}

}  // namespace parallax::api
