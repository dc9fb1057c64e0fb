#pragma once

#include <optional>
#include <utility>

#include "poly/line.h"

namespace polyfuse::poly {

/// A line that factors share, with the results of what was asked of it before. The operands and holders of an
/// einsum ask much the same of its lines. Like an isl object, it must not pass to another thread.
class SharedLine {
 public:
  /// None.
  SharedLine() = default;
  explicit SharedLine(Line line) : node_(new (Pool::take(sizeof(Node))) Node{std::move(line)}) {}
  SharedLine(const SharedLine& other) : node_(other.node_) {
    if (node_ != nullptr) ++node_->owners;
  }
  SharedLine(SharedLine&& other) noexcept : node_(std::exchange(other.node_, nullptr)) {}
  SharedLine& operator=(SharedLine other) noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  ~SharedLine() {
    if (node_ != nullptr && --node_->owners == 0) destroy(node_);
  }

  const Line* get() const { return node_ != nullptr ? &node_->line : nullptr; }

  // As those of Line.
  Count count() const;
  SharedLine without(Keys dropped) const;
  SharedLine visits() const;
  SharedLine first(Keys over) const;

 private:
  enum class Question { Without, Visits, First };

  struct Node {
    Line line;
    int owners = 1;
    Question question = Question::Without;  ///< With `keys`, what it is the answer to.
    Keys keys = 0;
    Node* answers = nullptr;  ///< The first of a list, of each of which it is an owner.
    Node* next = nullptr;
    std::optional<Count> count;
  };

  static void destroy(Node* node) noexcept;
  template <typename Work>
  SharedLine answer(Question question, Keys keys, Work work) const;

  Node* node_ = nullptr;
};

}  // namespace polyfuse::poly
