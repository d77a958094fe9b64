#include "jobs/mirror/view.h"

#include "document/json_writer.h"
#include "jobs/mirror/memos.h"
#include "jobs/mirror/mirror.h"

namespace parallax::jobs::mirror {
namespace {

using std::chrono::steady_clock;
using store::Container;

std::optional<std::string> DefinitionOf(const Container& container) {
  if (!container.settings.view) return std::nullopt;
  std::string text;
  document::JsonWriter json(text);
  json.BeginObject().Key("kind").String(kViewKind).Key("name").String(container.path());
  json.Key("query").String(container.settings.view->query).EndObject();
  return text;
}

// Nothing until the job has begun.
std::optional<Progress> ProgressOf(const store::Store& store, const Container& view) {
  return store.Read(view.id, store::DocumentKey::OfMemo(MemoName(view.id, Memo::kProgress)))
      .value_or(std::nullopt)
      .transform([](const store::Document& memo) { return Progress::Decode(memo.body); });
}

}  // namespace

Preset ViewPreset(store::Store& store) {
  const auto make = [&store](const Definition& definition) -> Result<Pipeline> {
    const auto catalog = store.catalog();
    ASSIGN_OR_RETURN(const Spec spec,
                     SpecOfView(*catalog, catalog->ContainerWithId(definition.id)));
    return MakePipeline(store, spec);
  };
  return {.kind = std::string(kViewKind), .make = make, .implied_by = DefinitionOf};
}

Result<Spec> SpecOfView(const store::Catalog& catalog,
                        const std::shared_ptr<const Container>& view) {
  if (view == nullptr || !view->settings.view)
    return Fail(ErrorCode::kNotFound, "the view has been deleted");
  const store::ViewDefinition& definition = *view->settings.view;
  Spec spec{view->id, catalog.ContainerWithId(definition.source), view, definition.query};
  if (spec.source == nullptr) return Fail(ErrorCode::kNotFound, "the source has been deleted");
  return spec;
}

Status CheckView(const store::Catalog& catalog, const store::ContainerSettings& settings) {
  ASSIGN_OR_RETURN(
      const Spec spec,
      SpecOfView(catalog, std::make_shared<const Container>(Container{.settings = settings})));
  RETURN_IF_ERROR(Mapping::Make(spec, spec.source->settings.client_properties));
  return {};
}

bool IsBuilt(const store::Store& store, const Container& view) {
  const std::optional<Progress> progress = ProgressOf(store, view);
  return progress && progress->checkpoint >= progress->built_at;
}

bool HasTaken(const store::Store& store, const Container& view, store::Sequence sequence) {
  const std::optional<Progress> progress = ProgressOf(store, view);
  return progress && progress->checkpoint >= sequence;
}

bool IsCurrent(const store::Store& store, const Container& container) {
  if (!container.settings.view) return true;
  const auto source = store.catalog()->ContainerWithId(container.settings.view->source);
  if (source == nullptr || !IsCurrent(store, *source)) return false;
  const Result<store::LogEnd> end = store.EndOfLog(source->id);
  return end && HasTaken(store, container, end->sequence);
}

Status AwaitView(const store::Store& store, Runtime& jobs, const Container& container,
                 std::chrono::milliseconds timeout, const std::stop_token& stop) {
  if (!container.settings.view) return {};
  const auto deadline = steady_clock::now() + timeout;
  if (const auto source = store.catalog()->ContainerWithId(container.settings.view->source))
    RETURN_IF_ERROR(AwaitView(store, jobs, *source, timeout, stop));
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - steady_clock::now());
  return jobs.WaitUntil(container.path(), store.committed(), left, stop);
}

}  // namespace parallax::jobs::mirror
