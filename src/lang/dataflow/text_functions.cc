// Strings, their encodings and their fingerprints.

#include <array>

#include "lang/dataflow/functions.h"
#include "routines/kernels.h"

namespace parallax::lang::dataflow {
namespace {

template <bool kAtStart, bool kAtEnd>
Bound TrimCharacters(Call& call) {
  const ExpressionPtr characters = call.Or(1, plan::Text(" \t\n\v\f\r"));
  Value text = call.values[0];
  if (kAtStart) text = Make(text.type, Function::kTrimStart, {text.expression, characters});
  return kAtEnd ? Make(text.type, Function::kTrimEnd, {text.expression, characters}) : text;
}

ExpressionPtr NotNegative(const ExpressionPtr& count) {
  return plan::When(plan::IsNotNull(count),
                    plan::Call(plan::kInt64, Function::kGreatest, {count, plan::Integer(0)}));
}

template <Function kEnd>
Bound TakeCharacters(Call& call) {
  return Make({Kind::kString}, kEnd, {call[0], NotNegative(call[1])});
}

// Takes the other characters, from the other end.
template <Function kOtherEnd>
Bound DropCharacters(Call& call) {
  const ExpressionPtr length = plan::Call(plan::kInt64, Function::kLength, {call[0]});
  const ExpressionPtr rest =
      plan::Call(plan::kInt64, Function::kSubtract, {length, NotNegative(call[1])});
  return Make({Kind::kString}, kOtherEnd, {call[0], NotNegative(rest)});
}

template <routines::Place kPlace>
Bound HasAtEnd(Call& call) {
  return Make({Kind::kBoolean}, Function::kMatchText,
              {call[0], call[1], plan::Option(kPlace), plan::Boolean(false)});
}

template <std::size_t kText, std::size_t kSought>
Bound FindPosition(Call& call) {
  return Make({Kind::kInteger}, Function::kFind,
              {call[kText], call[kSought], call.Or(2, plan::Integer(1))});
}

Bound ReplaceText(Call& call) {
  return Make(
      {Kind::kString}, Function::kReplace,
      {call[0], call[1], call.Or(2, plan::Text("")), plan::Option(plan::Collation::kBinary)});
}

Bound ConcatenateAll(Call& call) { return Value{Concatenate(call.From(0)), {Kind::kString}}; }

Bound JoinWithSeparator(Call& call) {
  Expressions arguments{call[0]};
  for (const Value& each : std::span(call.values).subspan(1)) {
    arguments.push_back(ToJson(each.type.is(Kind::kArray) ? each : Convert(each, {Kind::kString})));
  }
  return CallRoutine({Kind::kString}, "$flow_join", std::move(arguments));
}

Bound SplitToArray(Call& call) {
  return CallRoutine(ArrayOf({Kind::kString}), call.builtin.routine, call.From(0));
}

Bound CodeOfFirst(Call& call) {
  return Make({Kind::kInteger}, Function::kFirstCode, {call[0], plan::Boolean(true)});
}

Bound CharacterOfCode(Call& call) {
  const ExpressionPtr code =
      plan::Call(plan::kInt64, Function::kRemainder, {call[0], plan::Integer(256)});
  return Make({Kind::kString}, Function::kCharacter, {code, plan::Boolean(true)});
}

Bound NewUuid(Call& /*call*/) {
  return Make({Kind::kString}, Function::kLower, {plan::Call(plan::kText, Function::kNewUuid, {})});
}

Value BytesOfHex(const ExpressionPtr& hex) {
  return Make({Kind::kBinary}, Function::kHexToBytes, {hex, plan::Boolean(false)}, true);
}

ExpressionPtr HexOfBytes(const ExpressionPtr& bytes) {
  return plan::Call(plan::kText, Function::kBytesToHex, {bytes});
}

// The character set, if there is one, is the second argument.
ExpressionPtr Transcoded(const Call& call, std::string_view routine, ExpressionPtr input) {
  return CallRoutine({Kind::kString}, routine, {std::move(input), call.Or(1, plan::Text("UTF-8"))})
      .expression;
}

Bound EncodeText(Call& call) { return BytesOfHex(Transcoded(call, "$flow_encode", call[0])); }

Bound DecodeText(Call& call) {
  return Value{Transcoded(call, "$flow_decode", HexOfBytes(call[0])), {Kind::kString}};
}

Bound TextToBase64(Call& call) {
  return CallRoutine({Kind::kString}, "$flow_hex_to_base64",
                     {Transcoded(call, "$flow_encode", call[0])});
}

Bound TextFromBase64(Call& call) {
  const Value hex = CallRoutine({Kind::kString}, "$flow_base64_to_hex", {call[0]});
  return Value{Transcoded(call, "$flow_decode", hex.expression), {Kind::kString}};
}

// What is hashed: one value as its text, and several as a JSON array, so that no two lists collide.
ExpressionPtr FingerprintText(std::span<const Value> values) {
  if (values.size() == 1) return Convert(values[0], {Kind::kString}).expression;
  Expressions texts;
  for (const Value& each : values) texts.push_back(ToJsonOrNull(Convert(each, {Kind::kString})));
  return CallRoutine({Kind::kString}, "$flow_array", std::move(texts)).expression;
}

template <int kBits>
Bound DigestOfSize(Call& call) {
  return CallRoutine({Kind::kString}, "$flow_digest",
                     {FingerprintText(call.values), plan::Integer(kBits)});
}

Bound Sha2Digest(Call& call) {
  ASSIGN_OR_RETURN(std::int64_t bits, call.Known<std::int64_t>(0));
  if (bits == 0) bits = 256;
  if (bits != 224 && bits != 256 && bits != 384 && bits != 512) {
    return Invalid("sha2() gives 224, 256, 384 or 512 bits, not {}", bits);
  }
  return CallRoutine({Kind::kString}, "$flow_digest",
                     {FingerprintText(std::span(call.values).subspan(1)), plan::Integer(bits)});
}

Bound Crc32Checksum(Call& call) {
  return CallRoutine({Kind::kLong}, "$flow_crc32", {FingerprintText(call.values)});
}

constexpr auto kGivesText = ByRoutine<Kind::kString>;

constexpr auto kTextFunctions = std::to_array<Builtin>({
    {"ascii", "s", CodeOfFirst},
    {"char", "i", CharacterOfCode},
    {"concat", "s*", ConcatenateAll},
    {"concatWS", "sx*", JoinWithSeparator},
    {"crc32", "x*", Crc32Checksum},
    {"decode", "y|s", DecodeText},
    {"dropLeft", "si", DropCharacters<Function::kRight>},
    {"dropRight", "si", DropCharacters<Function::kLeft>},
    {"encode", "s|s", EncodeText},
    {"endsWith", "ss", HasAtEnd<routines::Place::kEnd>},
    {"escape", "ss", kGivesText, "$flow_escape"},
    {"fromBase64", "s|s", TextFromBase64},
    {"hex", "y",
     [](Call& call) -> Bound {
       return Make({Kind::kString}, Function::kLower, {HexOfBytes(call[0])});
     }},
    {"initCap", "s", kGivesText, "$flow_init_cap"},
    {"instr", "ss", FindPosition<0, 1>},
    {"jaroWinkler", "ss", ByRoutine<Kind::kDouble>, "$flow_jaro_winkler"},
    {"left", "si", TakeCharacters<Function::kLeft>},
    {"length", "s", ByFunction<Kind::kInteger, Function::kLength>},
    {"levenshtein", "ss", ByRoutine<Kind::kInteger>, "$flow_levenshtein"},
    {"like", "ss", ByRoutine<Kind::kBoolean>, "$flow_like"},
    {"locate", "ss|i", FindPosition<1, 0>},
    {"lower", "s", ByFunction<Kind::kString, Function::kLower>},
    {"lpad", "sis", kGivesText, "$flow_lpad"},
    {"ltrim", "s|s", TrimCharacters<true, false>},
    {"md5", "x*", DigestOfSize<128>},
    {"normalize", "s", kGivesText, "$flow_normalize"},
    {"regexExtract", "ss|i", kGivesText, "$flow_extract"},
    {"regexMatch", "ss", ByRoutine<Kind::kBoolean>, "$flow_matches"},
    {"regexReplace", "sss", kGivesText, "$flow_replace"},
    {"regexSplit", "ss", SplitToArray, "$flow_split"},
    {"replace", "ss|s", ReplaceText},
    {"reverse", "s", ByFunction<Kind::kString, Function::kReverse>},
    {"right", "si", TakeCharacters<Function::kRight>},
    {"rlike", "ss", ByRoutine<Kind::kBoolean>, "$flow_matches"},
    {"rpad", "sis", kGivesText, "$flow_rpad"},
    {"rtrim", "s|s", TrimCharacters<false, true>},
    {"sha1", "x*", DigestOfSize<160>},
    {"sha2", "ix*", Sha2Digest},
    {"soundex", "s", ByFunction<Kind::kString, Function::kSoundex>},
    {"split", "ss", SplitToArray, "split"},
    {"startsWith", "ss", HasAtEnd<routines::Place::kStart>},
    {"substring", "si|i", kGivesText, "$flow_substring"},
    {"substringIndex", "ssi", kGivesText, "$flow_substring_index"},
    {"toBase64", "s|s", TextToBase64},
    {"translate", "sss", kGivesText, "$flow_translate"},
    {"trim", "s|s", TrimCharacters<true, true>},
    {"unescape", "ss", kGivesText, "$flow_unescape"},
    {"unhex", "s", [](Call& call) -> Bound { return BytesOfHex(call[0]); }},
    {"upper", "s", ByFunction<Kind::kString, Function::kUpper>},
    {"uuid", "", NewUuid},
});

}  // namespace

std::span<const Builtin> TextFunctions() { return kTextFunctions; }

}  // namespace parallax::lang::dataflow
