#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lang/nosql/ast.h"
#include "lang/nosql/parser.h"
#include "lang/syntax/precedence.h"

namespace parallax::lang::nosql {

// What Parse is made of: parser.cc has the clauses, and expression_parser.cc the rest.
class Grammar {
 public:
  using Node = Expression;
  struct Meaning {
    Expression::Op op = Expression::Op::kCall;
    std::string_view function;  // For kCall, if it is not the operator's phrase.
  };
  using Operator = syntax::Operator<Meaning>;

  Grammar(std::vector<syntax::Token> tokens, const syntax::Dialect& dialect,
          const StringMap<Value>& parameters);

  [[nodiscard]] Result<Select> ParseQuery(Form form);

  // For syntax::ParseOperators.
  static std::span<const Operator> operators();
  [[nodiscard]] Result<Expression> ParseOperand();
  [[nodiscard]] Result<Expression> Apply(const Operator& op, syntax::Position position,
                                         std::vector<Expression> operands);

 private:
  [[nodiscard]] Result<Select> ParseSelect();
  [[nodiscard]] Status ParseProjection(Select& select);
  [[nodiscard]] Status ParseClauses(Select& select);
  [[nodiscard]] Status ParseFrom(Select& select);
  [[nodiscard]] Result<Source> ParseSource();
  [[nodiscard]] Status ParseOrderBy(Select& select);
  [[nodiscard]] Result<std::uint64_t> ParseCount();
  [[nodiscard]] Result<std::string> ParseAlias();  // Empty if there is none.

  [[nodiscard]] Result<Expression> ParseExpression(int min_precedence = 0);
  [[nodiscard]] Result<Expression> ParseAccess();  // A name, say, with its properties and indexes.
  [[nodiscard]] Status ParseList(std::string_view close, Expression& into);
  [[nodiscard]] Status ParseRest(const Operator& op, Expression& into);
  [[nodiscard]] Result<Value> ParseLiteral();
  [[nodiscard]] Status ParseObject(Expression& into);
  [[nodiscard]] Status ParseCall(Expression& into);
  [[nodiscard]] Status ParseSubquery(Expression::Op op, Expression& into);

  bool SeesName() const;
  [[nodiscard]] static Status CheckKeysDiffer(const Expression& object);
  // From where `start` points to the end of the last token taken.
  std::string_view TextFrom(const char* start) const;

  std::vector<const char*> token_ends_;
  syntax::TokenStream tokens_;
  const StringMap<Value>& parameters_;
  std::size_t joins_ = 0;
};

}  // namespace parallax::lang::nosql
