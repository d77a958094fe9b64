#include "lang/tsql/batch/batch.h"

#include <array>
#include <random>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "base/text.h"
#include "engine/engine.h"
#include "engine/folding.h"
#include "lang/tsql/secrets.h"
#include "query/fixture.h"

namespace parallax {
namespace {

namespace batch = lang::tsql::batch;

// Words are parted by spaces, so that mutations can work on them.
constexpr auto kBatches = std::to_array<std::string_view>({
    "DECLARE @a int = 1 , @s AS nvarchar ( max ) SET @a += 2 ; SELECT @a = 1 , @s = n FROM t",
    "DECLARE @t TABLE ( k int IDENTITY ( 1 , - 1 ) , s char DEFAULT 'x' NOT NULL , UNIQUE ( k , s "
    ") )",
    "INSERT INTO @t ( s ) VALUES ( 1 ) , ( 2 ) INSERT #t EXEC p 1 UPDATE @t SET s = 1 DELETE @t "
    "WHERE 1 = k",
    "WHILE 1 < 2 BEGIN IF 1 = 1 BREAK ; ELSE CONTINUE END RETURN - 1 \nGO 2\n PRINT 'x' KILL 51",
    "BEGIN TRY RAISERROR ( '%d' , 16 , 1 , 2 ) WITH NOWAIT END TRY BEGIN CATCH THROW END CATCH",
    "EXEC @a = d . sys . p @x = @a OUTPUT , DEFAULT , word EXECUTE ( 'a' + @s ) USE [d]",
    "SET NOCOUNT , FMTONLY ON SET ROWCOUNT 5 SET TRANSACTION ISOLATION LEVEL READ COMMITTED",
    "BEGIN TRAN x SAVE TRAN y ROLLBACK TRANSACTION y COMMIT WORK WAITFOR DELAY '00:01'",
    "CREATE OR ALTER VIEW s . v ( a ) AS SELECT 1 \nGO\n DROP VIEW IF EXISTS v , w CREATE SCHEMA s",
    "CREATE LOGIN l WITH PASSWORD = 'hush' , CHECK_POLICY = OFF ALTER LOGIN l DISABLE CREATE USER "
    "u FOR LOGIN l",
    "CREATE DATABASE SCOPED CREDENTIAL c WITH IDENTITY = 'i' , SECRET = 'hush' CREATE MASTER KEY",
    "CREATE EXTERNAL FILE FORMAT f WITH ( FORMAT_TYPE = CSV , FORMAT_OPTIONS ( FIRST_ROW = 2 ) )",
    "CREATE EXTERNAL TABLE t ( a int NULL , b ) WITH ( LOCATION = 'x' ) AS SELECT 1 CREATE TABLE "
    "#t ( n int )",
    "GRANT SELECT ON SCHEMA : : s TO u , public REVOKE REFERENCES ON CREDENTIAL : : c FROM u",
    "ALTER ROLE r ADD MEMBER u ALTER DATABASE CURRENT COLLATE c DENY SELECT ON d . . t TO r",
});

std::string MutatedBatch(std::mt19937& random) {
  const auto any_seed = [&] { return Split(kBatches[random() % kBatches.size()], ' '); };
  std::vector<std::string_view> words = any_seed();
  for (auto edits = 1 + random() % 3; edits > 0 && !words.empty(); --edits) {
    const std::vector<std::string_view> donor = any_seed();
    const auto place = words.begin() + static_cast<int>(random() % words.size());
    const auto from = donor.begin() + static_cast<int>(random() % donor.size());
    switch (random() % 6) {
      case 0: words.erase(place); break;
      case 1: words.erase(place, words.end()); break;
      case 2: words.insert(place, from, donor.end()); break;
      case 3: *place = from->substr(0, 1); break;
      default: *place = *from;
    }
  }
  std::string text;
  for (const std::string_view word : words) text.append(word).append(" ");
  return text;
}

TEST(Batch, SeedsParse) {
  for (const std::string_view seed : kBatches) {
    const auto parts = batch::ParseScript(seed);
    for (const batch::ScriptPart& part : parts.value()) {
      EXPECT_TRUE(part.batch) << seed << "\n" << part.batch.error().message;
    }
  }
}

TEST(Batch, SurvivesMutatedScripts) {
  std::mt19937 random(1);
  int parsed = 0;
  for (int round = 0; round < 10'000; ++round) {
    const std::string text = MutatedBatch(random);
    std::ignore = batch::ParseParameters(std::string_view(text).substr(text.find(' ') + 1));
    std::ignore = batch::ParseObjectName(text);
    // A stray quote turns strings into words.
    if (lang::tsql::MayHoldSecrets(text) && !text.contains(" ' ") && !text.starts_with("' ")) {
      ASSERT_FALSE(lang::tsql::HideSecrets(text).contains("hush")) << text;
    }
    const auto parts = batch::ParseScript(text);
    if (!parts) continue;
    for (const batch::ScriptPart& part : *parts) {
      parsed += part.batch ? 1 : 0;
      if (part.batch) continue;
      ASSERT_NE(part.batch.error().code, ErrorCode::kInternal) << text;
      ASSERT_TRUE(part.batch.error().message.contains("(line ")) << text;
    }
  }
  EXPECT_GT(parsed, 300);
}

TEST(Batch, HidesOnlyTheKeysOfAView) {
  EXPECT_EQ(
      lang::tsql::HideKeys("'Account=a;KEY=k+/==;Database=d' WHERE key = 1 AND u = 'x?sig=s&a'"),
      "'Account=a;KEY=***;Database=d' WHERE key = 1 AND u = 'x?sig=***&a'");
}

std::string RandomValue(std::mt19937& random, int depth) {
  constexpr auto kLeaves = std::to_array<std::string_view>(
      {"0", "1", "-7", "2147483647", "CAST(-9223372036854775808 AS bigint)", "2.50", "1e0", "NULL",
       "CAST(NULL AS int)", "'12'", "'ab '", "'AB'", "N'é'", "CAST(1 AS bit)", "0x01"});
  constexpr auto kForms =
      std::to_array<std::string_view>({"($ + $)",
                                       "($ - $)",
                                       "($ * $)",
                                       "($ / $)",
                                       "($ % $)",
                                       "($ & $)",
                                       "($ | $)",
                                       "(- $)",
                                       "LEN($)",
                                       "LOWER($)",
                                       "COALESCE($, $)",
                                       "CONCAT($, $)",
                                       "TRY_CAST($ AS int)",
                                       "CAST($ AS varchar(4))",
                                       "CAST($ AS bit)",
                                       "CAST($ AS float)",
                                       "IIF($ < $, $, $)",
                                       "IIF($ NOT IN ($, $), 1, 0)",
                                       "IIF($ = $ OR $ >= $, 1, 0)",
                                       "IIF(NOT ($ <> $ AND $ IS NULL), 1, 0)"});
  if (depth == 0) return std::string(kLeaves[random() % kLeaves.size()]);
  std::string text;
  for (const char c : kForms[random() % kForms.size()]) {
    text += c == '$' ? RandomValue(random, static_cast<int>(random() % depth)) : std::string(1, c);
  }
  return text;
}

TEST(Folding, AgreesWithTheEngine) {
  SchemaOnlyLake lake;
  const auto engine = *engine::Engine::Open({});
  std::mt19937 random(1);
  int folded = 0;
  for (int round = 0; round < 2000; ++round) {
    const std::string text = "SELECT " + RandomValue(random, 2);
    const auto query = lake.Compile(text, round % 2 == 0 ? "d" : "master");
    const auto row = query ? engine::FoldRow(*query) : std::nullopt;
    if (!row) continue;
    ++folded;
    const auto compare = [&](std::span<const plan::Value> values) {
      EXPECT_TRUE(plan::Own(values[0]) == row->front()) << text;
      return Status();
    };
    // The engine may work out a constant in a branch that is not taken, and fail on it.
    const bool has_branch = text.contains("IIF") || text.contains("COALESCE");
    const Status status = engine->Run(*query, compare, {});
    EXPECT_TRUE(status || (has_branch && status.error().number != 0)) << text;
  }
  EXPECT_GT(folded, 500);
}

}  // namespace
}  // namespace parallax
