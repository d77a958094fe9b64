#include "tools/generator.h"

#include <array>
#include <chrono>
#include <cmath>
#include <format>

#include "base/encoding.h"
#include "document/json_writer.h"
#include "tools/random.h"

namespace parallax::bench {
namespace {

using document::JsonWriter;

constexpr std::int64_t kStartMilliseconds = 1'767'225'600'000;
constexpr std::int64_t kStepMilliseconds = 100;

constexpr std::int64_t kDevices = 100'000;
constexpr std::int64_t kCustomers = 500'000;
constexpr std::int64_t kProducts = 20'000;
constexpr std::int64_t kVisitors = 1'000'000;

constexpr std::array kCountries = {"US", "DE", "GB", "IN", "JP", "FR", "BR", "CA", "AU", "NL",
                                   "ES", "IT", "MX", "SE", "PL", "KR", "SG", "NO", "ZA", "NZ"};

std::string Numbered(std::string_view prefix, std::int64_t number) {
  return std::string(prefix) + std::to_string(number);
}

// Always has a fraction, so that every system infers the same type.
std::string Decimal(double value) {
  const std::int64_t hundredths = std::llround(std::abs(value) * 100);
  std::string text = Numbered(value < 0 && hundredths > 0 ? "-" : "", hundredths / 100);
  return text + Numbered(hundredths % 100 < 10 ? ".0" : ".", hundredths % 100);
}

// What stays the same about a device, a customer or a product whenever it appears.
Random Traits(std::int64_t entity) { return {0, static_cast<std::uint64_t>(entity)}; }

std::int64_t Milliseconds(std::int64_t number, Random& random) {
  return kStartMilliseconds + (number * kStepMilliseconds) + random.Below(20 * kStepMilliseconds);
}

void WriteHealth(Random& random, JsonWriter& json) {
  static constexpr std::array kRoutine = {"periodic report", "threshold crossed", "heartbeat",
                                          "woke from sleep", "settings applied"};
  static constexpr std::array kTrouble = {"uplink timeout after ", "sensor drift for ",
                                          "retrying handshake for ", "gateway timeout after ",
                                          "supply voltage low for "};
  if (random.Chance(0.9)) {
    json.Key("status").String("ok").Key("message").String(random.Pick(kRoutine));
    return;
  }
  json.Key("status").String(random.Chance(0.8) ? "warning" : "error");
  const std::string_view trouble = random.Pick(kTrouble);
  json.Key("message").String(Numbered(trouble, random.Skewed(30'000)) + " ms");
}

void WriteTelemetry(std::int64_t number, Random& random, JsonWriter& json) {
  static constexpr std::array kModels = {"TH-200", "TH-210", "AQ-50", "TH-300", "PX-7",  "AQ-75",
                                         "VB-12",  "PX-9",   "FL-40", "VB-20",  "FL-45", "GW-1"};
  static constexpr std::array kFirmware = {"4.2.1", "4.2.0", "4.1.7", "4.0.3", "3.9.12", "3.8.0"};
  const std::int64_t device = random.Skewed(kDevices);
  Random traits = Traits(device);
  const std::int64_t site = traits.Skewed(2000);
  Random site_traits = Traits(kDevices + site);

  json.Key("ts").Integer(Milliseconds(number, random));
  json.Key("device").BeginObject();
  json.Key("serial").String(Numbered("dev-", 100'000 + device));
  json.Key("model").String(traits.Pick(kModels));
  json.Key("firmware").String(traits.Pick(kFirmware)).EndObject();
  json.Key("location").BeginObject();
  json.Key("country").String(site_traits.Pick(kCountries));
  json.Key("site").String(Numbered("site-", site));
  json.Key("lat").Json(Decimal(site_traits.Normal(35, 14)));
  json.Key("lon").Json(Decimal(site_traits.Normal(0, 50))).EndObject();
  json.Key("reading").BeginObject();
  json.Key("temperature").Json(Decimal(random.Normal(traits.Normal(21, 6), 3)));
  json.Key("humidity").Json(Decimal(random.Normal(50, 14)));
  json.Key("battery").Integer(100 - random.Skewed(100));
  json.Key("rssi").Integer(std::llround(random.Normal(-70, 10))).EndObject();
  json.Key("uptime").Integer(random.Skewed(10'000'000));
  json.Key("charging").Boolean(random.Chance(0.15));
  WriteHealth(random, json);
}

// Gives the price of them all.
double WriteItems(Random& random, JsonWriter& json) {
  static constexpr std::array kCategories = {"grocery", "clothing", "home",   "electronics",
                                             "books",   "toys",     "garden", "sport"};
  double total = 0;
  json.BeginArray();
  for (std::int64_t left = 1 + random.Skewed(8); left > 0; --left) {
    const std::int64_t product = random.Skewed(kProducts);
    const std::int64_t quantity = 1 + random.Skewed(5);
    Random traits = Traits(product);
    const double price = std::ceil(traits.LogNormal(18, 1)) - 0.01;
    json.BeginObject().Key("sku").String(Numbered("sku-", product));
    json.Key("category").String(traits.Pick(kCategories));
    json.Key("quantity").Integer(quantity).Key("price").Json(Decimal(price)).EndObject();
    total += price * static_cast<double>(quantity);
  }
  json.EndArray();
  return total;
}

void WriteCustomer(std::int64_t customer, JsonWriter& json) {
  static constexpr std::array kNames = {"maria", "james", "wei",   "aisha", "lucas", "yuki",
                                        "olga",  "ravi",  "chloe", "omar",  "ines",  "tomas"};
  static constexpr std::array kDomains = {"@mail.example", "@post.example", "@inbox.example",
                                          "@campus.example", "@works.example"};
  static constexpr std::array kTiers = {"basic", "silver", "gold", "platinum"};
  Random traits = Traits(customer);
  std::string email = Numbered(traits.Pick(kNames), customer);
  email += traits.Pick(kDomains);
  json.BeginObject().Key("number").Integer(customer).Key("email").String(email);
  json.Key("tier").String(traits.Pick(kTiers));
  json.Key("address").BeginObject().Key("country").String(traits.Pick(kCountries));
  json.Key("city").String(Numbered("city-", traits.Skewed(5000))).EndObject().EndObject();
}

void WriteOrder(std::int64_t number, Random& random, JsonWriter& json) {
  static constexpr std::array kStates = {"delivered", "shipped", "paid", "returned", "cancelled"};
  static constexpr std::array kMethods = {"card", "wallet", "transfer", "invoice", "voucher"};
  static constexpr std::array kTags = {"mobile", "promotion", "gift", "express", "subscription"};
  const std::int64_t milliseconds = Milliseconds(number, random);
  const std::chrono::sys_time<std::chrono::milliseconds> time{
      std::chrono::milliseconds(milliseconds)};

  json.Key("ts").Integer(milliseconds);
  json.Key("placed").String(std::format("{:%F}", time));
  json.Key("status").String(random.Pick(kStates));
  WriteCustomer(random.Skewed(kCustomers), json.Key("customer"));
  const double total = WriteItems(random, json.Key("items"));
  json.Key("total").Json(Decimal(total));
  json.Key("payment").BeginObject().Key("method").String(random.Pick(kMethods));
  json.Key("attempts").Integer(random.Chance(0.93) ? 1 : 2 + random.Skewed(3)).EndObject();
  if (random.Chance(0.2)) json.Key("coupon").String(Numbered("SAVE", random.Skewed(200)));
  json.Key("tags").BeginArray();
  for (const char* tag : kTags) {
    if (random.Chance(0.2)) json.String(tag);
  }
  json.EndArray();
}

// Each kind of event has nine properties of its own, such as search_count, and sends most of them.
void WriteEventProperties(std::string_view kind, Random& random, JsonWriter& json) {
  static constexpr std::array kSources = {"menu", "link", "shortcut", "banner", "email", "widget"};
  static constexpr std::array kResults = {"done", "abandoned", "failed", "deferred"};
  const auto has = [&](std::string_view suffix, double probability) {
    const bool present = random.Chance(probability);
    if (present) json.Key(std::string(kind).append(suffix));
    return present;
  };
  json.BeginObject();
  if (has("_source", 1)) json.String(random.Pick(kSources));
  if (has("_ms", 0.9)) json.Integer(std::llround(random.LogNormal(250, 1)));
  if (has("_result", 0.8)) json.String(random.Pick(kResults));
  if (has("_target", 0.7)) json.String(Numbered("item-", random.Skewed(50'000)));
  if (has("_count", 0.6)) json.Integer(random.Skewed(200));
  if (has("_value", 0.5)) json.Json(Decimal(random.LogNormal(30, 1)));
  if (has("_first", 0.4)) json.Boolean(random.Chance(0.1));
  if (has("_variant", 0.3)) json.String(Numbered("trial-", random.Below(12)));
  if (has("_retries", 0.2)) json.Integer(random.Skewed(6));
  json.EndObject();
}

void WriteEvent(std::int64_t number, Random& random, JsonWriter& json) {
  static constexpr std::array kKinds = {
      "view",    "click",  "scroll",   "search",   "play",    "pause",  "cart",    "login",
      "filter",  "share",  "purchase", "like",     "comment", "follow", "upload",  "download",
      "rate",    "save",   "logout",   "signup",   "invite",  "notify", "dismiss", "install",
      "upgrade", "refund", "report",   "feedback", "crash",   "sync",   "export",  "print",
      "zoom",    "mute",   "block",    "archive"};
  static constexpr std::array kPlatforms = {"android", "ios", "windows", "macos", "linux"};
  static constexpr std::array kSections = {"/products/", "/articles/", "/videos/",
                                           "/help/",     "/account/",  "/checkout/"};
  const std::string_view kind = random.Pick(kKinds);
  const std::int64_t visitor = random.Skewed(kVisitors);
  Random traits = Traits(visitor);

  json.Key("ts").Integer(Milliseconds(number, random));
  json.Key("kind").String(kind).Key("visitor").String(Numbered("v-", visitor));
  json.Key("context").BeginObject().Key("platform").String(traits.Pick(kPlatforms));
  json.Key("country").String(traits.Pick(kCountries));
  const std::string_view section = random.Pick(kSections);
  json.Key("page").String(Numbered(section, random.Skewed(10'000))).EndObject();
  WriteEventProperties(kind, random, json.Key("props"));
}

}  // namespace

void Generator::Append(std::string_view id, std::int64_t number, std::string& out) const {
  Random random(Scramble(seed) + 1, static_cast<std::uint64_t>(number));
  JsonWriter json(out);
  json.BeginObject().Key(id_property).String(id);
  switch (shape) {
    case Shape::kTelemetry: WriteTelemetry(number, random, json); break;
    case Shape::kOrders: WriteOrder(number, random, json); break;
    case Shape::kEvents: WriteEvent(number, random, json); break;
  }
  json.EndObject();
}

std::string DocumentId(std::int64_t key) {
  std::string bytes;
  AppendBigEndian(bytes, Scramble(static_cast<std::uint64_t>(key) + 1));
  return EncodeHex(bytes);
}

}  // namespace parallax::bench
