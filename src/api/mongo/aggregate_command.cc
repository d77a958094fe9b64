// The stages that read something other than a collection's documents are opened here.
#include <utility>

#include "api/mongo/commands.h"
#include "lang/mongo/pipeline.h"

namespace parallax::api::mongo {
namespace {

using lang::mongo::Pipeline;

// A change stream's events, after the stages that follow it.
class PipedEvents final : public lang::mongo::Stream {
 public:
  PipedEvents(Cursor& cursor, Pipeline pipeline)
      : cursor_(cursor), pipeline_(std::move(pipeline)) {}

  Result<bson::Value> Next() override {
    while (!cursor_.changes->has_ended()) {
      ASSIGN_OR_RETURN(const bson::Value event, cursor_.changes->Next());
      if (!event.exists()) break;
      ASSIGN_OR_RETURN(const bson::Value result, pipeline_.Transform(event, buffer_));
      if (!result.exists()) {
        RETURN_IF_ERROR(cursor_.reader->KeepGoing());
        continue;
      }
      if (bson::Identical(result["_id"], event["_id"])) return result;
      return Refuse(Code::kChangeStreamFatalError,
                    "the pipeline changed an event's _id, which is its resume token");
    }
    return bson::Value();
  }

 private:
  Cursor& cursor_;
  const Pipeline pipeline_;
  std::string buffer_;
};

Result<Pipeline> ParseAfterFirst(bson::Value stages, const lang::mongo::Variables& variables) {
  std::string bytes;
  bson::Builder rest(bytes, bson::Type::kArray);
  for (auto stage = ++stages.begin(); stage != stages.end(); ++stage) rest.Push(stage->value);
  return Pipeline::Parse(rest.Finish(), variables);
}

Status OpenChanges(Call& call, std::string_view collection, bson::Value options, Pipeline rest,
                   Cursor& cursor) {
  if (const std::string_view stage = rest.FirstStageOverMany(); !stage.empty())
    return Refuse(Code::kIllegalOperation, "{} is not permitted in a $changeStream pipeline",
                  stage);
  ASSIGN_OR_RETURN(cursor.changes, parallax::mongo::ChangeStream::Open(
                                       call.services().collections, std::string(call.database()),
                                       std::string(collection), options));
  cursor.documents = std::make_unique<PipedEvents>(cursor, std::move(rest));
  return {};
}

Result<lang::mongo::StreamPtr> OpenStatistics(const Call& call, bson::Value options) {
  ASSIGN_OR_RETURN(const Fields fields, Fields::Check(options, "$collStats",
                                                      {{"storageStats", Takes::kObject},
                                                       {"count", Takes::kObject},
                                                       {"latencyStats", Takes::kNothing},
                                                       {"queryExecStats", Takes::kNothing}}));
  ASSIGN_OR_RETURN(const CollectionPointer collection, call.RequireCollection());
  std::string bytes;
  bson::Builder statistics(bytes);
  statistics.String("ns", collection->name());
  if (const bson::Value storage = fields["storageStats"]; storage.exists()) {
    AddCollectionStats(call, *collection, ClampedInteger(storage["scale"]),
                       statistics.BeginObject("storageStats"));
    statistics.End();
  }
  if (fields["count"].exists()) statistics.Integer("count", UsageOf(call, *collection).documents);
  statistics.Finish();
  return lang::mongo::StreamOf({std::move(bytes)});
}

}  // namespace

Result<CursorPointer> OpenAggregate(Call& call) {
  using enum Takes;
  ASSIGN_OR_RETURN(const Fields fields, call.Expect({{"pipeline", kArray, kRequired},
                                                     {"cursor", kObject},
                                                     {"explain", kFlag},
                                                     {"allowDiskUse", kFlag},
                                                     {"bypassDocumentValidation", kFlag},
                                                     {"collation", kCollation},
                                                     {"hint", kHint},
                                                     {"let", kObject}}));
  const bool is_on_database = call.command().begin()->value.number() == 1;
  ASSIGN_OR_RETURN(const std::string_view collection, is_on_database ? "" : call.CollectionName());
  ASSIGN_OR_RETURN(const auto variables, call.Variables());
  CursorPointer cursor = NewCursor(call, is_on_database ? "$cmd.aggregate" : collection);

  const bson::Value stages = fields["pipeline"];
  const bson::Value first = stages.At(0).size() == 1 ? stages.At(0) : bson::Value();
  if (const bson::Value options = first["$changeStream"]; options.exists()) {
    ASSIGN_OR_RETURN(Pipeline rest, ParseAfterFirst(stages, variables));
    RETURN_IF_ERROR(OpenChanges(call, collection, options, std::move(rest), *cursor));
  } else if (first["$collStats"].exists()) {
    ASSIGN_OR_RETURN(const Pipeline rest, ParseAfterFirst(stages, variables));
    ASSIGN_OR_RETURN(auto statistics, OpenStatistics(call, first["$collStats"]));
    ASSIGN_OR_RETURN(cursor->documents, rest.Run(std::move(statistics), *cursor->reader));
  } else {
    ASSIGN_OR_RETURN(const Pipeline pipeline, Pipeline::Parse(stages, variables));
    if (const bson::Value hint = fields["hint"]; hint.is_string() || !hint.empty())
      cursor->reader->set_hint(hint);
    ASSIGN_OR_RETURN(cursor->documents, pipeline.Run(collection, *cursor->reader));
  }
  return cursor;
}

Handled Aggregate(Call& call) {
  if (call.command()["explain"].truthy()) return Explain(call);
  if (!call.command()["cursor"].exists()) {
    return Refuse(
        Code::kFailedToParse,
        "The 'cursor' option is required, except for aggregate with the explain argument");
  }
  ASSIGN_OR_RETURN(const std::int64_t count, FirstBatchSize(call));
  ASSIGN_OR_RETURN(CursorPointer cursor, OpenAggregate(call));
  return SendCursor(call, std::move(cursor), count);
}

}  // namespace parallax::api::mongo
