#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "polyfuse/spec/formula.h"
#include "polyfuse/spec/workload.h"

namespace polyfuse::frontend {

class Scope;

/// Some of the tensors, or of the rank variables, of one einsum.
struct NameSet {
  const Workload* workload = nullptr;
  const Einsum* einsum = nullptr;
  bool of_variables = false;
  std::uint64_t members = 0;  ///< By position in Einsum::operands or Einsum::variables.

  bool has(std::size_t position) const { return (members >> position & 1U) != 0; }
  std::size_t universe_size() const;
  NameSet with(std::uint64_t other_members) const { return {workload, einsum, of_variables, other_members}; }
  NameSet complement() const;
  const std::string& name_at(std::size_t position) const;
  std::vector<std::string> names() const;
};

/// What an expression yields. It is immutable and cheap to copy. The as_* functions throw ExpressionError.
class Value {
 public:
  enum class Kind { None, Boolean, Integer, Real, String, List, Dictionary, Set, Symbolic, Object };

  Value() = default;
  static Value boolean(bool value) { return {Kind::Boolean, Index{value ? 1 : 0}}; }
  static Value integer(Index value) { return {Kind::Integer, value}; }
  static Value real(double value) { return {Kind::Real, value}; }
  static Value string(std::string text);
  static Value list(std::vector<Value> items);
  /// Keys and values alternate. The keys must differ.
  static Value dictionary(std::vector<Value> keys_and_values);
  static Value set(const NameSet& set) { return {Kind::Set, set}; }
  /// A number that depends on call counts, which are not known yet.
  static Value symbolic(Formula formula);
  /// Its attributes are the scope's own names. The scope must outlive the value.
  static Value object(Scope& scope) { return {Kind::Object, &scope}; }

  /// While a Recording runs, its register that holds this value; otherwise -1.
  int origin() const { return origin_; }
  Value with_origin(int origin) const {
    Value marked = *this;
    marked.origin_ = origin;
    return marked;
  }

  Kind kind() const { return kind_; }
  bool is(Kind kind) const { return kind_ == kind; }
  bool is_integral() const { return is(Kind::Boolean) || is(Kind::Integer); }
  bool is_number() const { return is_integral() || is(Kind::Real); }

  /// Also takes a real number that is whole.
  Index as_integer() const;
  double as_real() const;
  const std::string& as_string() const;
  /// A list of sets counts as their union.
  NameSet as_set() const;
  Formula as_formula() const;
  Scope& as_object() const { return *std::get<Scope*>(data_); }
  /// Requires a List, or a Dictionary, whose keys and values alternate.
  const std::vector<Value>& items() const;

  bool truth() const;
  /// What a loop over it visits.
  std::vector<Value> elements() const;
  /// The value that a Dictionary has for the key.
  std::optional<Value> at(const Value& key) const;
  /// Items and characters, nested ones included: a bound on the work of visiting it.
  std::size_t size() const;
  bool equals(const Value& other) const;

  /// As Python prints it.
  std::string str() const;
  /// For messages, such as "the string 'a'".
  std::string describe() const;

 private:
  struct Collection;
  using Data = std::variant<Index, double, NameSet, Scope*, std::shared_ptr<const std::string>,
                            std::shared_ptr<const Collection>, std::shared_ptr<const Formula>>;

  Value(Kind kind, Data data) : kind_(kind), data_(std::move(data)) {}
  static Value collect(Kind kind, std::vector<Value> items);
  const Collection* collection() const;
  std::string repr() const;
  [[noreturn]] void expected(std::string_view what) const;

  Kind kind_ = Kind::None;
  int origin_ = -1;
  Data data_;
};

/// Throws ExpressionError if a value of that size would pass the limit.
void check_value_size(std::size_t size);

/// A decimal, hexadecimal, octal or binary literal with an optional sign, as YAML and Python write them.
std::optional<Value> parse_number(std::string_view text);

}  // namespace polyfuse::frontend
