// What travels from a server to its regions and its backups.

#include <memory>
#include <string>
#include <tuple>

#include "backup/manifest.h"
#include "base/packing.h"
#include "fuzz.h"
#include "region/protocol.h"
#include "store/catalog_codec.h"
#include "store/shipment.h"
#include "support/check.h"

namespace parallax::fuzz {
namespace {

void CheckManifest(std::string_view json) {
  const auto manifest = backup::Manifest::Decode(json);
  if (!manifest) return;
  for (const backup::File& file : manifest->files) {
    const std::string path = (std::filesystem::path("data") / file.path).lexically_normal();
    Require(path.starts_with("data/"), file.path);
  }
  const std::string written = manifest->Encode();
  Require(test::Must(backup::Manifest::Decode(written)).Encode() == written, written);
}

void CheckCatalogEntry(std::string_view json) {
  store::Catalog catalog;
  std::ignore = store::DecodeDatabase(json, catalog);
  std::ignore = store::DecodeContainer(json, catalog);
  std::ignore = store::DecodeChild(json, catalog);
}

void CheckPage(std::string_view bytes) {
  static const test::TemporaryFolder folder;
  static const auto rocks = test::Must(store::Rocks::Open({.folder = folder.path()}));
  const auto page = region::Page::Decode(bytes);
  if (!page) return;
  Require(test::Must(region::Page::Decode(page->Encode())).commits == page->commits,
          "other commits");
  for (Unpacker commits(page->commits); !commits.empty();) {
    store::Shipment shipment(*rocks, commits.Number());
    std::ignore = shipment.Add(*rocks, commits.Bytes());
  }
}

}  // namespace

void FuzzCopy(std::string_view input) {
  if (!input.starts_with('{')) return CheckPage(input);
  CheckManifest(input);
  CheckCatalogEntry(input);
}

}  // namespace parallax::fuzz
